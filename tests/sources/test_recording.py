"""Every supported format, read complete, while growing, and after a resume."""

import numpy as np
import pytest
from pytest import approx
from scipy.io import wavfile

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, encode_recording, run_ffmpeg
from highlightd.sources.file_reader import RecordingFileReader
from highlightd.sources.recording import open_recording
from tests.sources.signals import (
    append_recording,
    approx_positions,
    create_recording,
    generate_signal,
    write_concatenated,
)
from tests.sources.source_output import (
    SourceOutput,
    assert_same_after_resume,
    read_recording,
    read_while_growing,
    reopen_from_checkpoint,
)
from tests.sources.transport_packets import drop_packets

EXPERIMENTAL = ["-strict", "-2"]
FORMATS = {
    "ac3.ts": {"codec": "ac3", "channels": 6},
    "ac3-44k.ts": {"codec": "ac3", "rate_hz": 44_100},
    "eac3.ts": {"codec": "eac3", "channels": 6},
    "mp2.ts": {"codec": "mp2"},
    "mp2-24k.ts": {"codec": "mp2", "rate_hz": 24_000, "channels": 1},
    "mp3.ts": {"codec": "libmp3lame", "rate_hz": 44_100},
    "aac.ts": {"codec": "aac"},
    "latm.ts": {"codec": "aac", "options": ["-mpegts_flags", "latm"]},
    "dts.ts": {"codec": "dca", "options": [*EXPERIMENTAL, "-b:a", "384k"]},
    "opus.ts": {"codec": "libopus"},
    "ac3.mkv": {"codec": "ac3", "channels": 6},
    "dts.mkv": {"codec": "dca", "channels": 6, "options": EXPERIMENTAL},
    "vorbis.mkv": {"codec": "libvorbis", "rate_hz": 44_100},
    "aac.mp4": {"codec": "aac"},
    "fragments.mp4": {"codec": "ac3", "options": ["-movflags", "frag_keyframe+delay_moov"]},
    "first-fragment-indexed.mp4": {"codec": "aac", "options": ["-movflags", "frag_keyframe"]},
    "mp2.mpg": {"codec": "mp2"},
    "aac.flv": {"codec": "aac", "video": False},
    "mp2.nut": {"codec": "mp2"},
    "s16.aiff": {"codec": "pcm_s16be", "video": False},
    "raw.ac3": {"codec": "ac3", "video": False},
    "mp3.avi": {"codec": "libmp3lame"},
    "u8.wav": {"codec": "pcm_u8", "rate_hz": 8000, "channels": 1, "video": False},
    "s24.wav": {"codec": "pcm_s24le", "rate_hz": 96_000, "channels": 2, "video": False},
    "7.1.flac": {"codec": "flac", "rate_hz": 22_050, "channels": 8, "video": False},
    "a.opus": {"codec": "libopus", "video": False},
    "a.mp3": {"codec": "libmp3lame", "rate_hz": 44_100, "video": False},
    "a.m4a": {"codec": "aac", "rate_hz": 32_000, "video": False},
    "a.aac": {"codec": "aac", "video": False},
    "alac.caf": {"codec": "alac", "video": False},
}


@pytest.fixture(scope="module", params=FORMATS)
def complete_recording(request, tmp_path_factory):
    path = create_recording(
        tmp_path_factory.mktemp("format") / request.param, 16, (3, 14), **FORMATS[request.param]
    )
    return path, read_recording(path)


def test_complete_file_has_correct_positions(complete_recording):
    _, output = complete_recording
    assert output.bursts_s == approx([3, 14], abs=0.06)
    assert output.duration_s == approx(16, abs=0.1)
    assert not output.faults
    assert max(len(block.samples) for block in output.blocks) == 5 * SAMPLE_RATE_HZ
    assert {block.samples.dtype for block in output.blocks} == {np.dtype(np.float32)}


