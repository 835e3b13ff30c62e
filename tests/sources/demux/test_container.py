"""Growing, truncated and badly tagged files that libavformat demuxes."""

import wave

import numpy as np
import pytest
from pytest import approx

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ
from highlightd.sources.recording import open_recording
from tests.sources.signals import approx_positions, create_recording, generate_signal, write_concatenated
from tests.sources.source_output import (
    SourceOutput,
    assert_same_after_resume,
    read_recording,
    read_while_growing,
    reopen_from_checkpoint,
)


@pytest.mark.parametrize("resumed", [False, True], ids=["uninterrupted", "resumed"])
def test_growing_wav_with_updated_header_is_read_to_its_last_sample(tmp_path, resumed):
    path, output = tmp_path / "live.wav", SourceOutput()
    with path.open("wb", buffering=0) as file:
        source = open_recording(path, growing=True)
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
            for chunk in np.array_split((generate_signal(40, (3, 35)) * 30_000).astype("<i2"), 5):
                writer.writeframes(chunk.tobytes())
                output.read_available(source)
                source = reopen_from_checkpoint(source, path, growing=True) if resumed else source
        file.write(b"JUNK" + (8000).to_bytes(4, "little") + b"\x7f" * 8000)
    assert output.read_available(source).duration_s > 39
    assert np.array_equal(output.read_to_end(source).samples, read_recording(path).samples)
    assert output.duration_s == approx(40, abs=0.01)


@pytest.mark.parametrize("flags", ["frag_keyframe", "frag_keyframe+empty_moov"])
def test_fragmented_mp4_is_read_while_growing(tmp_path, flags):
    data = create_recording(
        tmp_path / "complete.mp4", 30, (3,), codec="aac", options=["-movflags", flags]
    ).read_bytes()
    path = tmp_path / "live.mp4"
    path.write_bytes(data[: len(data) // 2])
    source = open_recording(path, growing=True)
    output = SourceOutput().read_available(source)
    assert (output.duration_s, output.bursts_s) == (approx(15, abs=2), approx([3], abs=0.1))
    assert not source.faults
    source.close()


def test_matroska_with_its_track_list_after_the_clusters_is_read_once_complete(tmp_path):
    options = ["-write_crc32", 0]
    original_path = create_recording(tmp_path / "original.mkv", 16, (3, 14), options=options)
    path = write_concatenated(tmp_path / "moved.mkv", move_tracks_to_end(original_path.read_bytes()))
    expected = read_recording(original_path)
    assert np.array_equal(read_recording(path).samples, expected.samples)
    assert np.array_equal(read_while_growing(path, 50_000).samples, expected.samples)
    source = open_recording(path)
    output = SourceOutput([source.read(), source.read()])
    output.read_available(source := reopen_from_checkpoint(source, path, growing=True))
    assert_same_after_resume(output.read_to_end(source), expected)


def move_tracks_to_end(data):
    """Replace the Tracks element by a Void, append it to the segment, and point a new SeekHead at it."""

    def encode_element(element_id, payload):
        return element_id + (1 << 56 | len(payload)).to_bytes(8) + payload

    segment_start = data.index(b"\x18\x53\x80\x67")
    segment = bytearray(data[segment_start + 12 :])
    info_start, tracks_start, tags_start = (
        segment.index(bytes.fromhex(element_id), 100) for element_id in ("1549a966", "1654ae6b", "1254c367")
    )
    tracks = segment[tracks_start:tags_start]
    entry = encode_element(b"\x53\xab", tracks[:4]) + encode_element(b"\x53\xac", len(segment).to_bytes(4))
    seek_head = encode_element(b"\x11\x4d\x9b\x74", encode_element(b"\x4d\xbb", entry))
    segment[:info_start] = seek_head + encode_element(b"\xec", bytes(info_start - len(seek_head) - 9))
    segment[tracks_start:tags_start] = encode_element(b"\xec", bytes(len(tracks) - 9))
    return data[:segment_start] + encode_element(b"\x18\x53\x80\x67", segment + tracks)


@pytest.mark.parametrize("flags", ["", "+default_base_moof"])
@pytest.mark.parametrize(("rate_hz", "codec"), [(32_000, "aac"), (48_000, "aac"), (44_100, "ac3")])
def test_new_mp4_initialisation_segment_is_followed(tmp_path, rate_hz, codec, flags):
    options = ["-movflags", f"frag_keyframe+delay_moov{flags}"]
    first_path = create_recording(tmp_path / "first.mp4", codec="aac", options=options)
    second_path = create_recording(tmp_path / "second.mp4", codec=codec, rate_hz=rate_hz, options=options)
    path = write_concatenated(tmp_path / "joined.mp4", first_path, second_path)
    output = read_recording(path)
    assert output.bursts_s == approx_positions(6, 16)
    assert output.duration_s == approx(20, abs=0.15)
    assert_same_after_resume(read_while_growing(path, 20_000, writes_per_restart=4), output)


def test_repeated_mp4_initialisation_segment_changes_no_sample(tmp_path):
    options = ["-movflags", "frag_keyframe+delay_moov+default_base_moof"]
    path = create_recording(tmp_path / "a.mp4", codec="aac", options=options)
    data = path.read_bytes()
    header, middle_offset = data[: data.index(b"moof") - 4], data.index(b"moof", len(data) // 2) - 4
    repeated_path = write_concatenated(tmp_path / "b.mp4", data[:middle_offset], header, data[middle_offset:])
    assert np.array_equal(read_recording(repeated_path).samples, read_recording(path).samples)


def test_only_track_ending_before_the_video_is_reported(tmp_path):
    path = create_recording(tmp_path / "a.mkv", 20, (1,), options=["-af", "atrim=end=4"])
    assert read_recording(path).faults == "the audio ends before the picture (at 0:00:04)"


def test_truncated_matroska_is_read_up_to_its_end(tmp_path):
    data = create_recording(tmp_path / "complete.mkv", 20).read_bytes()
    output = read_recording(write_concatenated(tmp_path / "half.mkv", data[: len(data) // 2]))
    assert output.bursts_s == approx_positions(6)
    assert output.duration_s == approx(10, abs=0.5)
    assert "before the picture" not in output.faults


@pytest.mark.parametrize(
    ("name", "codec", "tag_option", "tag_key"),
    [
        ("a.mkv", "flac", "-metadata", "title"),
        ("a.mkv", "flac", "-metadata:s:a:0", "title"),
        ("a.mkv", "flac", "-metadata:s:a:0", "language"),
        ("a.mp4", "aac", "-metadata", "title"),
        ("a.mp4", "aac", "-metadata:s:a:0", "handler_name"),
        ("a.flac", "flac", "-metadata", "title"),
    ],
)
def test_tag_with_invalid_utf_8_changes_no_sample(tmp_path, name, codec, tag_option, tag_key):
    options = [tag_option, f"{tag_key}=Malaga"]
    valid_path = create_recording(tmp_path / name, 3, (1,), codec=codec, video=False, options=options)
    data = valid_path.read_bytes()
    assert b"Malaga" in data
    latin_1_path = tmp_path / f"latin-1-{name}"
    latin_1_path.write_bytes(data.replace(b"Malaga", "Málaga".encode("latin-1")))
    output = read_recording(latin_1_path)
    assert output.bursts_s == approx_positions(1)
    assert np.array_equal(output.samples, read_recording(valid_path).samples)
    assert not output.faults
