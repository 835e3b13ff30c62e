"""Reels, verified by decoding them with ffmpeg."""

import numpy as np
import pytest

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, run_ffmpeg
from highlightd.errors import HighlightdError
from highlightd.exports.reel import resolve_reel_path, write_reel
from highlightd.exports.request import ExportRequest
from highlightd.sources.tracks.track import TrackChoice
from tests.exports.sidecar_samples import run_ffprobe
from tests.support.fake_catalog import generate_tone, make_marker, mux_mono_recording, read_anchors

HIGHLIGHTS = [make_marker(1, 10, length_s=5), make_marker(2, 35, length_s=5)]
H264_OPTIONS = ("-c:v", "libx264", "-preset", "veryfast", "-g", "25", "-bf", "3")


def generate_audio():
    """Return a 220 Hz tone, replaced by 1000 Hz during the first highlight and 2000 Hz during the second."""
    segments = [(10, 220), (5, 1000), (20, 220), (5, 2000), (10, 220)]
    return np.concatenate([generate_tone(duration_s, frequency_hz) for duration_s, frequency_hz in segments])


def export_reel(recording, output_path, highlights=HIGHLIGHTS, **choice):
    request = ExportRequest(recording, highlights, read_anchors(recording, **choice), output_path.parent)
    write_reel(request, output_path, TrackChoice(**choice))
    return output_path


