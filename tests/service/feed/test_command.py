"""`highlightd feed`."""

import subprocess

import pytest

from benchmarks.harness.daemon import TIMEOUT_S
from highlightd.feed_protocol import MAX_QUEUED_BYTES
from tests.support.feed_audio import RATE_HZ, analyze_match_pcm, generate_match_pcm
from tests.support.match_recordings import assert_goals_marked, generate_match_bytes


def run_feed_command(daemon, data, *arguments):
    command = [*daemon.program, "feed", *map(str, arguments), "--runtime-dir", daemon.runtime_dir]
    result = subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT_S)
    return result.returncode, result.stderr.decode()


def test_input_beyond_the_queue_is_analysed_without_loss_before_the_command_exits(feed_daemon):
    data = (generate_match_pcm() / 32768).astype("<f4").tobytes()
    assert len(data) > MAX_QUEUED_BYTES
    options = ["--format", "f32le", "--rate", RATE_HZ, "--channels", 1, "--title", "Köln"]
    status, errors = run_feed_command(feed_daemon, data + b"\0", "piped", *options)
    assert (status, errors.count("\n"), "not a whole frame" in errors) == (0, 1, True)
    result = feed_daemon.client.markers("feed:piped")
    assert (result.recording.state, result.recording.title) == ("done", "Köln")
    assert result.markers == analyze_match_pcm().candidates


def test_a_second_transport_stream_is_appended(feed_daemon):
    for _ in range(2):
        assert run_feed_command(feed_daemon, generate_match_bytes(), "tv", "--format", "mpegts") == (0, "")
    assert_goals_marked(feed_daemon.client.markers("feed:tv").markers, [25, 70, 125, 170])


@pytest.mark.parametrize(
    ("data", "arguments", "expected_status", "expected_message"),
    [
        (b"", ["empty", "--format", "mpegts"], 1, "the input is empty"),
        (b"<html>404</html>", ["page", "--format", "mpegts"], 1, "no audio"),
        (b"\0", ["a/b", "--format", "ac3"], 2, "slash"),
        (b"\0", ["rate", "--format", "ac3", "--rate", 48_000], 2, "--rate"),
    ],
)
def test_bad_input_gets_one_line(feed_daemon, data, arguments, expected_status, expected_message):
    status, errors = run_feed_command(feed_daemon, data, *arguments)
    assert (status, errors.count("\n")) == (expected_status, 1)
    assert expected_message in errors
