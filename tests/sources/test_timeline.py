"""Positions, concealment and silence for irregular timestamps."""

import itertools
import random

import numpy as np
import pytest
from pytest import approx
from scipy import signal

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, encode_recording, run_ffmpeg
from highlightd.anchors import to_container_s, to_continuous_s
from highlightd.sources import recording
from tests.sources.signals import (
    append_recording,
    approx_positions,
    create_recording,
    generate_signal,
    write_concatenated,
)
from tests.sources.source_output import SourceOutput, read_recording
from tests.sources.transport_packets import (
    drop_packets,
    get_payload_offset,
    is_payload_start,
    rewrite_packets,
    shift_pts,
)


@pytest.fixture(scope="module")
def clean_path(tmp_path_factory):
    return create_recording(tmp_path_factory.mktemp("clean") / "clean.ts", 30, (6, 27))


@pytest.fixture
def copy_path(clean_path, tmp_path):
    return write_concatenated(tmp_path / "copy.ts", clean_path)


@pytest.fixture
def base_path(tmp_path):
    return create_recording(tmp_path / "base.ts")


def test_timestamps_are_unwrapped_at_33_bits(tmp_path):
    output = read_recording(create_recording(tmp_path / "wrap.ts", bursts_s=(2, 8), offset_s=95_437))
    assert output.bursts_s == approx_positions(2, 8)
    assert to_container_s(output.anchors, 8) == approx(8)
    assert not output.faults


def test_backward_jump_keeps_positions_continuous(tmp_path):
    output = read_recording(append_recording(create_recording(tmp_path / "first.ts", offset_s=100)))
    assert output.bursts_s == approx_positions(6, 16)
    assert output.duration_s == approx(20, abs=0.1)
    assert "jump backwards" in output.faults


@pytest.mark.parametrize("offset_s", [15, 100])
def test_forward_step_is_filled_with_silence(base_path, offset_s):
    output = read_recording(append_recording(base_path, offset_s=offset_s))
    assert output.bursts_s == approx_positions(6, offset_s + 6)
    assert output.silence_s == approx(offset_s - 10, abs=0.1)
    assert "has a gap (at 0:00:10)" in output.faults


@pytest.mark.parametrize("name", ["late.ts", "late.mkv", "late.mp4"])
def test_audio_starting_after_video_keeps_its_offset(tmp_path, name):
    assert read_recording(create_recording(tmp_path / name, delay_s=2)).bursts_s == approx_positions(8)


def test_jitter_changes_no_sample(clean_path, copy_path):
    rng = random.Random(0)
    rewrite_packets(
        copy_path, lambda packet, fraction: fraction > 0.05 and shift_pts(packet, rng.uniform(-0.08, 0.08))
    )
    output = read_recording(copy_path)
    assert np.array_equal(output.samples, read_recording(clean_path).samples)
    assert not output.faults


@pytest.mark.parametrize("error_s", [-5000, -0.6, 0.3, 300, 40_000])
def test_one_corrupt_timestamp_changes_no_sample(clean_path, copy_path, error_s):
    pes_counter = itertools.count()
    rewrite_packets(
        copy_path,
        lambda packet, _: is_payload_start(packet) and next(pes_counter) == 90 and shift_pts(packet, error_s),
    )
    assert np.array_equal(read_recording(copy_path).samples, read_recording(clean_path).samples)


@pytest.mark.parametrize("drift_s", [-1.5, 1.5])
def test_sample_clock_drift_is_corrected(copy_path, drift_s):
    output = read_recording(
        rewrite_packets(copy_path, lambda packet, fraction: shift_pts(packet, drift_s * fraction))
    )
    assert output.bursts_s == approx([6 + drift_s * 0.2, 27 + drift_s * 0.9], abs=0.15)
    assert output.silence_s < 0.02
    assert ("concealed" if drift_s > 0 else "dropped") in output.faults


def test_positions_follow_sample_count_without_timestamps(tmp_path):
    def strip_pts(packet, _):
        if is_payload_start(packet):
            packet[get_payload_offset(packet) + 7] = 0

    output = read_recording(
        rewrite_packets(create_recording(tmp_path / "a.ts", video=False), strip_pts, 0x100)
    )
    assert output.bursts_s == approx([6], abs=0.05)


def test_duplicate_packets_change_no_sample(clean_path, copy_path):
    rng = random.Random(0)
    rewrite_packets(copy_path, lambda packet, _: rng.random() < 0.05 and packet.extend(bytes(packet)))
    assert np.array_equal(read_recording(copy_path).samples, read_recording(clean_path).samples)


