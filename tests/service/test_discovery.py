"""A running daemon's handling of recordings that are created, extended, renamed, replaced and deleted."""

import os
import random
import shutil
import subprocess
import time
from contextlib import closing

import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess, wait_until
from benchmarks.harness.large_catalog import seed_known_recordings
from highlightd.client import RequestRefusedError
from highlightd.markers import sort_by_start
from highlightd.protocol import Announcement, MarkerChanged, RecordingRemoved
from tests.support.fault_injection import inject_faults
from tests.support.match_recordings import (
    MATCH_DURATION_S,
    analyze_recording,
    append_bytes,
    assert_goals_marked,
    assert_same_markers,
    drain_messages,
    generate_match_bytes,
    get_byte_offset,
    wait_until_fully_analysed,
    write_finished_recording,
)
from tests.support.requirements import require_program

TS_PACKET_BYTES = 188


def list_recording_paths(daemon, directory):
    paths = (recording.path for recording in daemon.client.list_recordings())
    return [path for path in paths if path.is_relative_to(directory)]


def wait_until_listed(daemon, path):
    return daemon.wait_for_recording(path, lambda _: True)


def split_match_bytes(position_s):
    data, offset = generate_match_bytes(), get_byte_offset(position_s)
    return data[:offset], data[offset:]


def test_finished_file_gives_the_same_results_as_analyze(shared_daemon, case_directory):
    path = write_finished_recording(case_directory / "deep" / "down" / "Cup final.TS")
    actual, expected = shared_daemon.wait_until_done(path), analyze_recording(path)
    assert_goals_marked(actual.markers)
    assert actual.markers == sort_by_start(expected.markers)
    client = shared_daemon.client
    assert client.get_curve(path) == list(expected.curve)
    assert client.get_curve(path, first=150) == list(expected.curve)[150:]
    assert client.get_anchors(path) == list(expected.anchors)
    assert client.get_anchors(path, sparse=True) == [expected.anchors[0], expected.anchors[-1]]


def test_open_file_written_in_random_chunks_stays_live_beyond_the_idle_timeout(shared_daemon, case_directory):
    path, data, rng = case_directory / "live.ts", generate_match_bytes(), random.Random(17)
    path.touch()
    wait_until_listed(shared_daemon, path)
    with path.open("ab", buffering=0) as file:
        for end_s in (50, MATCH_DURATION_S):
            end_offset = get_byte_offset(end_s)
            while file.tell() < end_offset:
                file.write(data[file.tell() : min(file.tell() + rng.randrange(1, 90_001), end_offset)])
            shared_daemon.wait_for_recording(
                path, lambda result, end_s=end_s: result.recording.duration > end_s - 3
            )
            if end_s < MATCH_DURATION_S:
                time.sleep(2.1)  # Longer than `idle_s`.
                assert shared_daemon.client.markers(path).recording.live
    actual = wait_until_fully_analysed(shared_daemon, path)
    assert actual.markers == sort_by_start(analyze_recording(path).markers)


def test_recording_finished_during_a_highlight_resumes_when_it_grows(shared_daemon, case_directory):
    head, tail = split_match_bytes(31)
    path = write_finished_recording(case_directory / "stalled.ts", head)
    before = shared_daemon.wait_until_done(path)
    assert before.markers
    with shared_daemon.client.subscribe() as subscription:
        subscription.poll(30)
        append_bytes(path, tail)
        after = wait_until_fully_analysed(shared_daemon, path)
        messages = drain_messages(subscription)
    assert path not in [message.path for message in messages if isinstance(message, RecordingRemoved)]
    assert after.recording.id == before.recording.id
    expected = analyze_recording(path)
    assert_same_markers(after.markers, expected.markers)
    assert shared_daemon.client.get_curve(path) == pytest.approx(list(expected.curve), abs=0.02)


def test_renamed_recording_is_not_analysed_again(shared_daemon, case_directory):
    old_directory, new_directory = case_directory / "old", case_directory / "new"
    path = write_finished_recording(old_directory / "a.ts")
    before = shared_daemon.wait_until_done(path).recording
    path.rename(old_directory / "b.ts")
    old_directory.rename(new_directory)
    after = shared_daemon.wait_until_done(new_directory / "b.ts").recording
    assert (after.id, after.revision) == (before.id, before.revision)
    assert list_recording_paths(shared_daemon, case_directory) == [new_directory / "b.ts"]


