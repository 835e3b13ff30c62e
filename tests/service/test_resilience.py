"""Recovery from killed processes, crashing and hanging decoders, and a full or corrupt store."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess, wait_until
from highlightd.protocol import MarkerChanged, RecordingRemoved
from highlightd.service.catalog.store import CatalogStore
from tests.support.fault_injection import FAULTY_DECODER_CODE, inject_faults
from tests.support.match_recordings import (
    analyze_recording,
    append_bytes,
    assert_goals_marked,
    assert_same_markers,
    drain_messages,
    generate_match_bytes,
    get_byte_offset,
    write_finished_recording,
)
from tests.support.requirements import require_program, skip_missing

SECONDS_PER_KILL = 12


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def extract_markers(messages):
    return [message.marker for message in messages if isinstance(message, MarkerChanged)]


def index_by_id(markers):
    return {marker.id: marker for marker in markers}


@pytest.mark.parametrize("kill_count", [4, pytest.param(100, marks=pytest.mark.soak)])
def test_random_kills_neither_lose_nor_duplicate_markers(tmp_path, kill_count):
    duration_s = SECONDS_PER_KILL * kill_count + 30
    goal_times_s = tuple(range(20, duration_s - 15, 37))
    data, rng = generate_match_bytes(duration_s, goal_times_s), random.Random(kill_count)
    chunk_bytes = len(data) * SECONDS_PER_KILL // duration_s
    messages = []
    with DaemonProcess(tmp_path, limits={"idle_s": 300}) as daemon, daemon.client.subscribe() as subscription:
        path = daemon.watch_dir / "match.ts"
        for index in range(kill_count):
            append_bytes(path, data[index * chunk_bytes : (index + 1) * chunk_bytes])
            messages += drain_messages(subscription, timeout_s=rng.uniform(0, 0.7))
            worker_pid = daemon.client.get_status().worker_pid
            if index % 4 == 3:
                os.kill(worker_pid, signal.SIGKILL)
                wait_until(
                    lambda pid=worker_pid: (
                        (status := daemon.client.get_status()).ready and status.worker_pid != pid
                    )
                )
                continue
            daemon.kill()
            wait_until(lambda pid=worker_pid: not is_running(pid), "the worker to exit with its supervisor")
            daemon.start()
        append_bytes(path, data[kill_count * chunk_bytes :])
        daemon.run_cli("announce", "end", path, check=True)
        result = daemon.wait_until_done(path)
        wait_until(
            lambda: (
                messages.extend(drain_messages(subscription))
                or subscription.recordings == {result.recording.id: result.recording}
            )
        )

    assert_goals_marked(result.markers, goal_times_s)
    assert_same_markers(result.markers, analyze_recording(path).markers)
    assert not any(isinstance(message, RecordingRemoved) for message in messages)
    published_markers, stored_markers = extract_markers(messages), index_by_id(result.markers)
    assert index_by_id(published_markers) == stored_markers
    assert all(marker == stored_markers[marker.id] for marker in published_markers if marker.final)


def test_restart_resumes_from_the_checkpoint_after_a_backward_timestamp_jump(tmp_path):
    """The first goal is zeroed while the daemon is stopped, so reanalysis from the start would lose it."""
    path = tmp_path / "recordings" / "joined.ts"
    reference_path = tmp_path / "reference.ts"
    data = generate_match_bytes() * 2
    reference_path.write_bytes(data)
    split_offset = len(generate_match_bytes()) + get_byte_offset(45)
    with DaemonProcess(tmp_path, limits={"idle_s": 300}) as daemon:
        path.write_bytes(data[:split_offset])
        daemon.wait_for_recording(path, lambda result: result.recording.duration > 140)
        daemon.kill()
        with path.open("r+b") as file:
            file.seek(get_byte_offset(10))
            file.write(bytes(get_byte_offset(28)))
        append_bytes(path, data[split_offset:])
        daemon.start().run_cli("announce", "end", path, check=True)
        result = daemon.wait_until_done(path)
        sparse_anchors = daemon.client.get_anchors(path, sparse=True)
    assert_goals_marked(result.markers, [25, 70, 125, 170])
    assert_same_markers(result.markers, analyze_recording(reference_path).markers)
    assert [anchor.position_s for anchor in sparse_anchors[1:-1]] == pytest.approx([100, 100], abs=3)


def test_failing_recordings_block_neither_other_recordings_nor_a_restart(tmp_path):
    environment = inject_faults(tmp_path, worker=FAULTY_DECODER_CODE)
    with DaemonProcess(tmp_path, environment=environment, limits={"hang_s": 2.5}) as daemon:
        expected_errors = {
            "crash": "crashed (segmentation fault)",
            "hang": "hung",
            "bug": "IndexError",
            "junk": "junk.ts",
        }
        for name in expected_errors:
            data = b"no media " * 999 if name == "junk" else None
            write_finished_recording(daemon.watch_dir / f"{name}.ts", data)
        valid_path = write_finished_recording(daemon.watch_dir / "valid.ts", age_s=7200)
        assert_goals_marked(daemon.wait_until_done(valid_path).markers)
        for name, expected_error in expected_errors.items():
            path = daemon.watch_dir / f"{name}.ts"
            recording = daemon.wait_for_recording(path, lambda result: result.recording.errors).recording
            assert recording.state == "failed"
            assert expected_error in recording.errors[0]
        assert "! the worker hung on this recording" in daemon.run_cli("status").stdout
        daemon.kill()
        later_path = write_finished_recording(daemon.watch_dir / "later.ts", age_s=9000)
        (daemon.watch_dir / "hang.reached").unlink()
        assert_goals_marked(daemon.start(wait=False).wait_until_done(later_path).markers)
        wait_until((daemon.watch_dir / "hang.reached").exists)
        worker_pid = daemon.client.get_status().worker_pid
        assert daemon.stop() == 0
        wait_until(lambda: not is_running(worker_pid))


def test_full_disk_is_reported_and_analysis_resumes_when_space_is_available(tmp_path):
    data, split_offset = generate_match_bytes(), get_byte_offset(50)
    with (
        DaemonProcess(tmp_path, limits={"idle_s": 300}) as daemon,
        daemon.client.subscribe(history=True) as subscription,
    ):
        path = write_finished_recording(daemon.watch_dir / "match.ts", data[:split_offset], age_s=0)
        before = daemon.wait_for_recording(path, lambda result: result.recording.duration > 47)
        _, hard_limit = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, hard_limit))
        append_bytes(path, data[split_offset:])
        assert "cannot use the store" in wait_until(lambda: daemon.client.get_status().problems)[0]
        assert index_by_id(extract_markers(drain_messages(subscription))) == index_by_id(before.markers)
        assert daemon.client.markers(path).markers == before.markers
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (hard_limit, hard_limit))
        wait_until(lambda: not daemon.client.get_status().problems)
        daemon.run_cli("announce", "end", path, check=True)
        assert_same_markers(daemon.wait_until_done(path).markers, analyze_recording(path).markers)


@pytest.mark.soak
def test_three_hundred_recordings_fit_a_state_disk_of_twelve_megabytes(tmp_path):
    mount_command = 'mount -t tmpfs -o size=12m tmpfs "$0" && exec "$@"'
    (tmp_path / "state").mkdir()
    program = [require_program("unshare"), "-rm", "sh", "-c", mount_command, tmp_path / "state"]
    if subprocess.run([*program, "true"]).returncode:
        skip_missing("mount namespaces")
    data = generate_match_bytes()[: get_byte_offset(35)]
    with DaemonProcess(tmp_path, program=[*program, *HIGHLIGHTD_COMMAND]) as daemon:
        for number in range(300):
            write_finished_recording(daemon.watch_dir / f"match {number}.ts", data)
        wait_until(
            lambda: [recording.state for recording in daemon.client.list_recordings()] == ["done"] * 300,
            lambda: daemon.log,
            timeout_s=900,
        )
        assert "cannot use the store" not in daemon.log


@pytest.mark.parametrize("corrupt_page", ["header", "markers"])
def test_corrupt_store_is_rebuilt_with_its_user_data(tmp_path, corrupt_page):
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        daemon.wait_until_done(path)
        daemon.run_cli("announce", "end", path, "--title=Final", check=True)
        daemon.client.reject_highlight(path, 28)
        daemon.client.mark_highlight(path, 50)
        daemon.client.update_viewer("mpv", threshold=0.7)
        before = daemon.wait_until_done(path)
        daemon.kill()
        store_path = daemon.state_dir / "store.db"
        with closing(sqlite3.connect(store_path)) as connection:
            query = "SELECT rootpage FROM sqlite_schema WHERE name = 'markers'"
            (page_number,) = connection.execute(query).fetchone()
        with store_path.open("r+b") as file:
            file.seek(0 if corrupt_page == "header" else (page_number - 1) * 4096)
            file.write(b"\xa5" * 4096)
        after = daemon.start().wait_until_done(path)
        assert (after.recording.title, after.markers) == ("Final", before.markers)
        assert daemon.client.update_viewer("mpv") == {"threshold": 0.7}
        assert "is corrupt" in daemon.run_cli("status").stdout
        assert b"\xa5" * 4096 in (daemon.state_dir / "damaged-store.db").read_bytes()


def test_store_with_a_newer_schema_is_rejected_and_not_modified(tmp_path):
    with closing(DaemonProcess(tmp_path)) as daemon:
        daemon.state_dir.mkdir()
        store_path = daemon.state_dir / "store.db"
        with closing(sqlite3.connect(store_path)) as connection:
            connection.executescript("CREATE TABLE future (x); PRAGMA user_version = 99")
        original_bytes = store_path.read_bytes()
        result = subprocess.run(daemon.serve_command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "newer highlightd" in result.stderr
    assert store_path.read_bytes() == original_bytes


def test_stale_checkpoint_restarts_the_analysis(tmp_path):
    data, split_offset = generate_match_bytes(), get_byte_offset(50)
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts", data[:split_offset])
        old_id = daemon.wait_until_done(path).recording.id
        with closing(sqlite3.connect(daemon.state_dir / "store.db")) as connection, connection:
            connection.execute("UPDATE checkpoints SET checkpoint = x'0102'")
        append_bytes(path, data[split_offset:])
        result = daemon.wait_for_recording(
            path, lambda result: result.recording.id != old_id and result.recording.state == "done"
        )
    assert_goals_marked(result.markers)


def test_results_without_events_gain_them_and_keep_their_id_and_markers(tmp_path):
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        before, events = daemon.wait_until_done(path), daemon.client.get_events(path)
        daemon.stop()
        with closing(CatalogStore(daemon.state_dir / "store.db")) as store, store.database.transaction():
            store.database.execute("DELETE FROM series WHERE name = 'events'")
            store.entries.put_entry(
                store.entries.get_entry(before.recording.id).with_changes(lacks_events=True)
            )
        daemon.start()
        assert wait_until(lambda: daemon.client.get_events(path)) == events
        assert daemon.client.markers(path) == before


def test_restart_reanalyses_only_if_the_settings_changed(tmp_path):
    with DaemonProcess(tmp_path) as daemon:
        path = write_finished_recording(daemon.watch_dir / "crash.ts")
        before = daemon.wait_until_done(path)
        daemon.stop()
        daemon.environment = inject_faults(tmp_path, worker=FAULTY_DECODER_CODE)
        daemon.start()
        time.sleep(0.5)
        assert daemon.client.markers(path) == before
        daemon.stop()
        daemon.environment = {}
        daemon.config_file.write_text("[analysis]\nbefore_s = 2\n")
        after = daemon.start().wait_until_done(path)
    assert_same_markers(after.markers, analyze_recording(path, before_s=2).markers)
    assert [marker.start for marker in after.markers] != [marker.start for marker in before.markers]


def test_publishing_markers_causes_at_most_three_syncs_per_minute(tmp_path):
    trace_path = tmp_path / "trace"
    strace_options = ["-D", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", trace_path]
    program = [require_program("strace"), *strace_options, *HIGHLIGHTD_COMMAND]

    def count_syncs():
        return trace_path.read_text().count("sync(")

    with DaemonProcess(tmp_path, program=program) as daemon, daemon.client.subscribe() as subscription:
        initial_sync_count, started_at = count_syncs(), time.monotonic()
        path = daemon.watch_dir / "match.ts"
        messages = []
        for end_s in range(25, 55, 5):
            start_offset = path.stat().st_size if path.exists() else 0
            append_bytes(path, generate_match_bytes()[start_offset : get_byte_offset(end_s)])
            messages += drain_messages(subscription, timeout_s=0.3)
        daemon.wait_until_done(path)
        messages += drain_messages(subscription)
        elapsed_minutes = (time.monotonic() - started_at) / 60
        sync_count = count_syncs()
    assert extract_markers(messages)
    assert sync_count - initial_sync_count <= 3 * round(elapsed_minutes + 0.3)
    wait_until(lambda: count_syncs() > sync_count, "the sync at shutdown")
