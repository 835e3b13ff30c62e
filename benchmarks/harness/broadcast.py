"""Encodes recordings with ffmpeg, and simulates a recorder that appends to a file in real time."""

import random
import subprocess
import threading
import time
from pathlib import Path

import numpy as np

from benchmarks.harness.programs import find_program

SAMPLE_RATE_HZ = 16_000
_VIDEO_CODECS = {".mp4": "mpeg4", ".webm": "libvpx"}


def run_ffmpeg(*arguments, stdin=b""):
    """Run ffmpeg with `arguments`, and return its standard output."""
    command = [find_program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def encode_recording(
    samples_16k,
    path,
    *,
    codec="ac3",
    channels=6,
    video=True,
    rate_hz=48_000,
    offset_s=0,
    delay_s=0,
    options=(),
):
    """Encode mono samples in the container that the suffix of `path` selects, and return the path.

    `offset_s` is added to all timestamps, and `delay_s` only to the audio's. `options` are ffmpeg output options.
    """
    path = Path(path)
    arguments = ["-itsoffset", delay_s, "-f", "f32le", "-ar", SAMPLE_RATE_HZ, "-ac", 1, "-i", "pipe:"]
    if video:
        duration_s = delay_s + len(samples_16k) / SAMPLE_RATE_HZ
        arguments += ["-f", "lavfi", "-i", f"testsrc=s=64x48:r=25:d={duration_s}", "-map", "1:v"]
        arguments += ["-c:v", _VIDEO_CODECS.get(path.suffix, "mpeg2video"), "-pix_fmt", "yuv420p"]
    arguments += ["-map", "0:a", "-c:a", codec, "-ac", channels, "-ar", rate_hz]
    arguments += ["-output_ts_offset", offset_s, *options, f"file:{path}"]
    run_ffmpeg(*arguments, stdin=np.asarray(samples_16k, "<f4").tobytes())
    return path


def split_into_odd_chunks(data, typical_bytes, seed=0):
    """Yield `data` in chunks of random odd sizes, which rarely align with packet boundaries."""
    rng = random.Random(seed)
    start = 0
    while start < len(data):
        end = start + (rng.randint(typical_bytes // 2, typical_bytes * 3 // 2) | 1)
        yield data[start:end]
        start = end


def append_at_playback_rate(source, target, *, duration_s, speed=1.0, seed=0, stop_event=None):
    """Append the file `source`, whose duration is `duration_s`, to `target` at `speed` times real time."""
    data = Path(source).read_bytes()
    bytes_per_s = len(data) * speed / duration_s
    stop_event = stop_event or threading.Event()
    deadline = time.monotonic()
    with open(target, "ab", buffering=0) as file:
        for chunk in split_into_odd_chunks(data, max(2, round(bytes_per_s / 20)), seed):
            deadline += len(chunk) / bytes_per_s
            if stop_event.wait(max(0.0, deadline - time.monotonic())):
                return
            file.write(chunk)


class SimulatedRecorder(threading.Thread):
    """Runs `append_at_playback_rate` in a thread: `with SimulatedRecorder(a, b, duration_s=60, speed=10): ...`.

    The file grows while `is_alive()`, and `join()` waits until it is complete. Exiting the context stops the thread.
    """

    def __init__(self, source, target, **options):
        self._stop_event = threading.Event()
        super().__init__(
            target=append_at_playback_rate,
            args=(source, target),
            kwargs={**options, "stop_event": self._stop_event},
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stop_event.set()
        self.join()