def test_rename_to_a_name_without_a_sport_keeps_the_sport_and_markers(tmp_path):
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "Wimbledon.ts")
        before = daemon.wait_until_done(path)
        path = path.rename(path.with_name("keep.ts"))
        daemon.wait_until_done(path)
        daemon.stop()
        after = daemon.start().wait_until_done(path)
    assert (after.recording.id, after.recording.sport) == (before.recording.id, "tennis")
    assert after.markers == before.markers


def test_recording_renamed_while_live_is_analysed_to_its_end(shared_daemon, case_directory):
    old_path, new_path = case_directory / "first.ts", case_directory / "second.ts"
    head, tail = split_match_bytes(50)
    with old_path.open("wb", buffering=0) as file:
        wait_until_listed(shared_daemon, old_path)  # The daemon must observe the writes.
        file.write(head)
        before = shared_daemon.wait_for_recording(old_path, lambda result: result.markers)
        old_path.rename(new_path)
        file.write(tail)
    after = wait_until_fully_analysed(shared_daemon, new_path)
    assert after.recording.id == before.recording.id
    assert_goals_marked(after.markers)


@pytest.mark.parametrize("change", ["rewritten", "longer", "shorter", "replaced"])
def test_new_content_at_the_same_path_is_a_new_recording(shared_daemon, case_directory, change):
    path = write_finished_recording(case_directory / "match.ts")
    old_id = shared_daemon.wait_until_done(path).recording.id
    duration_s = {"longer": 120.0, "shorter": 70.0}.get(change, MATCH_DURATION_S)
    data = generate_match_bytes(duration_s, (45.0,), seed=1)
    if change == "replaced":
        write_finished_recording(path, data)
    else:
        path.write_bytes(data)
        shared_daemon.client.send_announcement(Announcement(event="end", path=path))
    actual = shared_daemon.wait_for_recording(
        path,
        lambda result: (
            result.recording.id != old_id
            and result.recording.state == "done"
            and result.recording.duration > duration_s - 1
        ),
    )
    assert_goals_marked(actual.markers, [45.0])


def test_missing_recordings_are_unlisted_and_restored_without_analysis(
    shared_daemon, case_directory, tmp_path
):
    restored_path = write_finished_recording(case_directory / "nas" / "deep" / "restored.ts")
    deleted_path = write_finished_recording(case_directory / "deleted.ts")
    empty_path = case_directory / "empty.ts"
    empty_path.touch()
    before = shared_daemon.wait_until_done(restored_path)
    shared_daemon.wait_until_done(deleted_path)
    wait_until_listed(shared_daemon, empty_path)
    (case_directory / "nas").rename(tmp_path / "unwatched")
    deleted_path.unlink()
    empty_path.unlink()
    wait_until(lambda: not list_recording_paths(shared_daemon, case_directory))
    with pytest.raises(RequestRefusedError, match="unknown recording"):
        shared_daemon.client.markers(deleted_path)
    with shared_daemon.client.subscribe() as subscription:
        subscription.poll(30)
        (tmp_path / "unwatched").rename(case_directory / "nas")
        assert shared_daemon.wait_until_done(restored_path) == before
        messages = drain_messages(subscription)
    assert restored_path in [message.path for message in messages if isinstance(message, MarkerChanged)]


def test_move_between_watched_directories_keeps_the_recording(tmp_path):
    (tmp_path / "archive").mkdir()
    with DaemonProcess(tmp_path, "--watch", tmp_path / "archive", limits={"forget_s": 0.1}) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        before = daemon.wait_until_done(path).recording
        new_path = path.rename(tmp_path / "archive" / "match.ts")
        after = daemon.wait_for_recording(new_path, lambda result: not result.recording.errors).recording
    assert (after.id, after.revision, after.state) == (before.id, before.revision, "done")


