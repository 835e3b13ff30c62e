"""Invalid input raises a one-line error, leaks no resources, and opens no other file or URL."""

import gc
import os
import random
import socket
import threading
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from benchmarks.harness.broadcast import encode_recording, run_ffmpeg
from highlightd.errors import HighlightdError
from highlightd.sources.demux.decoder import AudioDecoder
from highlightd.sources.recording import open_recording
from highlightd.sources.renderer import AudioRenderer
from tests.sources.signals import create_recording, write_concatenated
from tests.sources.source_output import SourceOutput, read_recording, read_while_growing


@pytest.fixture(scope="module")
def base_path(tmp_path_factory):
    return create_recording(tmp_path_factory.mktemp("base") / "base.ts", 20)


def get_read_error(path):
    """Assert that reading `path` raises a one-line error that names it, and return the message."""
    with pytest.raises(HighlightdError) as raised:
        read_recording(path)
    assert str(path) in str(raised.value)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_missing_file_is_rejected(tmp_path):
    assert "No such file" in get_read_error(tmp_path / "absent.ts")


def test_empty_file_or_directory_is_rejected(tmp_path):
    (tmp_path / "a.rec").mkdir()
    assert "empty" in get_read_error(write_concatenated(tmp_path / "a.ts"))
    assert "empty" in get_read_error(tmp_path / "a.rec")
    assert "without VDR part files" in get_read_error(tmp_path)


@pytest.mark.parametrize("data", [b"x", b"Not a match.\n" * 500, b"G" * 9000, bytes(2_000_000)], ids=len)
def test_non_media_file_is_rejected(tmp_path, data):
    assert "not a recording or audio file" in get_read_error(write_concatenated(tmp_path / "a.ts", data))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4"])
def test_file_without_audio_is_rejected(base_path, tmp_path, name):
    run_ffmpeg("-i", base_path, "-an", "-c", "copy", tmp_path / name)
    assert get_read_error(tmp_path / name).endswith("it has no audio track")


def test_wav_without_samples_or_with_unsupported_rate_is_rejected(tmp_path):
    wavfile.write(tmp_path / "a.wav", 16_000, np.zeros(0, np.int16))
    wavfile.write(tmp_path / "b.wav", 1, np.zeros(100_000, np.int16))
    assert "empty" in get_read_error(tmp_path / "a.wav")
    assert "sample rate of 1 Hz" in get_read_error(tmp_path / "b.wav")


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "mp2"), ("a.mkv", "aac"), ("a.wav", "pcm_s16le")])
def test_silent_recording_is_reported_while_growing_and_rejected_at_its_end(tmp_path, name, codec):
    path = encode_recording(
        np.zeros(12 * 16_000), tmp_path / name, codec=codec, channels=1, video=name != "a.wav"
    )
    assert get_read_error(path).endswith("its audio is silent throughout")
    if name != "a.wav":  # its zeros may be unwritten
        with closing(open_recording(path, growing=True)) as source:
            assert SourceOutput().read_available(source).faults == "the audio has been silent so far"


def test_fifos_devices_and_symlinked_parts_are_rejected(base_path, tmp_path):
    os.mkfifo(tmp_path / "pipe.ts")
    (tmp_path / "a.rec").mkdir()
    (tmp_path / "a.rec" / "00001.ts").symlink_to(base_path)
    for path in (tmp_path / "pipe.ts", Path(os.devnull), tmp_path / "a.rec"):
        assert "not a regular file" in get_read_error(path)


