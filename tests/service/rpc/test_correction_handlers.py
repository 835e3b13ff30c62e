"""Corrections through the command line and the protocol, against a real daemon."""

import json

from benchmarks.harness.daemon import DaemonProcess, wait_until
from highlightd.protocol import MarkerChanged
from highlightd.selection import filter_by_score
from tests.support.match_recordings import write_finished_recording


def list_spans(daemon, path):
    return [(marker.start, marker.end) for marker in filter_by_score(daemon.wait_until_done(path).markers)]


def test_corrections_survive_a_restart_a_reanalysis_and_a_lost_cache(tmp_path):
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        (first_start_s, _), _ = list_spans(daemon, path)
        assert daemon.run_cli("reject", path, "--at", str(first_start_s + 1)).stdout.endswith(": rejected\n")
        assert daemon.run_cli("mark", path, "--at", "2").returncode == 0
        expected_spans = list_spans(daemon, path)
        assert [start_s < 2 < end_s for start_s, end_s in expected_spans] == [True, False]
        daemon.kill()
        assert list_spans(daemon.start(), path) == expected_spans

        daemon.stop()
        daemon.config_file.write_text(f"[analysis]\nbefore_s = 5\n{daemon.config_file.read_text()}")
        for cache_path in daemon.state_dir.glob("store.db*"):
            cache_path.unlink()
        marked_span, (second_start_s, _) = list_spans(daemon.start(), path)
        assert marked_span == expected_spans[0]
        assert second_start_s > expected_spans[1][0]

        assert daemon.run_cli("reject", path, "--undo").returncode == 0
        assert len(json.loads(daemon.run_cli("markers", path, "--json").stdout)["markers"]) == 3


def test_a_subscriber_sees_a_mark_and_its_undoing(shared_daemon, case_directory):
    client, path = shared_daemon.client, write_finished_recording(case_directory / "match.ts")
    shared_daemon.wait_until_done(path)
    scores = []

    def collect_scores():
        scores.extend(
            message.marker.score
            for message in subscription.poll(0.1)
            if isinstance(message, MarkerChanged) and message.path == path and message.marker.start == 0
        )
        return len(scores) >= 2

    with client.subscribe() as subscription:
        wait_until(lambda: subscription.poll(0.1))
        correction = client.mark_highlight(path, 2).correction
        assert client.get_corrections(path) == [correction]
        assert client.undo_correction(path).correction.undone
        wait_until(collect_scores)
    assert (scores, client.get_corrections(path)) == ([1, 0], [])


def test_a_correction_that_cannot_apply_names_the_cause(shared_daemon, case_directory):
    path = write_finished_recording(case_directory / "match.ts")
    shared_daemon.wait_until_done(path)
    for arguments, cause in [
        (["reject", path, "--at", "1"], "no highlight holds position 1 s"),
        (["mark", path, "--at", "500"], "position 500 s is after the end"),
        (["mark", path, "--undo"], "nothing was marked"),
        (["mark", "/elsewhere/match.ts", "--at", "1"], "outside the watched directories"),
    ]:
        result = shared_daemon.run_cli(*arguments)
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
        assert cause in result.stderr
