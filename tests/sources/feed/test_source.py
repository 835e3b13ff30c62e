"""The clock of a compressed feed across dropped blocks, wrapped timestamps and repetitions."""

import msgspec
import numpy as np
import pytest

from benchmarks.harness import broadcast
from highlightd.feed_protocol import FeedBlock, StreamFormat
from highlightd.settings import AnalysisSettings
from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.feed.source import FeedSource, FeedSourceState

DURATION_S = 20
BURST_S = 17
PTS_WRAP_S = 2**33 / 90_000


def encode_blocks(path, feed_format, **options):
    """Return 20 blocks of quiet noise that becomes loud at BURST_S."""
    samples = np.random.default_rng(0).normal(0, 0.01, DURATION_S * SAMPLE_RATE_HZ)
    samples[BURST_S * SAMPLE_RATE_HZ :] *= 20
    data = broadcast.encode_recording(samples, path, channels=1, video=False, **options).read_bytes()
    stream, length = StreamFormat(b"sender", feed_format, 0, 0), -(-len(data) // DURATION_S)
    return [FeedBlock(stream, data[start : start + length]) for start in range(0, len(data), length)]


def read_samples(source, blocks):
    source.append_blocks(blocks)
    return np.concatenate([block.samples for block in iter(source.read, None)])


def create_source():
    return FeedSource(AnalysisSettings(), FeedSourceState(), None, 0.0)


def find_burst_s(samples):
    return np.argmax(np.abs(samples) > 0.15) / SAMPLE_RATE_HZ


@pytest.mark.parametrize(("feed_format", "file_name"), [("ac3", "noise.ac3"), ("mpegts", "noise.ts")])
def test_dropped_data_without_timestamps_moves_no_later_audio(tmp_path, feed_format, file_name):
    blocks, source = encode_blocks(tmp_path / file_name, feed_format), create_source()
    blocks[9:13] = [
        FeedBlock(blocks[0].stream, b"", dropped_bytes=sum(len(block.data) for block in blocks[9:13]))
    ]
    assert find_burst_s(read_samples(source, blocks)) == pytest.approx(BURST_S, abs=0.1)
    assert source.dropped_s == pytest.approx(4, abs=0.3)
    assert any("fell behind" in fault for fault in source.faults)


def test_a_wrap_of_the_stream_timestamps_is_no_jump(tmp_path):
    blocks, source = encode_blocks(tmp_path / "noise.ts", "mpegts", offset_s=PTS_WRAP_S - 10), create_source()
    blocks[0].timestamp_s = 1e6
    assert find_burst_s(read_samples(source, blocks)) == pytest.approx(BURST_S, abs=0.05)
    assert (source.get_clock_offset_s(BURST_S), source.faults) == (1e6, [])


def test_a_resumed_transport_stream_skips_the_part_that_was_analysed(tmp_path):
    blocks, source = encode_blocks(tmp_path / "noise.ts", "mpegts"), create_source()
    duration_s = len(read_samples(source, blocks[:12])) / SAMPLE_RATE_HZ
    state = msgspec.convert(source.create_checkpoint(), FeedSourceState)
    samples = read_samples(FeedSource(AnalysisSettings(), state, duration_s, duration_s), blocks[5:])
    assert duration_s + find_burst_s(samples) == pytest.approx(BURST_S, abs=0.1)


def test_a_repeated_part_of_a_transport_stream_is_no_decoding_error(tmp_path):
    blocks, source = encode_blocks(tmp_path / "noise.ts", "mpegts", codec="mp2"), create_source()
    stream = msgspec.structs.replace(blocks[0].stream, connection_id=b"second")
    read_samples(source, blocks[:12] + [FeedBlock(stream, block.data) for block in blocks])
    assert not any("decoded" in fault for fault in source.faults)
    assert any("sent again" in fault for fault in source.faults)


@pytest.mark.parametrize(
    ("connection_id", "rate_hz", "timestamp_s", "expected_duration_s"),
    [(b"first", 8_000, 995, 20), (b"second", 16_000, 995, 10), (b"second", 16_000, 0, 20)],
    ids=["format change", "repetition", "clock reset"],
)
def test_only_a_new_connection_within_the_recording_is_a_repetition(
    connection_id, rate_hz, timestamp_s, expected_duration_s
):
    source, stream = create_source(), StreamFormat(connection_id, "s16le", rate_hz, 1)
    blocks = [
        FeedBlock(StreamFormat(b"first", "s16le", 16_000, 1), bytes(2 * 16_000 * 10), 1000),
        FeedBlock(stream, bytes(2 * rate_hz * 10), timestamp_s),
    ]
    assert len(read_samples(source, blocks)) / SAMPLE_RATE_HZ == pytest.approx(expected_duration_s, abs=0.1)


@pytest.mark.parametrize(
    ("value", "rate_hz", "expected_fault"),
    [(20_000, 16_000, "full scale"), (np.nan, 16_000, "NaN"), (0.5, 4_000, "below 8000 Hz")],
)
def test_pcm_that_degrades_the_analysis_is_reported(value, rate_hz, expected_fault):
    source, stream = create_source(), StreamFormat(b"sender", "f32le", rate_hz, 1)
    read_samples(source, [FeedBlock(stream, np.full(rate_hz, value, "<f4").tobytes())])
    assert any(expected_fault in fault for fault in source.faults)
