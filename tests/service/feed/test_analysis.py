"""What the daemon makes of a feed's audio and timestamps."""

import sqlite3
import wave
from compression import zstd
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

import highlightd
from benchmarks.harness import broadcast
from highlightd.protocol import MarkerChanged
from highlightd.selection import filter_by_score
from highlightd.service.catalog.store import STORE_FILE_NAME
from tests.support.feed_audio import (
    RATE_HZ,
    analyze_match_pcm,
    connect_feed,
    generate_match_pcm,
    split_match,
)
from tests.support.match_recordings import assert_goals_marked, assert_same_markers, drain_messages


def shift_markers(markers, offset_s):
    return [
        replace(
            marker, **{name: round(getattr(marker, name) + offset_s, 3) for name in ("start", "peak", "end")}
        )
        for marker in markers
    ]


def feed_blocks(daemon, name, blocks, **fields):
    with connect_feed(daemon, name, **fields) as connection:
        connection.send_blocks(blocks)
        connection.end_feed()
    return daemon.client.markers(f"feed:{name}")


def test_a_feed_a_file_and_an_array_give_the_same_results(feed_daemon, tmp_path):
    mono = np.repeat(generate_match_pcm(), 3)
    samples, path = np.column_stack([mono, mono // 2]), tmp_path / "match.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    blocks = [(block.tobytes(), None) for block in np.array_split(samples, 701)]
    result = feed_blocks(feed_daemon, "same", blocks, rate=48_000, channels=2)
    expected = highlightd.analyze(path)
    assert_goals_marked(expected.markers)
    assert highlightd.analyze(samples, sample_rate=48_000) == expected
    assert result.markers == expected.candidates
    assert feed_daemon.client.get_curve("feed:same") == pytest.approx(expected.curve, abs=1e-4)
    assert [(event.kind, event.start) for event in feed_daemon.client.get_events("feed:same")] == [
        (event.kind, event.start) for event in expected.events
    ]
    recording = result.recording
    assert (recording.state, recording.live, recording.errors) == ("done", False, ())
    assert (recording.title, recording.duration) == ("same", expected.duration)


@pytest.mark.parametrize(
    ("feed_format", "file_name", "codec"),
    [("mpegts", "match.ts", "mp2"), ("adts", "match.aac", "aac"), ("ac3", "match.ac3", "ac3")],
)
def test_a_compressed_feed_gives_the_markers_of_its_file(
    feed_daemon, tmp_path, feed_format, file_name, codec
):
    samples = generate_match_pcm()[: 45 * RATE_HZ] / 32768
    options = {"codec": codec, "channels": 1, "rate_hz": 32_000, "video": feed_format == "mpegts"}
    path = broadcast.encode_recording(samples, tmp_path / file_name, **options)
    expected = highlightd.analyze(path).candidates
    chunks = list(broadcast.split_into_odd_chunks(path.read_bytes(), 5000))
    result = feed_blocks(feed_daemon, feed_format, [(chunk, None) for chunk in chunks], format=feed_format)
    assert_goals_marked(expected, [25])
    assert (result.markers, result.recording.errors) == (expected, ())
    blocks = [(chunk, None if index else 5000.0) for index, chunk in enumerate(chunks)]
    result = feed_blocks(feed_daemon, f"{feed_format}-timed", blocks, format=feed_format)
    assert result.markers == shift_markers(expected, 5000)


def test_eight_feeds_are_published_on_their_own_clocks_and_a_ninth_is_refused(feed_daemon):
    offsets_s = [0, 0.25, 60, 3600, 95_443.5, 1e6, 1.8e9, 7]
    with ExitStack() as stack:
        subscription = stack.enter_context(feed_daemon.client.subscribe())
        subscription.poll(30)
        connections = [stack.enter_context(connect_feed(feed_daemon, f"tuner-{index}")) for index in range(9)]
        for start_s in (0, 20, 40):
            for connection, offset_s in zip(connections, offsets_s, strict=False):
                acknowledgement = connection.send_blocks(
                    split_match(start_s, start_s + 20, clock_offset_s=offset_s)
                )
                assert acknowledgement["position"] == pytest.approx(offset_s + start_s + 20, abs=1e-3)
        connections[8].send_block(b"")
        assert connections[8].receive_reply("error")["error"] == "busy"
        published = {
            (str(message.path), message.marker.id): message.marker
            for message in drain_messages(subscription)
            if isinstance(message, MarkerChanged)
        }
        expected = analyze_match_pcm().markers[0]
        for connection, offset_s in zip(connections, offsets_s, strict=False):
            path = f"feed:{connection.name}"
            assert [published[path, expected.id]] == shift_markers([expected], offset_s)
            skip = feed_daemon.client.find_next(path, offset_s)
            assert skip.marker == published[path, expected.id]
            assert (skip.recording.live, skip.recording.origin) == (True, pytest.approx(offset_s, abs=1e-3))
            connection.end_feed()
    assert feed_daemon.client.get_status().load > 0


def test_a_gap_in_the_timestamps_is_reported_and_moves_no_marker(feed_daemon):
    dropped_s = feed_daemon.client.get_status().dropped_s
    blocks = chain(split_match(0, 45, clock_offset_s=100), split_match(52, clock_offset_s=100))
    result = feed_blocks(feed_daemon, "gap", blocks)
    assert_goals_marked(result.markers, [125, 170])
    assert result.recording.duration == pytest.approx(100, abs=0.01)
    assert result.recording.errors == ("the recording has a gap (at 0:00:45)",)
    assert feed_daemon.client.get_status().dropped_s - dropped_s == pytest.approx(7, abs=0.02)


@pytest.mark.parametrize("later_offset_s", [90_000, 0])
def test_markers_follow_a_jump_of_the_senders_clock(feed_daemon, later_offset_s):
    blocks = chain(split_match(0, 50, clock_offset_s=1000), split_match(50, clock_offset_s=later_offset_s))
    result = feed_blocks(feed_daemon, f"jump-{later_offset_s}", blocks)
    first, second = analyze_match_pcm().markers
    expected = shift_markers([first], 1000) + shift_markers([second], later_offset_s)
    assert_same_markers(filter_by_score(result.markers), expected)
    assert result.recording.origin + result.recording.duration == pytest.approx(
        later_offset_s + 100, abs=0.01
    )


def test_no_audio_reaches_the_state_directory(feed_daemon):
    """A constant signal has the same bytes at every offset, before and after decoding."""
    value = 12_345
    feed_blocks(feed_daemon, "constant", [(np.full(4001, value, "<i2").tobytes(), None)] * 20)
    patterns = [np.full(8, value, "<i2").tobytes(), np.full(8, value / 32768, "<f4").tobytes()]
    with closing(
        sqlite3.connect(f"file:{feed_daemon.state_dir / STORE_FILE_NAME}?mode=ro", uri=True)
    ) as store:
        contents = [zstd.decompress(blob) for (blob,) in store.execute("SELECT checkpoint FROM checkpoints")]
    assert contents
    contents += [path.read_bytes() for path in feed_daemon.state_dir.rglob("*") if path.is_file()]
    assert not any(pattern in content for pattern in patterns for content in contents)


@pytest.mark.parametrize(
    ("fields", "data", "expected_reason"),
    [
        ({"format": "mpegts"}, b"not a stream " * 999, "no audio"),
        ({"format": "adts"}, b"not a stream " * 999, "no audio"),
        ({"format": "ac3"}, bytes(9999), "no audio"),
        ({}, bytes(32_000), "silent"),
    ],
    ids=["mpegts", "adts", "ac3", "silence"],
)
def test_a_feed_without_sound_is_an_error(feed_daemon, fields, data, expected_reason):
    name = f"unusable-{fields.get('format')}"
    with pytest.raises(RuntimeError, match=expected_reason):
        feed_blocks(feed_daemon, name, [(data, None)], **fields)
    recording = feed_daemon.client.markers(f"feed:{name}").recording
    assert (recording.state, recording.live) == ("failed", False)
    assert expected_reason in recording.errors[0]


def test_a_transport_stream_fails_over_from_a_track_that_falls_silent(feed_daemon, tmp_path):
    path = tmp_path / "two-tracks.ts"
    broadcast.run_ffmpeg(
        *("-f", "s16le", "-ar", RATE_HZ, "-i", "pipe:", "-map", "0:a", "-map", "0:a", "-c:a", "mp2"),
        *("-filter:a:0", "volume=0:enable='gt(t,12)'", path),
        stdin=generate_match_pcm()[: 45 * RATE_HZ].tobytes(),
    )
    chunks = broadcast.split_into_odd_chunks(path.read_bytes(), 5000)
    blocks = [(chunk, None if index else 700.0) for index, chunk in enumerate(chunks)]
    result, expected = feed_blocks(feed_daemon, "failover", blocks, format="mpegts"), highlightd.analyze(path)
    assert_goals_marked(expected.markers, [25])
    assert result.markers == shift_markers(expected.candidates, 700)
    assert list(result.recording.errors) == expected.warnings


def test_a_lead_in_stops_at_the_feeds_origin(feed_daemon):
    with connect_feed(feed_daemon, "lead-in") as connection:
        connection.send_blocks(split_match(0, 40, clock_offset_s=3600))
        connection.end_feed()
    assert feed_daemon.client.find_previous("feed:lead-in", 3640, lead_in_s=60).marker.start == 3600
    assert feed_daemon.client.get_digest("feed:lead-in", lead_in_s=60).clips[0].start == 3600
