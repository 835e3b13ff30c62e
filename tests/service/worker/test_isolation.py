"""A file that blocks must delay neither a live recording nor a feed."""

from benchmarks.harness.daemon import DaemonProcess, wait_until
from tests.support.fault_injection import FAULTY_DECODER_CODE, inject_faults
from tests.support.feed_audio import connect_feed, split_match
from tests.support.match_recordings import (
    append_bytes,
    assert_goals_marked,
    generate_match_bytes,
    get_byte_offset,
    write_finished_recording,
)


def test_live_jobs_continue_while_a_file_is_blocked(tmp_path):
    """With this `hang_s`, the test times out if the live jobs wait for the blocked file."""
    environment = inject_faults(tmp_path, worker=FAULTY_DECODER_CODE)
    with DaemonProcess(tmp_path, environment=environment, limits={"hang_s": 3600, "idle_s": 300}) as daemon:
        write_finished_recording(daemon.watch_dir / "hang.ts")
        wait_until((daemon.watch_dir / "hang.reached").exists)
        append_bytes(live_path := daemon.watch_dir / "live.ts", generate_match_bytes()[: get_byte_offset(45)])
        with connect_feed(daemon, "box") as connection:
            connection.send_blocks(split_match(0, 45))
            connection.end_feed()
        assert_goals_marked(daemon.client.markers("feed:box").markers, [25])
        live_result = daemon.wait_for_recording(live_path, lambda result: result.recording.duration > 43)
        assert_goals_marked(live_result.markers, [25])


def test_a_hang_restarts_the_worker_only_after_the_live_jobs(tmp_path):
    environment = inject_faults(tmp_path, worker=FAULTY_DECODER_CODE)
    with (
        DaemonProcess(tmp_path, environment=environment, limits={"hang_s": 2.5, "idle_s": 300}) as daemon,
        connect_feed(daemon, "box") as connection,
    ):
        worker_pid = daemon.client.get_status().worker_pid
        connection.send_blocks(split_match(0, 1))
        path = write_finished_recording(daemon.watch_dir / "hang.ts")
        result = daemon.wait_for_recording(path, lambda result: result.recording.state == "failed")
        assert result.recording.errors == ("the worker hung on this recording",)
        connection.send_blocks(split_match(1, 2))
        assert daemon.client.get_status().worker_pid == worker_pid
        connection.end_feed()
        wait_until(lambda: (status := daemon.client.get_status()).ready and status.worker_pid != worker_pid)