def test_file_name_selects_no_protocol_or_format(base_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("concat:a|b.ts", os.fsdecode(b"caf\xe9.m3u8")):
        assert read_recording(write_concatenated(Path(name), base_path)).duration_s > 19


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:20,\n{}\n#EXT-X-ENDLIST\n"),
        ("a.ts", "ffconcat version 1.0\nfile '{}'\n"),
    ],
)
def test_playlist_opens_no_file_or_url(base_path, tmp_path, name, text):
    write_concatenated(tmp_path / "other.ts", base_path)
    playlist = write_concatenated(tmp_path / name, text.format("other.ts").encode())
    assert run_ffmpeg("-i", playlist, "-t", 1, "-f", "u8", "pipe:")  # ffmpeg itself would follow it
    assert "not a recording" in get_read_error(playlist)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        playlist.write_text(text.format(f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"))
        assert "not a recording" in get_read_error(playlist)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_truncation_while_reading_raises_an_error(base_path, tmp_path):
    path = write_concatenated(tmp_path / "a.ts", base_path)
    with closing(open_recording(path, growing=True)) as source:
        SourceOutput().read_available(source)
        os.truncate(path, 1000)
        with pytest.raises(HighlightdError, match="truncated while being read"):
            source.read()


def test_mismatched_checkpoint_is_rejected(base_path, tmp_path):
    with closing(open_recording(base_path, growing=True)) as source:
        SourceOutput().read_available(source)
        checkpoint = source.create_checkpoint()
    short_path = write_concatenated(tmp_path / "short.ts", base_path.read_bytes()[:10_000])
    with pytest.raises(HighlightdError, match="checkpoint does not match"):
        open_recording(short_path, checkpoint=checkpoint)
    demuxer_state = checkpoint["snapshots"][0]["demuxer_state"]["scanner"]
    demuxer_state["kernel_state"] = [10**9] * len(demuxer_state["kernel_state"])
    for invalid_checkpoint in (checkpoint, {"version": 1}):
        with pytest.raises(HighlightdError, match="checkpoint does not match"):
            open_recording(base_path, checkpoint=invalid_checkpoint)


def test_truncated_mp4_waits_while_growing_and_fails_once_complete(tmp_path):
    data = create_recording(tmp_path / "complete.mp4", 20, codec="aac").read_bytes()
    source = open_recording(write_concatenated(tmp_path / "half.mp4", data[: len(data) // 2]), growing=True)
    assert source.read() is None
    assert "until it is finished" in source.faults[0]
    with pytest.raises(HighlightdError, match="index is missing"):
        SourceOutput().read_to_end(source)


def test_empty_file_deleted_while_open_fails_once_complete(tmp_path):
    source = open_recording(path := write_concatenated(tmp_path / "empty.ts"), growing=True)
    path.unlink()
    assert source.read() is None
    with pytest.raises(HighlightdError, match="it is empty"):
        SourceOutput().read_to_end(source)


@pytest.mark.parametrize("fraction", [0, 0.0001, 0.5])
def test_close_leaks_no_thread_or_descriptor(tmp_path, fraction):
    data = create_recording(tmp_path / "a.mkv").read_bytes()
    path = write_concatenated(tmp_path / "a.mkv", data[: round(len(data) * fraction)])
    before = threading.active_count(), len(os.listdir("/proc/self/fd"))
    with closing(open_recording(path, growing=True)) as source:
        SourceOutput().read_available(source)
    assert (threading.active_count(), len(os.listdir("/proc/self/fd"))) == before


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_close_frees_buffers_without_garbage_collection(tmp_path, name):
    def count_buffer_owners():
        return sum(type(instance) in (AudioRenderer, AudioDecoder) for instance in gc.get_objects())

    path = create_recording(tmp_path / name)
    gc.disable()
    try:
        before = count_buffer_owners()
        read_recording(path)
        assert count_buffer_owners() == before
    finally:
        gc.enable()


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([3, 30, 300])):
        offset, count = rng.randrange(len(data)), rng.choice([1, 1, 1, 4, 200])
        data[offset : offset + count] = rng.randbytes(rng.choice([count, count, count, 0]))
    return bytes(data)


@pytest.mark.parametrize("seed_count", [15, pytest.param(400, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.ts", "ac3"), ("a.ts", "aac"), ("a.ts", "mp2"), ("a.mkv", "aac"), ("a.mp4", "aac")]
)
def test_random_corruption_yields_audio_or_highlightd_error(tmp_path, name, codec, seed_count):
    path = create_recording(
        tmp_path / name, 4, (), codec=codec, options=["-movflags", "faststart"] * (name == "a.mp4")
    )
    data, readable_count = path.read_bytes(), 0
    for seed in range(seed_count):
        write_concatenated(path, corrupt_bytes(data, random.Random(seed)))
        with suppress(HighlightdError):
            output = read_recording(path)
            readable_count += 1
            assert np.isfinite(output.samples).all()
            assert output.duration_s < 1900
            if name == "a.ts":
                assert np.array_equal(read_while_growing(path, seed=seed).samples, output.samples)
    assert readable_count > seed_count / 4
