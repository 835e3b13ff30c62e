"""Feeds across reconnections, overload and restarts."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from benchmarks.harness.daemon import TIMEOUT_S, DaemonProcess, wait_until
from highlightd.feed_protocol import MAX_QUEUED_BYTES
from highlightd.selection import filter_by_score
from tests.support.feed_audio import RATE_HZ, analyze_match_pcm, connect_feed, generate_match_pcm, split_match
from tests.support.match_recordings import (
    assert_goals_marked,
    assert_same_markers,
    generate_match_bytes,
    get_byte_offset,
)


@contextmanager
def suspend_worker(daemon):
    worker_pid = daemon.client.get_status().worker_pid
    os.kill(worker_pid, signal.SIGSTOP)
    try:
        yield worker_pid
    finally:
        with suppress(ProcessLookupError):
            os.kill(worker_pid, signal.SIGCONT)


def send_when_available(daemon, name, blocks, **fields):
    """Send `blocks` on a new connection, once the daemon has noticed that the previous one is closed."""
    connection = connect_feed(daemon, name, **fields)

    def try_empty_block():
        try:
            return connection.send_blocks([(b"", None)])
        except RuntimeError as error:
            assert "another connection" in str(error)

    wait_until(try_empty_block)
    connection.send_blocks(blocks)
    return connection


def test_reconnecting_resumes_and_repeated_audio_is_ignored(feed_daemon):
    with connect_feed(feed_daemon, "reconnect") as connection:
        connection.send_blocks(split_match(0, 28, clock_offset_s=0))
    with send_when_available(feed_daemon, "reconnect", split_match(20, clock_offset_s=0)) as connection:
        assert "sent again" in connection.end_feed()["errors"][0]
    assert feed_daemon.client.markers("feed:reconnect").markers == analyze_match_pcm().candidates


@pytest.mark.parametrize("split_s", [28, 50])
def test_an_ended_feed_resumes_with_its_id_and_markers(feed_daemon, split_s):
    """At 28 s the first highlight is open."""
    name, recording_ids = f"ended-at-{split_s}", set()
    for blocks in (split_match(0, split_s), split_match(split_s)):
        with connect_feed(feed_daemon, name) as connection:
            connection.send_blocks(blocks)
            recording_ids.add(connection.end_feed()["recording_id"])
    result = feed_daemon.client.markers(f"feed:{name}")
    assert recording_ids == {result.recording.id}
    assert (result.recording.duration, result.recording.errors) == (pytest.approx(100, abs=0.01), ())
    assert_same_markers(filter_by_score(result.markers), analyze_match_pcm().markers)
    assert len(feed_daemon.client.get_curve(f"feed:{name}")) == len(analyze_match_pcm().curve)


def test_an_open_marker_does_not_span_a_jump_at_the_resumption(feed_daemon):
    for blocks in (split_match(0, 28, clock_offset_s=0), split_match(28, 45, clock_offset_s=10_000)):
        with connect_feed(feed_daemon, "resumed-later") as connection:
            connection.send_blocks(blocks)
            connection.end_feed()
    assert_same_markers(
        filter_by_score(feed_daemon.client.markers("feed:resumed-later").markers),
        analyze_match_pcm().markers[:1],
    )


def test_a_transport_stream_keeps_its_timing_across_an_interruption(feed_daemon):
    data = generate_match_bytes()
    for part in (data[: get_byte_offset(45)], data[get_byte_offset(52) :]):
        with connect_feed(feed_daemon, "interrupted", format="mpegts") as connection:
            connection.send_blocks(
                [(part[start : start + 50_000], None) for start in range(0, len(part), 50_000)]
            )
            connection.end_feed()
    result = feed_daemon.client.markers("feed:interrupted")
    assert_goals_marked(result.markers)
    assert result.recording.duration == pytest.approx(100, abs=0.3)
    assert any("gap" in error for error in result.recording.errors)


def test_a_stalled_worker_blocks_no_sender_and_the_loss_is_a_gap(feed_daemon):
    channel_count = 4
    samples = np.repeat(generate_match_pcm()[:, np.newaxis], channel_count, axis=1)
    queue_s = MAX_QUEUED_BYTES // (2 * channel_count * RATE_HZ)
    blocks = [block.tobytes() for block in np.split(samples, 100)]
    dropped_s = feed_daemon.client.get_status().dropped_s
    with connect_feed(feed_daemon, "overload", channels=channel_count) as connection:
        with suspend_worker(feed_daemon):
            for index, block in enumerate(blocks[:50]):
                connection.send_block(block, sequence=index)
            assert connection.receive_reply("gap")["sequence"] == queue_s
            connection.send_message("unknown")
            connection.receive_reply("error")  # All earlier messages have been handled.
        while connection.receive_reply("ack")["sequence"] < 49:
            pass
        for block in blocks[50:]:
            connection.send_blocks([(block, None)])
        errors = connection.end_feed()["errors"]
    result = feed_daemon.client.markers("feed:overload")
    assert any("fell behind" in error for error in errors)
    assert result.recording.duration == pytest.approx(100, abs=0.01)
    assert_goals_marked(result.markers)
    assert feed_daemon.client.get_status().dropped_s - dropped_s == pytest.approx(50 - queue_s, abs=0.02)


def test_feeds_survive_restarts_of_the_worker_and_the_daemon(tmp_path):
    pcm_bytes = generate_match_pcm().tobytes()
    with DaemonProcess(tmp_path, limits={"idle_s": 300}) as daemon, connect_feed(daemon, "box") as box:
        command = [
            *daemon.program,
            "feed",
            "cli",
            "--format",
            "s16le",
            "--rate",
            str(RATE_HZ),
            "--channels",
            "1",
        ]
        with subprocess.Popen(
            [*command, "--runtime-dir", daemon.runtime_dir], stdin=subprocess.PIPE
        ) as process:

            def write_to_command(start_s, end_s):
                process.stdin.write(pcm_bytes[2 * RATE_HZ * start_s : 2 * RATE_HZ * end_s])
                process.stdin.flush()

            def wait_for_duration(duration_s):
                return daemon.wait_for_recording(
                    "feed:cli", lambda result: result.recording.duration >= duration_s
                )

            box.send_blocks(split_match(0, 31, clock_offset_s=500))
            write_to_command(0, 45)
            wait_for_duration(40)
            (open_marker,) = filter_by_score(daemon.client.markers("feed:box").markers)
            assert not open_marker.final
            with suspend_worker(daemon) as worker_pid:
                write_to_command(45, 55)
                os.kill(worker_pid, signal.SIGKILL)
            box.send_blocks(split_match(31, 32, clock_offset_s=500))
            wait_for_duration(55)
            with suspend_worker(daemon):
                write_to_command(55, 80)
                daemon.kill()
            daemon.start()
            write_to_command(80, 100)
            process.stdin.close()
            assert process.wait(TIMEOUT_S) == 0
        box.send_blocks(split_match(40, clock_offset_s=500))
        box.end_feed()
        box_result, command_result = daemon.client.markers("feed:box"), daemon.client.markers("feed:cli")
    assert_goals_marked(box_result.markers, [525, 570])
    resumed_marker = filter_by_score(box_result.markers)[0]
    assert (resumed_marker.id, resumed_marker.start) == (open_marker.id, open_marker.start)
    assert resumed_marker.score >= open_marker.score
    assert all(marker.final for marker in box_result.markers)
    assert_goals_marked(command_result.markers)
    assert command_result.recording.duration == pytest.approx(100, abs=0.1)


def test_a_feed_ends_after_its_sender_disconnects(shared_daemon):
    with connect_feed(shared_daemon, "abandoned") as connection:
        connection.send_blocks(split_match(0, 30))
        connection.receive_reply("probe")
        assert shared_daemon.client.markers("feed:abandoned").recording.live
    result = shared_daemon.wait_until_done("feed:abandoned")
    assert not result.recording.live
    assert [marker.final for marker in filter_by_score(result.markers)] == [True]


def test_a_feed_resumes_with_other_settings_and_keeps_its_markers(feed_daemon):
    results = []
    for sport, blocks in [("generic", split_match(0, 45)), ("soccer", split_match(45))]:
        with connect_feed(feed_daemon, "new-sport", sport=sport) as connection:
            connection.send_blocks(blocks)
            connection.end_feed()
        results.append(feed_daemon.client.markers("feed:new-sport"))
    first, second = results
    assert (second.recording.id, second.recording.sport) == (first.recording.id, "soccer")
    assert all(marker in second.markers for marker in first.markers)
    assert_goals_marked(second.markers)
