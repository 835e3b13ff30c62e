"""Synthesise a match: formant synthesis for the commentator, and band-limited noise for the crowd.

No model is trained on this signal, and the detector processes it like any other recording.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from highlightd_kernels.layout import SAMPLE_RATE_HZ

type Samples = NDArray[np.floating]

REACTION_S = 8.0
VOWEL_FORMANTS_HZ = (
    (730, 1090, 2440),
    (530, 1840, 2480),
    (390, 1990, 2550),
    (570, 840, 2410),
    (660, 1720, 2410),
)
FORMANT_WIDTHS_HZ = (110, 140, 220)
NOISE_LOOP_S = 20


def generate_match(duration_s: float, goals_s: Sequence[float], seed: int = 0) -> NDArray[np.float32]:
    """Return 16 kHz mono commentary over crowd noise, with `REACTION_S` of shouts and cheers at each goal."""
    rng, sample_count = np.random.default_rng(seed), int(duration_s * SAMPLE_RATE_HZ)
    commentary = _generate_commentary(rng, sample_count, goals_s)
    samples = commentary + 0.16 * _generate_noise(rng, sample_count, 500, 1.4)
    for goal_s in goals_s:
        reaction = samples[int(goal_s * SAMPLE_RATE_HZ) : int((goal_s + REACTION_S) * SAMPLE_RATE_HZ)]
        envelope = np.interp(
            np.arange(len(reaction)) / SAMPLE_RATE_HZ, (0, 0.5, REACTION_S - 1.5, REACTION_S), (0, 1, 0.9, 0)
        )
        cheering = _generate_noise(rng, int(REACTION_S * SAMPLE_RATE_HZ), 1100, 1.0)
        reaction += 1.1 * envelope * cheering[: len(reaction)]
    return (0.04 * samples).astype(np.float32)


def _generate_commentary(rng: Generator, sample_count: int, goals_s: Sequence[float]) -> Samples:
    samples, offset = np.zeros(sample_count + SAMPLE_RATE_HZ, np.float32), 0
    while offset < sample_count:
        if any(0 <= offset / SAMPLE_RATE_HZ - goal_s < REACTION_S for goal_s in goals_s):
            syllable = _generate_syllable(rng, rng.uniform(0.18, 0.7), rng.uniform(290, 380), is_shouted=True)
            gain, pause_s = 2.2, 0.0
        else:
            syllable = _generate_syllable(
                rng, rng.uniform(0.1, 0.24), rng.uniform(105, 135), is_shouted=False
            )
            gain = rng.uniform(0.5, 1.1)
            pause_s = rng.uniform(0.3, 0.7) if rng.random() < 0.12 else 0.0
        samples[offset : offset + len(syllable)] = gain * syllable
        offset += len(syllable) + int(pause_s * SAMPLE_RATE_HZ)
    return samples[:sample_count]


def _generate_syllable(rng: Generator, duration_s: float, pitch_hz: float, *, is_shouted: bool) -> Samples:
    """Return a 50 ms noise consonant followed by a random vowel of `duration_s`."""
    progress = np.linspace(0, 1, int(duration_s * SAMPLE_RATE_HZ))
    contour_hz = pitch_hz * np.exp(rng.normal(0, 0.1) * (progress - 0.5) + 0.1 * np.sin(np.pi * progress))
    harmonics_hz = pitch_hz * np.arange(1, int(5000 / pitch_hz))
    vowel_index = rng.integers(len(VOWEL_FORMANTS_HZ))
    formants_hz = np.array(VOWEL_FORMANTS_HZ[vowel_index]) * (1.12 if is_shouted else 1)
    formant_distances = (harmonics_hz[:, None] - formants_hz) / FORMANT_WIDTHS_HZ
    resonance = (1 / np.hypot(1, formant_distances) ** 1.5).sum(axis=1)
    # Vocal effort reduces the spectral tilt.
    amplitudes = (resonance + 0.05) * harmonics_hz ** (-0.4 if is_shouted else -1.6)
    cycle = np.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(len(amplitudes)))], 2048)
    vowel = cycle[(np.cumsum(contour_hz) / SAMPLE_RATE_HZ % 1 * len(cycle)).astype(int)] / cycle.std()
    consonant_sample_count = SAMPLE_RATE_HZ // 20
    noise = _generate_noise(rng, consonant_sample_count, rng.uniform(2500, 5000), 0.6)
    consonant = noise * np.hanning(consonant_sample_count) * 0.2
    return np.concatenate([consonant, vowel * np.abs(np.sin(np.pi * progress)) ** 0.5])


def _generate_noise(rng: Generator, sample_count: int, centre_hz: float, width_octaves: float) -> Samples:
    """Return unit-power noise with one spectral peak at `centre_hz`. It repeats every `NOISE_LOOP_S`."""
    loop_size = min(sample_count, NOISE_LOOP_S * SAMPLE_RATE_HZ)
    octaves = np.log2(np.maximum(np.fft.rfftfreq(loop_size, 1 / SAMPLE_RATE_HZ), 1) / centre_hz)
    spectrum = np.fft.rfft(rng.standard_normal(loop_size)) / (1 + (octaves / width_octaves) ** 2) ** 1.5
    noise = np.fft.irfft(spectrum, loop_size)
    return np.resize((noise / noise.std()).astype(np.float32), sample_count)