def test_growing_file_matches_complete_file(complete_recording):
    path, expected = complete_recording
    output = read_while_growing(path, path.stat().st_size // 150)
    assert np.array_equal(output.samples, expected.samples)
    assert output.anchors == expected.anchors


def test_resumed_growing_file_matches_uninterrupted_read(complete_recording):
    path, expected = complete_recording
    assert_same_after_resume(
        read_while_growing(path, path.stat().st_size // 20, writes_per_restart=3), expected
    )


def test_resumed_complete_file_matches_uninterrupted_read(complete_recording):
    path, expected = complete_recording
    output, source = SourceOutput(), open_recording(path)
    for _ in range(3):
        output.blocks.append(source.read())
        source = reopen_from_checkpoint(reopen_from_checkpoint(source, path), path)
    assert_same_after_resume(output.read_to_end(source), expected)


def test_resume_across_losses_and_gaps_matches_uninterrupted_read(tmp_path):
    """MP2 has no random dither, so only the resampler's rounding may differ."""
    path = create_recording(tmp_path / "lossy.ts", 40, codec="mp2", rate_hz=44_100)
    path = drop_packets(drop_packets(drop_packets(path, 0.02), 1, 0.3, 0.33), 1, 0.5, 0.7)
    output, expected = read_while_growing(path, 30_000, writes_per_restart=1), read_recording(path)
    assert_same_after_resume(output, expected)
    assert np.quantile(np.abs(output.samples - expected.samples), 0.99) < 1e-5


def test_resume_across_a_backward_jump_matches_uninterrupted_read(tmp_path):
    path = append_recording(create_recording(tmp_path / "first.ts", offset_s=100))
    output = read_while_growing(path, writes_per_restart=3)
    assert output.bursts_s == approx_positions(6, 16)
    assert_same_after_resume(output, read_recording(path))


@pytest.mark.parametrize("name", ["long.ts", "long.mkv", "long.mp4"])
def test_resume_reads_only_near_the_checkpoint(tmp_path, name, monkeypatch):
    path = create_recording(tmp_path / name, 120, (115,), codec="mp2", options=["-b:a", "384k"])
    source = open_recording(path)
    output = SourceOutput([source.read() for _ in range(22)])
    byte_counts, read_into = [], RecordingFileReader.read_into
    monkeypatch.setattr(
        RecordingFileReader,
        "read_into",
        lambda *arguments: byte_counts.append(read_into(*arguments)) or byte_counts[-1],
    )
    assert output.read_to_end(reopen_from_checkpoint(source, path)).bursts_s == approx([115], abs=0.06)
    assert sum(byte_counts) < path.stat().st_size / 3


@pytest.mark.parametrize("name", ["live.ts", "live.mkv"])
def test_growing_file_is_read_up_to_its_current_end(tmp_path, name):
    data = create_recording(tmp_path / name, channels=6).read_bytes()
    source = open_recording(path := write_concatenated(tmp_path / f"cut-{name}"), growing=True)
    output = SourceOutput()
    for fraction in (0.3, 0.51, 0.77):
        with path.open("ab") as file:
            file.write(data[file.tell() : round(len(data) * fraction)])
        decodable = run_ffmpeg("-i", path, "-vn", "-ac", 1, "-ar", SAMPLE_RATE_HZ, "-f", "u8", "pipe:")
        assert output.read_available(source).duration_s == approx(len(decodable) / SAMPLE_RATE_HZ, abs=0.1)
        assert source.progress == 1
    source.close()


def test_16_khz_samples_are_unchanged(tmp_path):
    wavfile.write(tmp_path / "a.wav", SAMPLE_RATE_HZ, samples := generate_signal(3, (1,)))
    assert np.array_equal(read_recording(tmp_path / "a.wav").samples, samples)


@pytest.mark.parametrize(
    ("rate_hz", "channels", "sample_count"), [(16_000, 1, 1), (44_100, 2, 30), (11_025, 12, 500)]
)
def test_files_of_a_few_samples_are_read(tmp_path, rate_hz, channels, sample_count):
    wavfile.write(tmp_path / "a.wav", rate_hz, np.full((sample_count, channels), 8192, np.int16))
    samples = read_recording(tmp_path / "a.wav").samples
    assert len(samples) == round(sample_count * SAMPLE_RATE_HZ / rate_hz)
    assert np.median(samples) == approx(0.25, abs=0.02)


@pytest.mark.parametrize("name", ["a.opus", "a.mp3", "a.m4a", "ac3.ts", "7.1.flac"])
def test_100_ms_file_is_read_in_each_codec(tmp_path, name):
    path = encode_recording(generate_signal(0.1), tmp_path / name, **{"channels": 2, **FORMATS[name]})
    assert read_recording(path).duration_s == approx(0.1, abs=0.05)


def test_non_finite_samples_are_sanitized(tmp_path):
    samples = np.repeat(generate_signal(3, (2,)), 3)
    samples[[1000, 2000, 3000, 4000]] = np.nan, np.inf, -np.inf, np.nan
    wavfile.write(tmp_path / "a.wav", 48_000, np.stack([samples, samples], axis=1))
    output = read_recording(tmp_path / "a.wav")
    assert np.isfinite(output.samples).all()
    assert output.bursts_s == approx([2], abs=0.02)
