"""Synthetic audio with known event times, and a helper that analyses it."""

import numpy as np

from highlightd.analysis import analyze_samples
from highlightd.demo.match import generate_match
from highlightd.detect.detector import Detector
from highlightd.settings import AnalysisSettings

SAMPLE_RATE_HZ = 16_000
HIT_SAMPLES = 800


def analyze_audio(models, samples, **settings):
    """Run a detector with these `AnalysisSettings` fields over all of `samples`."""
    return analyze_samples(samples.astype(np.float32), Detector(AnalysisSettings(**settings), models))


def generate_crowd_noise(duration_s, seed=0):
    """Return quiet low-pass noise without speech."""
    noise = np.random.default_rng(seed).standard_normal(int(duration_s * SAMPLE_RATE_HZ))
    return (0.001 * np.convolve(noise, 0.85 ** np.arange(40), "same")).astype(np.float32)


def add_hits(samples, times_s):
    """Return a copy with a ball hit at each time, and crowd noise replacing the commentary around them."""
    mixed, rng = samples.copy(), np.random.default_rng(0)
    start, end = int((times_s[0] - 1) * SAMPLE_RATE_HZ), int((times_s[-1] + 0.8) * SAMPLE_RATE_HZ)
    mixed[start:end] = generate_crowd_noise(len(mixed) / SAMPLE_RATE_HZ)[start:end]
    for time_s in times_s:
        transient = 0.3 * rng.standard_normal(HIT_SAMPLES) * np.exp(-np.arange(HIT_SAMPLES) / 80)
        mixed[int(time_s * SAMPLE_RATE_HZ) :][:HIT_SAMPLES] += np.convolve(transient, [0.5, 0.5], "same")
    return mixed


def generate_tennis_match():
    """Return two rallies that end in cheering, with an audio dropout between them."""
    samples = add_hits(add_hits(generate_match(90.3, [22, 65]), [17, 18.3, 19.6, 21]), [62.7, 64])
    samples[48 * SAMPLE_RATE_HZ : 50 * SAMPLE_RATE_HZ] = 0
    return samples
