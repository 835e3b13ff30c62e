"""Transport streams with the faults and mid-stream changes that occur in broadcasts."""

import itertools

import numpy as np
import pytest
from pytest import approx

from benchmarks.harness.broadcast import run_ffmpeg
from highlightd.errors import HighlightdError
from tests.sources.signals import (
    append_recording,
    approx_positions,
    create_recording,
    generate_signal,
    write_concatenated,
)
from tests.sources.source_output import read_recording, read_while_growing
from tests.sources.transport_packets import (
    AUDIO_PID,
    PMT_PID,
    VIDEO_PID,
    drop_packets,
    encode_pts,
    packetize_payload,
    replace_pmt,
    scramble_packets,
    split_packets,
)

NEW_TABLE_VERSION = ["-tables_version", 1]


@pytest.fixture
def base_path(tmp_path):
    return create_recording(tmp_path / "base.ts")


@pytest.fixture
def late_track_path(base_path):
    run_ffmpeg("-i", base_path, "-an", "-c", "copy", video_only_path := base_path.with_name("video-only.ts"))
    return append_recording(video_only_path, offset_s=10, options=NEW_TABLE_VERSION)


def add_narration_track(base_path, *options):
    """Remux with a silent narration track before the main track. The last option is the file suffix."""
    path = base_path.with_name("described" + options[-1])
    narration = ["-f", "lavfi", "-i", "anullsrc=r=48000:d=10", "-map", "0:v", "-map", "1:a", "-map", "0:a"]
    run_ffmpeg("-i", base_path, *narration, "-c", "copy", "-c:a:0", "mp2", *options[:-1], path)
    return path


@pytest.mark.parametrize("codec", ["ac3", "eac3", "aac"])
def test_layout_change_preserves_position_and_level(tmp_path, codec):
    paths = [
        create_recording(tmp_path / f"{index}.ts", codec=codec, channels=channels, offset_s=10 * index)
        for index, channels in enumerate((2, 6, 2))
    ]
    output = read_recording(write_concatenated(tmp_path / "joined.ts", *paths))
    assert output.bursts_s == approx_positions(6, 16, 26)
    levels = [output.samples[round((burst_s + 0.1) * 16_000) :][:4000].std() for burst_s in output.bursts_s]
    # The AC-3 encoder signals a centre mix level 1.5 dB below that of ITU-R BS.775.
    assert 20 * np.log10(np.array(levels) / 0.25) == approx(0, abs=1.6)


@pytest.mark.parametrize(
    "options",
    [
        ("-disposition:a:0", "visual_impaired", "-metadata:s:a", "language=eng", ".ts"),
        ("-metadata:s:a:0", "language=NAR", ".ts"),
        ("-disposition:a:0", "visual_impaired+default", ".mkv"),
        ("-metadata:s:a:0", "language=qad", ".mkv"),
    ],
)
def test_audio_description_listed_first_is_not_selected(base_path, options):
    output = read_recording(add_narration_track(base_path, *options))
    assert output.bursts_s == approx_positions(6)
    assert not output.faults


def test_pid_change_is_followed(base_path):
    output = read_recording(
        append_recording(base_path, offset_s=10, options=["-mpegts_start_pid", 0x200, *NEW_TABLE_VERSION])
    )
    assert output.bursts_s == approx_positions(6, 16)


def test_track_added_in_mid_stream_is_selected(late_track_path):
    output = read_recording(late_track_path)
    assert output.bursts_s == approx_positions(16)
    assert "no audio while the picture goes on" in output.faults


@pytest.mark.parametrize("codec", ["mp2", "aac"])
def test_codec_change_is_followed(base_path, codec):
    output = read_recording(
        append_recording(base_path, codec=codec, rate_hz=44_100, offset_s=10, options=NEW_TABLE_VERSION)
    )
    assert output.bursts_s == approx_positions(6, 16)


def test_codec_is_detected_from_frames_despite_wrong_pmt(tmp_path):
    path = replace_pmt(
        create_recording(tmp_path / "aac.ts", codec="aac"), [(2, VIDEO_PID, b""), (0x81, AUDIO_PID, b"")]
    )
    assert read_recording(path).bursts_s == approx_positions(6)


def test_latm_aac_is_decoded(tmp_path):
    output = read_recording(
        create_recording(tmp_path / "latm.ts", codec="aac", options=["-mpegts_flags", "latm"])
    )
    assert output.bursts_s == approx_positions(6)
    assert not output.faults


@pytest.mark.parametrize(("stream", "cause"), [((6, b"\x7f\x02\x15\0"), "AC-4"), ((0xAC, b""), "type 0xAC")])
def test_unsupported_codec_is_skipped_or_named(base_path, stream, cause):
    streams = [(2, VIDEO_PID, b""), (stream[0], AUDIO_PID, stream[1])]
    two_track_path = replace_pmt(
        add_narration_track(base_path, ".ts"), [*streams, (0x81, AUDIO_PID + 1, b"")]
    )
    assert read_recording(two_track_path).bursts_s == approx_positions(6)
    with pytest.raises(HighlightdError, match=cause):
        read_recording(replace_pmt(base_path, streams))


