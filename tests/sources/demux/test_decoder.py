"""Codec features that the decoders reject or treat specially."""

import itertools

import numpy as np
import pytest
from pytest import approx

from benchmarks.harness.broadcast import run_ffmpeg
from tests.sources.signals import approx_positions, create_recording, write_concatenated
from tests.sources.source_output import read_recording
from tests.sources.transport_packets import (
    AUDIO_PID,
    PACKET_BYTES,
    encode_pts,
    packetize_payload,
    replace_pmt,
)


def write_transport_stream(path, stream_type, frames, frame_samples):
    """Write `frames`, each a unit of `frame_samples` at 48 kHz, as the only stream, four to a PES."""
    tables_path = create_recording(path, 0.1, (), video=False)
    data, counter = tables_path.read_bytes()[: 3 * PACKET_BYTES], itertools.count()
    for index in range(0, len(frames), 4):
        body = (
            b"\x80\x80\x05"
            + encode_pts(index * frame_samples * 15 // 8)
            + b"".join(frames[index : index + 4])
        )
        data += packetize_payload(b"\0\0\1\xbd" + len(body).to_bytes(2) + body, AUDIO_PID, counter)
    return replace_pmt(write_concatenated(path, data), [(stream_type, AUDIO_PID, b"")])


def encode_frames(path, bursts_s, get_frame_size, *options, **settings):
    """Return the frames of an elementary stream of 4 s."""
    data = create_recording(path, 4, bursts_s, video=False, options=options, **settings).read_bytes()
    frames = []
    while data:
        frames.append(data[: (size := get_frame_size(data))])
        data = data[size:]
    return frames


@pytest.mark.parametrize("suffix", [".ts", ".eac3"])
def test_second_eac3_substream_is_ignored(tmp_path, suffix):
    main_frames, other_frames = (
        encode_frames(tmp_path / "a.eac3", bursts_s, lambda _: 512, "-b:a", "128k", codec="eac3")
        for bursts_s in ((1,), (3,))
    )
    units = [
        main + other[:2] + bytes([other[2] | 0x08]) + other[3:]
        for main, other in zip(main_frames, other_frames, strict=True)
    ]
    path = write_transport_stream(tmp_path / "two.ts", 0x87, units, 1536)
    if suffix == ".eac3":
        path = write_concatenated(path.with_suffix(suffix), *units)
    output = read_recording(path)
    assert output.bursts_s == approx_positions(1)
    assert output.duration_s == approx(4, abs=0.05)
    assert not output.faults


def test_dts_extension_substream_is_skipped(tmp_path):
    def get_frame_size(data):
        return (int.from_bytes(data[5:8]) >> 4 & 0x3FFF) + 1

    frames = encode_frames(
        tmp_path / "a.dts", (1,), get_frame_size, "-strict", -2, "-b:a", "384k", codec="dca"
    )
    extension = bytes.fromhex("6458202500") + (15 << 29 | 99 << 13).to_bytes(5) + bytes(range(90))
    core_path = write_transport_stream(tmp_path / "core.ts", 0x82, frames, 512)
    path = write_transport_stream(tmp_path / "hd.ts", 0x86, [frame + extension for frame in frames], 512)
    output = read_recording(path)
    assert output.bursts_s == approx_positions(1)
    assert np.array_equal(output.samples, read_recording(core_path).samples)
    assert not output.faults


def test_faac_priming_frame_is_neither_a_fault_nor_a_shift(tmp_path):
    def get_frame_size(data):
        return int.from_bytes(data[3:6]) >> 5 & 0x1FFF

    frames = encode_frames(tmp_path / "a.aac", (1,), get_frame_size, codec="aac")
    expected = read_recording(write_transport_stream(tmp_path / "lavc.ts", 0x0F, frames, 1024))
    # The first frame names its encoder in a fill element, which FAAC's name makes the decoder drop.
    name_start = frames[0].index(b"Lavc") + 1
    assert frames[0].index(b"\0", name_start) - name_start >= len(b"libfaac 1.3")
    frames[0] = frames[0][:name_start] + b"libfaac 1.3" + frames[0][name_start + len(b"libfaac 1.3") :]
    raw_sample_counts = [
        len(run_ffmpeg("-i", path, "-ac", 1, "-f", "u8", "pipe:"))
        for path in (tmp_path / "a.aac", write_concatenated(tmp_path / "faac.aac", *frames))
    ]
    assert raw_sample_counts[0] - raw_sample_counts[1] == 1024
    output = read_recording(write_transport_stream(tmp_path / "faac.ts", 0x0F, frames, 1024))
    assert np.array_equal(output.samples, expected.samples)
    assert not output.faults
