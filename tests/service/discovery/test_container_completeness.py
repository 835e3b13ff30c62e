"""A finalized container ends its recording before the idle timeout; no prefix of it counts as complete."""

import os
import shutil

import pytest

from benchmarks.harness.broadcast import encode_recording
from benchmarks.harness.daemon import DaemonProcess
from highlightd.service.discovery.container_completeness import is_container_complete
from tests.support.fake_catalog import generate_tone

CODEC_BY_SUFFIX = {
    "mp4": "aac",
    "mkv": "aac",
    "opus": "libopus",
    "wav": "pcm_s16le",
    "avi": "mp2",
    "ts": "mp2",
}


def create_recording(directory, suffix, *options):
    path = directory / f"match.{suffix}"
    return encode_recording(
        generate_tone(8), path, codec=CODEC_BY_SUFFIX[suffix], channels=1, video=False, options=options
    )


def is_file_complete(path):
    return is_container_complete(os.fsencode(path), path.stat().st_size)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("mp4", []), ("mp4", ["-movflags", "faststart"]), ("mkv", []), ("opus", []), ("wav", []), ("avi", [])],
)
def test_only_the_untruncated_file_is_complete(tmp_path, suffix, options):
    path = create_recording(tmp_path, suffix, *options)
    data = path.read_bytes()
    assert is_file_complete(path)
    boundaries = [data.rfind(b"OggS"), data.rfind(b"moov") - 4, data.rfind(b"mdat") - 4, len(data) - 1]
    for size in sorted({*range(200), *range(0, len(data), 997), *boundaries} - {-1, -5}, reverse=True):
        os.truncate(path, size)
        assert not is_file_complete(path), size


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("ts", []), ("mkv", ["-live", "1"]), ("mp4", ["-movflags", "frag_keyframe+empty_moov"])],
)
def test_streaming_container_is_never_complete(tmp_path, suffix, options):
    assert not is_file_complete(create_recording(tmp_path, suffix, *options))


def test_complete_files_finish_before_the_idle_timeout_but_a_stream_stays_live(tmp_path):
    with DaemonProcess(tmp_path, limits={"idle_s": 3600}) as daemon:
        stream_path, *complete_paths = (
            shutil.copy(create_recording(tmp_path, suffix), daemon.watch_dir)
            for suffix in ("ts", "mp4", "avi")
        )
        assert [round(daemon.wait_until_done(path).recording.duration) for path in complete_paths] == [8, 8]
        assert daemon.client.markers(stream_path).recording.live