@pytest.mark.parametrize("codec", ["ac3", "mp2", "aac"])
def test_packet_loss_is_concealed(tmp_path, codec):
    output = read_recording(
        drop_packets(create_recording(tmp_path / "lossy.ts", 30, (6, 28), codec=codec), 0.03)
    )
    assert output.bursts_s == approx_positions(6, 28)
    assert output.duration_s == approx(30, abs=0.3)
    assert output.silence_s < 0.05
    assert "concealed" in output.faults


def test_packet_loss_in_growing_file_matches_complete_file(late_track_path):
    output = read_while_growing(drop_packets(late_track_path, 0.03))
    assert output.bursts_s == approx_positions(16)
    assert np.array_equal(output.samples, read_recording(late_track_path).samples)


@pytest.mark.parametrize("fraction", [0, 0.4])
def test_sync_loss_is_recovered(base_path, fraction):
    data = base_path.read_bytes()
    split_offset = round(len(data) * fraction)
    output = read_recording(
        write_concatenated(base_path, data[:split_offset], bytes(200_001), data[split_offset:])
    )
    assert output.bursts_s == approx_positions(6)
    assert ("unreadable bytes" in output.faults) == bool(fraction)


def test_fully_scrambled_audio_is_rejected(base_path):
    with pytest.raises(HighlightdError, match="its audio is scrambled"):
        read_recording(scramble_packets(base_path))


def test_audio_is_read_after_scrambling_ends(base_path):
    output = read_recording(scramble_packets(base_path, end=0.3))
    assert output.bursts_s == approx_positions(6)
    assert "scrambled" in output.faults


@pytest.mark.parametrize("codec", ["ac3", "mp2", "pcm_bluray"])
def test_m2ts_packets_are_read(tmp_path, codec):
    path = create_recording(tmp_path / "x.m2ts", codec=codec, options=["-mpegts_m2ts_mode", 1])
    assert path.read_bytes()[4] == 0x47
    assert read_recording(path).bursts_s == approx_positions(6)


def test_204_byte_packets_are_read(tmp_path):
    path = create_recording(tmp_path / "188.ts")
    padded_path = write_concatenated(
        tmp_path / "204.ts", *(bytes(packet) + bytes(16) for packet in split_packets(path.read_bytes()))
    )
    assert np.array_equal(read_while_growing(padded_path).samples, read_recording(path).samples)


def test_growth_in_small_writes_matches_complete_file(base_path):
    output = read_while_growing(base_path, 700)
    assert output.bursts_s == approx_positions(6)
    assert np.array_equal(output.samples, read_recording(base_path).samples)


@pytest.mark.parametrize("set_flag", [True, False])
def test_undecodable_first_track_is_replaced_by_the_next(base_path, set_flag):
    output = read_recording(scramble_packets(add_narration_track(base_path, ".ts"), set_flag=set_flag))
    assert output.bursts_s == approx_positions(6)
    assert "another was used (at" in output.faults
    assert output.silence_s < 3


def test_silent_track_does_not_replace_the_main_track_during_a_dropout(base_path):
    path = add_narration_track(base_path, "-metadata:s:a:0", "language=nar", ".ts")
    assert read_recording(drop_packets(path, 1, 0.1, 0.45, AUDIO_PID + 1)).bursts_s == approx_positions(6)


def test_stream_without_pmt_is_read(tmp_path):
    path = drop_packets(create_recording(tmp_path / "bare.ts", codec="mp2"), 1, pid=PMT_PID)
    assert read_recording(path).bursts_s == approx_positions(6)


def test_pmt_spanning_several_packets_is_parsed(base_path):
    teletext_streams = [(6, 0x200 + index, b"\x56\x20" + bytes(32)) for index in range(10)]
    output = read_recording(
        replace_pmt(base_path, [(2, VIDEO_PID, b""), *teletext_streams, (6, AUDIO_PID, b"\x6a\x01\0")])
    )
    assert output.bursts_s == approx_positions(6)
    assert len(output.samples) == approx(len(generate_signal(10)), abs=800)


@pytest.mark.parametrize("pes_bytes", [300, 1000, 30_000])
def test_frames_unaligned_with_pes_packets_are_decoded(tmp_path, pes_bytes):
    aligned = create_recording(
        tmp_path / "aligned.ts", video=False, options=["-b:a", "192k", "-mpegts_start_pid", 0x101]
    )
    stream = run_ffmpeg("-i", aligned, "-c", "copy", "-f", "ac3", "pipe:")
    frame_bytes, frame_ticks = 768, 2880
    data, counter = aligned.read_bytes()[: 3 * 188], itertools.count()
    for offset in range(0, len(stream), pes_bytes):
        chunk, frame = stream[offset : offset + pes_bytes], -(-offset // frame_bytes)
        pts = frame * frame_ticks + (90_000 * 20 if frame > 100 else 0)
        header = (
            b"\x80\x80\x05" + encode_pts(pts) if frame * frame_bytes < offset + len(chunk) else b"\x80\0\0"
        )
        pes = b"\0\0\1\xbd" + len(header + chunk).to_bytes(2) + header + chunk
        data += packetize_payload(pes, AUDIO_PID, counter)
    output = read_recording(write_concatenated(tmp_path / "unaligned.ts", data))
    assert output.bursts_s == approx([26], abs=0.02)
    assert output.faults.startswith("the recording has a gap (at") and "\n" not in output.faults