def test_outage_longer_than_the_removal_timeout_keeps_the_recording(tmp_path):
    head, tail = split_match_bytes(50)
    with DaemonProcess(tmp_path, limits={"forget_s": 0.2}) as daemon:
        path = daemon.watch_dir / "live.ts"
        with path.open("wb", buffering=0) as file:
            file.write(head)
            before = daemon.wait_for_recording(path, lambda result: result.recording.duration > 47)
            daemon.watch_dir.rename(tmp_path / "unwatched")
            assert "cannot read" in wait_until(lambda: daemon.client.get_status().problems)[0]
            file.write(tail)
            time.sleep(1)
            assert "currently missing" in daemon.client.markers(path).recording.errors[0]
            (tmp_path / "unwatched").rename(daemon.watch_dir)
        after = wait_until_fully_analysed(daemon, path)
        assert (after.recording.id, after.recording.errors) == (before.recording.id, ())
        assert daemon.client.get_status().problems == []
    assert_same_markers(after.markers, analyze_recording(path).markers)


def test_polling_finds_what_inotify_misses_and_a_stalled_mount_blocks_no_request(tmp_path):
    simulated_nfs_code = f"""
        import inotify_simple, os, time
        inotify_simple.INotify.add_watch = lambda *_: -1
        real_lstat = os.lstat

        def lstat(path, **options):
            while b"recordings" in os.fsencode(path) and os.path.exists({str(tmp_path / "stall")!r}):
                time.sleep(0.1)
            return real_lstat(path, **options)

        os.lstat = lstat
        from highlightd.service.discovery import scanner
        scanner.STALL_TIMEOUT_S = 1
    """
    head, tail = split_match_bytes(50)
    with DaemonProcess(
        tmp_path, environment=inject_faults(tmp_path, supervisor=simulated_nfs_code)
    ) as daemon:
        path = daemon.watch_dir / "sub" / "remote.ts"
        path.parent.mkdir()
        path.write_bytes(head)
        daemon.wait_until_done(path)
        append_bytes(path, tail)
        before = wait_until_fully_analysed(daemon, path)
        (tmp_path / "stall").touch()
        assert "not responding" in wait_until(lambda: daemon.client.get_status().problems)[0]
        assert daemon.client.markers(path) == before
        assert daemon.stop() == 0
    assert_goals_marked(before.markers)


def test_vdr_parts_are_one_recording(shared_daemon, case_directory):
    path = case_directory / "Sportschau" / "2026-05-30.20.15.1-0.rec"
    path.mkdir(parents=True)
    (path / ".timer").touch()
    (path / "info").write_text(
        "C S19.2E-1-1019-10301 Das Erste HD\nE 1 1780164900 6300 4E 1\nT Finale\nG 43\n"
    )
    split_offset = get_byte_offset(50) // TS_PACKET_BYTES * TS_PACKET_BYTES
    (path / "00001.ts").write_bytes(generate_match_bytes()[:split_offset])
    shared_daemon.wait_for_recording(path, lambda result: result.recording.live and result.markers)
    (path / "00002.ts").write_bytes(generate_match_bytes()[split_offset:])
    (path / ".timer").unlink()
    actual = wait_until_fully_analysed(shared_daemon, path / "00002.ts")
    assert list_recording_paths(shared_daemon, case_directory) == [path]
    assert (actual.recording.title, actual.recording.channel) == ("Finale", "Das Erste HD")
    assert (actual.recording.sport, actual.recording.start_time) == ("soccer", 1780164900)
    assert_goals_marked(actual.markers)
    path.rename(path.with_suffix(".del"))
    wait_until(lambda: not list_recording_paths(shared_daemon, case_directory))


def test_symbolic_links_never_lead_out_of_the_watched_directories(shared_daemon, case_directory, tmp_path):
    external_path = write_finished_recording(tmp_path / "private.ts")
    internal_path = write_finished_recording(case_directory / "real.ts")
    external_link, internal_link = case_directory / "external.ts", case_directory / "alias.ts"
    external_link.symlink_to(external_path)
    internal_link.symlink_to(internal_path)
    (case_directory / "loop").symlink_to(case_directory)
    os.mkfifo(case_directory / "pipe.ts")
    assert shared_daemon.wait_until_done(internal_link).recording.path == internal_path
    failed = shared_daemon.wait_for_recording(
        external_link, lambda result: result.recording.state == "failed"
    )
    assert "links out of the watched directories" in failed.recording.errors[0]
    assert not failed.markers
    assert set(list_recording_paths(shared_daemon, case_directory)) == {internal_path, external_link}
    for path in (external_path, external_link):
        with pytest.raises(RequestRefusedError, match="outside the watched directories"):
            shared_daemon.client.send_announcement(Announcement(event="start", path=path))
    shutil.rmtree(case_directory)
    case_directory.mkdir()
    wait_until(lambda: not list_recording_paths(shared_daemon, case_directory))