def create_low_pass_recording(path, codec):
    """Encode noise below 500 Hz, so that any high-frequency output is a click."""
    low_pass = signal.butter(8, 400, fs=SAMPLE_RATE_HZ, output="sos")
    return encode_recording(signal.sosfilt(low_pass, 50 * generate_signal(20)), path, codec=codec, channels=2)


def measure_click_peak(samples):
    high_pass = signal.butter(8, 2500, "high", fs=SAMPLE_RATE_HZ, output="sos")
    return np.abs(signal.sosfilt(high_pass, samples)[SAMPLE_RATE_HZ:-SAMPLE_RATE_HZ]).max()


@pytest.mark.parametrize("codec", ["ac3", "mp2", "aac"])
def test_losses_and_gaps_produce_no_clicks(tmp_path, codec):
    path = create_low_pass_recording(tmp_path / "low-pass.ts", codec)
    zeroed = read_recording(path).samples
    zeroed[np.arange(len(zeroed)) % 8000 < 500] = 0
    output = read_recording(drop_packets(drop_packets(path, 0.03), 1, 0.5, 0.6))
    assert output.silence_s == approx(2, abs=0.4)
    assert measure_click_peak(output.samples) < measure_click_peak(zeroed) / 8


def test_corrupt_ac3_frame_produces_no_click(tmp_path):
    rng = random.Random(0)

    def corrupt_packet(packet, _):
        if rng.random() < 0.02:
            packet[100:110] = rng.randbytes(10)

    output = read_recording(
        rewrite_packets(create_low_pass_recording(tmp_path / "low-pass.ts", "ac3"), corrupt_packet)
    )
    assert "could not be decoded" in output.faults
    assert output.duration_s == approx(20, abs=0.2)
    assert measure_click_peak(output.samples) < 0.015


def test_large_jump_adds_no_silence_and_preserves_container_time(clean_path, tmp_path):
    output = read_recording(
        write_concatenated(
            tmp_path / "jump.ts", clean_path, create_recording(tmp_path / "later.ts", offset_s=7200)
        )
    )
    assert output.bursts_s == approx([6, 27, 36], abs=0.1)
    assert to_container_s(output.anchors, 36) == approx(7206, abs=0.1)
    assert "jump forwards" in output.faults


def test_total_gap_duration_is_bounded(copy_path):
    output = read_recording(
        rewrite_packets(copy_path, lambda packet, fraction: shift_pts(packet, 500 * int(fraction * 60)))
    )
    assert output.duration_s < 1900
    assert to_container_s(output.anchors, output.bursts_s[-1]) == approx(27 + 500 * 54, abs=501)


def test_long_audio_outage_is_filled_while_video_continues(tmp_path):
    path = tmp_path / "outage.ts"
    video_input = ["-f", "lavfi", "-i", "color=s=16x16:r=5:d=700"]
    run_ffmpeg(*video_input, "-c:v", "mpeg2video", "-output_ts_offset", 10, path)
    output = read_recording(
        write_concatenated(
            path, create_recording(tmp_path / "a.ts"), path, create_recording(tmp_path / "b.ts", offset_s=710)
        )
    )
    assert output.bursts_s == approx([6, 716], abs=0.1)
    assert to_continuous_s(output.anchors, 716) == approx(716)
    assert output.faults == "there is no audio while the picture goes on (at 0:00:10)"


def test_jump_during_audio_outage_preserves_container_time(tmp_path):
    first = drop_packets(create_recording(tmp_path / "a.ts", 20, offset_s=30), 1, 0.5)
    second = drop_packets(create_recording(tmp_path / "b.ts", 20, (16,)), 1, 0, 0.5)
    output = read_recording(write_concatenated(tmp_path / "joined.ts", first, second))
    assert to_container_s(output.anchors, output.bursts_s[1]) == approx(16 - 30, abs=0.1)
    assert output.bursts_s[1] == approx(20 + 16, abs=1.5)


def test_audio_ending_before_video_is_reported(copy_path):
    output = read_recording(drop_packets(copy_path, 1, 0.5))
    assert output.duration_s == approx(30, abs=1)
    assert "no audio" in output.faults


def test_growth_without_audio_is_a_fault_until_audio_resumes(clean_path, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "NO_AUDIO_TIMEOUT_S", 0.0)
    data, null_packets = clean_path.read_bytes(), (b"\x47\x1f\xff\x10" + bytes(184)) * 100
    source = recording.open_recording(
        path := write_concatenated(tmp_path / "live.ts", data[:188_000]), growing=True
    )
    output = SourceOutput().read_available(source)
    assert not output.read_available(source).faults  # a stalled writer is not a fault
    with path.open("ab", buffering=0) as file:
        for _ in range(2):
            file.write(null_packets)
            output.read_available(source)
        assert "grows but no audio arrives" in output.faults
        file.write(data[188_000:])
    assert not output.read_to_end(source).faults
