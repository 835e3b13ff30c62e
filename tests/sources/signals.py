"""Generate audio and recordings with tone bursts at known times, and locate the bursts again."""

import numpy as np
from pytest import approx

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, encode_recording

BURST_DURATION_S = 0.5


def generate_signal(duration_s, bursts_s=(), seed=0):
    """Return quiet noise, so that inserted silence is detectable, with a loud tone at each of `bursts_s`."""
    samples = np.random.default_rng(seed).normal(0, 0.01, round(duration_s * SAMPLE_RATE_HZ))
    tone = 0.5 * np.sin(2 * np.pi * 1000 / SAMPLE_RATE_HZ * np.arange(BURST_DURATION_S * SAMPLE_RATE_HZ))
    for start_s in bursts_s:
        samples[round(start_s * SAMPLE_RATE_HZ) :][: len(tone)] += tone
    return samples.astype(np.float32)


def create_recording(path, duration_s=10, bursts_s=(6,), **settings):
    """Encode `generate_signal` into `path`, in stereo by default, and return `path`."""
    return encode_recording(generate_signal(duration_s, bursts_s), path, **{"channels": 2, **settings})


def write_concatenated(path, *items):
    """Write `items`, each either bytes or a file's path, to `path`, and return `path`."""
    path.write_bytes(b"".join(item if isinstance(item, bytes) else item.read_bytes() for item in items))
    return path


def append_recording(first_path, **settings):
    """Return a new file with the content of `first_path` followed by a recording made with `settings`."""
    second_path = create_recording(first_path.with_name("next.ts"), **settings)
    return write_concatenated(first_path.with_name("joined.ts"), first_path, second_path)


def find_bursts_s(samples):
    hop_samples = SAMPLE_RATE_HZ // 100
    frames = samples[: len(samples) // hop_samples * hop_samples].reshape(-1, hop_samples)
    loud_indices = np.flatnonzero(frames.std(axis=1) > 0.1)
    return list(loud_indices[np.diff(loud_indices, prepend=-1000) > 50] * hop_samples / SAMPLE_RATE_HZ)


def approx_positions(*positions_s):
    return approx(list(positions_s), abs=0.1)
