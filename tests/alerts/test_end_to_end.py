"""The webhook and `events --highlights` of a real daemon."""

import json
import subprocess
from contextlib import ExitStack

from benchmarks.harness.daemon import DaemonProcess, wait_until
from highlightd.selection import filter_by_score
from tests.alerts.receiver import SECRET, run_receiver
from tests.support.fault_injection import LOST_MARKER_MESSAGES_CODE, inject_faults
from tests.support.match_recordings import (
    append_bytes,
    generate_match_bytes,
    get_byte_offset,
    write_finished_recording,
)


def start_events_command(stack, daemon, *options):
    """Return the path of the command's output."""
    output_path = daemon.directory / f"events{len(options)}.txt"
    command = [*daemon.program, "events", "--highlights", *options, "--runtime-dir", daemon.runtime_dir]
    with output_path.open("w") as output:
        process = stack.enter_context(subprocess.Popen(command, stdout=output))
        stack.callback(process.terminate)
    return output_path


def test_each_live_highlight_alerts_once_despite_a_backlog_a_kill_and_a_reanalysis(tmp_path):
    data, split_offset = generate_match_bytes(), get_byte_offset(55)
    with run_receiver() as receiver, ExitStack() as stack:
        config = f'[alerts]\nwebhook = "{receiver.url}"'
        daemon = stack.enter_context(DaemonProcess(tmp_path, config=config, limits={"idle_s": 300}))
        text_path, json_path = (
            start_events_command(stack, daemon),
            start_events_command(stack, daemon, "--json"),
        )
        daemon.wait_until_done(write_finished_recording(daemon.watch_dir / "backlog.ts"))
        path = daemon.watch_dir / "match.ts"
        daemon.run_cli("announce", "start", path, "--title=Final", "--channel=One", check=True)
        append_bytes(path, data[:split_offset])
        wait_until(lambda: receiver.alerts and text_path.read_text() and json_path.read_text())
        daemon.kill()
        daemon.config_file.write_text("[analysis]\nbefore_s = 6\n" + daemon.config_file.read_text())
        append_bytes(path, data[split_offset:])
        daemon.start()
        daemon.wait_for_recording(path, lambda result: result.recording.duration > 90)
        daemon.run_cli("announce", "end", path, check=True)
        result = daemon.wait_until_done(path)
        wait_until(
            lambda: (
                min(len(receiver.alerts), *(p.read_text().count("\n") for p in (text_path, json_path))) > 1
            )
        )
    first, second = receiver.alerts
    assert (first["title"], first["channel"], first["path"]) == ("Final", "One", str(path))
    assert first["recording_id"] != second["recording_id"] == result.recording.id
    assert second["position"] == filter_by_score(result.markers)[1].start
    assert [json.loads(line)["id"] for line in json_path.read_text().splitlines()] == [
        first["id"],
        second["id"],
    ]
    assert [line[:29] for line in text_path.read_text().splitlines()] == ["Final (One): highlight at 0:0"] * 2


def test_unresponsive_receiver_delays_no_later_alert_and_retries_are_bounded(tmp_path):
    with run_receiver(None, 503, 503) as receiver:
        config = f'[alerts]\nwebhook = "{receiver.url}"\nretries = 1\ntimeout_s = 60'
        with DaemonProcess(tmp_path, config=config, limits={"idle_s": 300}) as daemon:
            daemon.run_cli("announce", "start", daemon.watch_dir / "match.ts", check=True)
            append_bytes(daemon.watch_dir / "match.ts", generate_match_bytes())
            (problem,) = wait_until(lambda: daemon.client.get_status().problems, timeout_s=50)
            assert daemon.stop() == 0
    first, second, retry = receiver.alerts
    assert first != second == retry
    assert problem.endswith("it returned HTTP status 503")
    assert SECRET not in problem + daemon.log


def test_highlight_whose_messages_were_lost_alerts_after_the_sequence_gap(tmp_path):
    environment = inject_faults(tmp_path, supervisor=LOST_MARKER_MESSAGES_CODE)
    with run_receiver() as receiver:
        config = f'[alerts]\nwebhook = "{receiver.url}"'
        with DaemonProcess(
            tmp_path, config=config, limits={"idle_s": 300}, environment=environment
        ) as daemon:
            path = daemon.watch_dir / "match.ts"
            daemon.run_cli("announce", "start", path, check=True)
            append_bytes(path, generate_match_bytes())
            wait_until(lambda: len(receiver.alerts) > 1)
            highlights = filter_by_score(daemon.client.markers(path).markers)
    assert [alert["marker_id"] for alert in receiver.alerts] == [marker.id for marker in highlights]


def test_feed_alerts_once_and_keeps_its_markers_when_the_store_is_deleted(tmp_path):
    (stream_path := tmp_path / "stream.ts").write_bytes(generate_match_bytes())
    with (
        run_receiver() as receiver,
        DaemonProcess(tmp_path, config=f'[alerts]\nwebhook = "{receiver.url}"') as daemon,
        stream_path.open("rb") as stream,
    ):
        daemon.run_cli("feed", "tv", "--format=mpegts", "--title=Final", stdin=stream, check=True)
        markers = daemon.wait_until_done("feed:tv").markers
        wait_until(lambda: len(receiver.alerts) > 1)
        daemon.kill()
        for path in daemon.state_dir.glob("store.db*"):
            path.unlink()
        assert daemon.start().client.markers("feed:tv").markers == markers
    expected = [("Final", marker.start) for marker in filter_by_score(markers)]
    assert [(alert["title"], alert["position"]) for alert in receiver.alerts] == expected