def test_eight_live_recordings_are_analysed_concurrently_before_the_backlog(tmp_path):
    blocked_backlog_code = """
        import time
        from highlightd.service.worker.job import AnalysisJob
        real_process = AnalysisJob.process_next_block
        AnalysisJob.process_next_block = lambda job: real_process(job) if job.is_live else time.sleep(0.05)
    """
    environment = inject_faults(tmp_path, worker=blocked_backlog_code)
    head, _ = split_match_bytes(45)
    with DaemonProcess(tmp_path, environment=environment, limits={"idle_s": 300}) as daemon:
        backlog_paths = [write_finished_recording(daemon.watch_dir / f"old-{index}.ts") for index in range(3)]
        wait_until(
            lambda: any(recording.state == "analysing" for recording in daemon.client.list_recordings())
        )
        live_paths = [
            write_finished_recording(daemon.watch_dir / f"live-{index}.ts", head, age_s=0)
            for index in range(8)
        ]
        for path in live_paths:
            assert daemon.wait_for_recording(path, lambda result: result.markers).recording.live
        states = [daemon.client.markers(path).recording.state for path in live_paths + backlog_paths]
    assert sorted(states) == ["analysing"] * 9 + ["waiting"] * 2


def test_five_thousand_known_recordings_are_not_analysed_again(tmp_path):
    with closing(DaemonProcess(tmp_path)) as daemon:
        seed_known_recordings(daemon, 5000)
        daemon.start().wait_until_done(
            write_finished_recording(daemon.watch_dir / "season 7" / "new.ts", age_s=9000)
        )
        recordings = daemon.client.list_recordings()
        assert "and 4981 done; --all lists them" in daemon.run_cli("status").stdout
    assert [(recording.state, recording.errors) for recording in recordings] == [("done", ())] * 5001


def test_unmounted_disk_below_a_watched_directory_is_an_outage(tmp_path):
    unshare = [require_program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs an unprivileged mount namespace")

    def run_in_namespace(*command):
        options = ["--target", str(daemon.process.pid), "--user", "--mount", "--preserve-credentials"]
        subprocess.run([require_program("nsenter"), *options, *command], check=True)

    write_finished_recording(tmp_path / "disk" / "match.ts")
    with DaemonProcess(tmp_path, program=[*unshare, *HIGHLIGHTD_COMMAND], limits={"forget_s": 0.1}) as daemon:
        path = daemon.watch_dir / "usb" / "match.ts"
        path.parent.mkdir()
        (path.parent / "stray.txt").touch()
        run_in_namespace("mount", "--bind", tmp_path / "disk", path.parent)
        before = daemon.wait_until_done(path)
        run_in_namespace("umount", "--lazy", path.parent)
        assert wait_until(lambda: daemon.client.get_status().problems) == [
            f"{path.parent} appears not to be mounted"
        ]
        daemon.stop()
        assert daemon.start().client.get_status().problems
        run_in_namespace("mount", "--bind", tmp_path / "disk", path.parent)
        assert daemon.wait_for_recording(path, lambda result: not result.recording.errors) == before
        wait_until(lambda: not daemon.client.get_status().problems)


@pytest.mark.parametrize("name", ["match.ts.part", "match.ts"], ids=["temporary name", "numbered parts"])
def test_recording_that_continues_under_another_name_is_followed(shared_daemon, case_directory, name):
    split_offset = get_byte_offset(50) // TS_PACKET_BYTES * TS_PACKET_BYTES
    path, data = case_directory / name, generate_match_bytes()
    shared_daemon.client.send_announcement(Announcement(event="start", path=case_directory / "match.ts"))
    path.write_bytes(data[:split_offset])
    before = shared_daemon.wait_for_recording(path, lambda result: result.recording.live and result.markers)
    path = path.rename(case_directory / "match.ts")
    append_bytes(path if name.endswith(".part") else case_directory / "match.ts.001", data[split_offset:])
    shared_daemon.client.send_announcement(Announcement(event="end", path=path))
    after = wait_until_fully_analysed(shared_daemon, path)
    assert after.recording.id == before.recording.id
    assert_goals_marked(after.markers)