def measure_tone_durations_s(path):
    """Return the total durations of 220 Hz, 1000 Hz and 2000 Hz, from 100 ms windows."""
    decoded = run_ffmpeg("-i", path, "-ac", 1, "-ar", SAMPLE_RATE_HZ, "-f", "f32le", "pipe:")
    samples = np.frombuffer(decoded, "<f4")
    windows = samples[: len(samples) // 1600 * 1600].reshape(-1, 1600)
    peaks_hz = np.abs(np.fft.rfft(windows)).argmax(axis=1) * 10
    return [np.sum(peaks_hz == frequency_hz) / 10 for frequency_hz in (220, 1000, 2000)]


def hash_video_frames(path):
    output = run_ffmpeg("-i", path, "-map", "0:v", "-vsync", "passthrough", "-f", "framemd5", "pipe:")
    return [line.split()[-1] for line in output.splitlines() if not line.startswith(b"#")]


def assert_contains_both_highlights(path):
    background_s, first_s, second_s = measure_tone_durations_s(path)
    assert (first_s, second_s) == pytest.approx((5, 5), abs=0.25)
    assert background_s < 2.5
    duration_s = run_ffprobe(path, "-show_format")["format"]["duration"]
    assert 10 <= float(duration_s) + 0.1 < 13


@pytest.mark.parametrize(
    ("input_name", "output_name", "mux_options"),
    [
        ("a.ts", "b.ts", {"codec": "ac3", "channels": 6}),
        ("wrap.ts", "b.mkv", {"offset_s": 95_420, "options": H264_OPTIONS}),
        ("a.ts", "b.mp4", {"codec": "aac", "options": H264_OPTIONS}),
        ("a.m2ts", "b.ts", {"codec": "ac3"}),
        ("a.mkv", "b.mkv", {"codec": "libopus", "options": H264_OPTIONS}),
        ("a.mp4", "b.mp4", {"codec": "aac", "options": H264_OPTIONS}),
        ("a.mpg", "b.ts", {}),
        ("a.mp2", "b.mka", {"video": False}),
    ],
)
def test_reel_contains_the_highlights_audio_and_unmodified_frames(
    tmp_path, input_name, output_name, mux_options
):
    recording = mux_mono_recording(generate_audio(), tmp_path / input_name, **mux_options)
    path = export_reel(recording, tmp_path / output_name)
    assert_contains_both_highlights(path)
    if mux_options.get("video", True):
        frame_hashes = hash_video_frames(path)
        assert len(frame_hashes) >= 245
        assert set(frame_hashes) <= set(hash_video_frames(recording))


@pytest.mark.parametrize("second_offset_s", [100, 125, 5000], ids=["restart", "continuous", "jump"])
def test_reel_spans_vdr_parts_with_any_timestamp_offset(tmp_path, second_offset_s):
    directory = tmp_path / "a.rec"
    directory.mkdir()
    first_half, second_half = np.split(generate_audio(), [25 * SAMPLE_RATE_HZ])
    mux_mono_recording(first_half, directory / "00001.ts", offset_s=100)
    mux_mono_recording(second_half, directory / "00002.ts", offset_s=second_offset_s)
    assert_contains_both_highlights(export_reel(directory, tmp_path / "b.ts"))


def test_reel_spans_enigma2_parts(tmp_path):
    content = mux_mono_recording(generate_audio(), tmp_path / "a.ts").read_bytes()
    part_bytes = len(content) // 188 // 4 * 188 + 188
    for index, suffix in enumerate(["", ".001", ".002", ".003"]):
        (tmp_path / f"a.ts{suffix}").write_bytes(content[index * part_bytes :][:part_bytes])
    assert_contains_both_highlights(export_reel(tmp_path / "a.ts", tmp_path / "b.ts"))


def test_highlight_across_a_discontinuity_resumes_at_the_next_key_frame(tmp_path):
    segments = [
        mux_mono_recording(samples, tmp_path / "segment.ts").read_bytes()
        for samples in np.split(generate_audio(), [12 * SAMPLE_RATE_HZ])
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(segments))
    _, first_s, second_s = measure_tone_durations_s(export_reel(tmp_path / "a.ts", tmp_path / "b.ts"))
    assert (first_s, second_s) == pytest.approx((5 - 12 / 25, 5), abs=0.25)


@pytest.fixture(scope="module")
def match_recording(tmp_path_factory):
    return mux_mono_recording(generate_audio(), tmp_path_factory.mktemp("reel") / "match.ts")


@pytest.mark.parametrize(
    ("first_source", "choice"),
    [("sine=500:d=50", {"audio_track": 2}), ("sine=500:d=20", {})],
    ids=["chosen", "first stops"],
)
def test_reel_plays_the_analysed_audio_track(tmp_path, match_recording, first_source, choice):
    inputs = ("-i", match_recording, "-f", "lavfi", "-i", first_source)
    maps = ("-map", "0:v", "-map", "1:a", "-map", "0:a")
    run_ffmpeg(*inputs, *maps, "-c", "copy", "-c:a:0", "mp2", tmp_path / "a.mkv")
    path = export_reel(tmp_path / "a.mkv", tmp_path / "b.mkv", **choice)
    assert_contains_both_highlights(path)
    streams = run_ffprobe(path, "-show_streams", "-select_streams", "a")["streams"]
    assert [stream["disposition"]["default"] for stream in streams] == ([1] if choice else [1, 0])


@pytest.mark.parametrize(
    ("first_source", "choice", "clock_offset_s"),
    [("sine=500:d=50", {"programme": 2}, 500), ("anullsrc=d=50", {}, 0), ("sine=500:d=20", {}, -500)],
    ids=["chosen", "first is silent", "first stops"],
)
def test_reel_contains_only_the_analysed_programme(
    tmp_path, match_recording, first_source, choice, clock_offset_s
):
    inputs = ("-f", "lavfi", "-i", "color=size=16x16:d=50", "-f", "lavfi", "-i", first_source)
    inputs += ("-i", match_recording)
    maps = ("-map", "0", "-map", "1", "-map", "2", "-c:v:1", "copy", "-c:a:1", "copy")
    programmes = ("-program", "program_num=1:st=0:st=1", "-program", "program_num=2:st=2:st=3")
    content = bytearray(
        run_ffmpeg(*inputs, *maps, *programmes, "-output_ts_offset", 1000, "-f", "mpegts", "pipe:")
    )
    shift_timestamps(content, {0x102, 0x103}, clock_offset_s)
    (tmp_path / "a.ts").write_bytes(content)
    path = export_reel(tmp_path / "a.ts", tmp_path / "b.ts", **choice)
    assert_contains_both_highlights(path)
    assert len(run_ffprobe(path, "-show_streams")["streams"]) == 2
    assert set(hash_video_frames(path)) <= set(hash_video_frames(match_recording))


def shift_timestamps(content, pids, offset_s):
    """Add `offset_s` to the PTS and DTS of each PES packet on `pids`."""
    for start in range(0, len(content), 188):
        if content[start + 1] & 0x40 and int.from_bytes(content[start + 1 : start + 3]) & 0x1FFF in pids:
            pes = start + (5 + content[start + 4] if content[start + 3] & 0x20 else 4)
            for offset in (pes + 9, pes + 14)[: (content[pes + 7] >> 6).bit_count()]:
                field = int.from_bytes(content[offset : offset + 5])
                ticks = (field >> 17 & 0x7FFF) << 15 | field >> 1 & 0x7FFF
                ticks += offset_s * 90_000
                field = field >> 32 << 32 | ticks >> 15 << 17 | (ticks & 0x7FFF) << 1 | 0x10001
                content[offset : offset + 5] = field.to_bytes(5)


def test_reel_replaces_no_file(tmp_path):
    recording = mux_mono_recording(generate_tone(20), tmp_path / "a.ts")
    content = recording.read_bytes()
    (tmp_path / "link.ts").symlink_to(tmp_path / "missing")
    for path in (recording, tmp_path / "link.ts"):
        with pytest.raises(HighlightdError, match="never replaces"):
            resolve_reel_path(path, recording)
        with pytest.raises(HighlightdError, match="exists"):
            export_reel(recording, path, HIGHLIGHTS[:1])
    assert recording.read_bytes() == content
    assert len(list(tmp_path.iterdir())) == 2


def test_container_that_does_not_support_the_codecs_creates_no_file(tmp_path):
    recording = mux_mono_recording(generate_tone(20), tmp_path / "a.ts")
    with pytest.raises(HighlightdError, match="cannot cut"):
        export_reel(recording, tmp_path / "b.webm", HIGHLIGHTS[:1])
    assert list(tmp_path.iterdir()) == [recording]
