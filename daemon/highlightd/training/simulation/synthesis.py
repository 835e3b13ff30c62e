"""Synthesise sounds that the corpus has too few of: crowds, ball impacts and sustained shouts.

A network trained on the recorded crowds alone memorises each of them.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from highlightd.detect.front_end import compute_clip_frames
from highlightd.detect.numeric import FloatArray
from highlightd.training.simulation import effects
from highlightd_kernels import layout
from highlightd_kernels.layout import HOP_SAMPLES, SAMPLE_RATE_HZ

CROWD_SAMPLES = 8 * SAMPLE_RATE_HZ
IMPACT_LEAD_SAMPLES = 80
"""The number of samples that precede an impact's onset."""


def _apply_stadium_reverb(samples: FloatArray, rng: Generator) -> FloatArray:
    reverberant = effects.apply_reverb(samples, rng, rng.uniform(0.4, 2.0), rng.uniform(-3, 15))
    return effects.normalize_level(reverberant[SAMPLE_RATE_HZ // 2 : CROWD_SAMPLES])


def synthesize_crowd(rng: Generator, draw_voice: Callable[[], FloatArray]) -> FloatArray:
    """Sum many voices at random offsets and levels. Calm speech gives ambience; shouts give cheering."""
    crowd = np.zeros(CROWD_SAMPLES, np.float32)
    for _ in range(rng.integers(15, 50)):
        voice = np.resize(draw_voice(), CROWD_SAMPLES)
        for _ in range(rng.integers(1, 4)):
            crowd += np.roll(voice, rng.integers(CROWD_SAMPLES)) * effects.db_to_gain(rng.normal(0, 4))
    filtered = effects.apply_band_pass(crowd, rng.uniform(80, 400), rng.uniform(1500, 7000), 1)
    return _apply_stadium_reverb(filtered, rng)


def synthesize_applause(rng: Generator) -> FloatArray:
    """Sum ten random impulse trains, each convolved with its own band-limited noise burst."""
    crowd = np.zeros(CROWD_SAMPLES, np.float32)
    claps_per_train = int(np.exp(rng.uniform(np.log(6), np.log(900))))
    for _ in range(10):
        length = int(rng.uniform(0.008, 0.03) * SAMPLE_RATE_HZ)
        burst = rng.standard_normal(length, np.float32) * np.exp(-np.linspace(0, 6, length, dtype=np.float32))
        resonance_hz = rng.uniform(700, 2600)
        impulses = np.zeros(CROWD_SAMPLES, np.float32)
        impulses[rng.integers(CROWD_SAMPLES, size=claps_per_train)] = rng.lognormal(0, 0.6, claps_per_train)
        clap = effects.apply_band_pass(burst, resonance_hz / 1.5, resonance_hz * 1.8, 1)
        crowd += signal.oaconvolve(impulses, clap)[:CROWD_SAMPLES]
    return _apply_stadium_reverb(crowd, rng)


def synthesize_impact(rng: Generator) -> FloatArray:
    """Sum a noise burst and three resonant modes: a ball impact at closer range than any in the corpus."""
    times_s = np.arange(SAMPLE_RATE_HZ // 5) / SAMPLE_RATE_HZ
    noise = rng.standard_normal(len(times_s), np.float32)
    burst = effects.apply_band_pass(noise, rng.uniform(50, 1500), rng.uniform(2500, 7900), 1)
    modes = np.sin(2 * np.pi * rng.uniform(500, 5000, (3, 1)) * times_s).sum(axis=0)
    modes *= max(rng.uniform(-1, 1), 0)
    decay_s = np.exp(rng.uniform(np.log(0.002), np.log(0.04)))
    return np.pad((burst + modes) * np.exp(-times_s / decay_s), (IMPACT_LEAD_SAMPLES, 0)).astype(np.float32)


def synthesize_sustained_shout(rng: Generator, speech: FloatArray, duration_s: float) -> FloatArray:
    """Sustain a vowel of `speech` as in a goal call: its spectral envelope on a high, falling, jittered pitch."""
    frames = compute_clip_frames(speech)
    vowel_index = int((frames[:, layout.ENERGY] + 8 * frames[:, layout.VOICING]).argmax())
    excerpt = np.pad(speech, 256)[vowel_index * HOP_SAMPLES :][:512]
    spectrum = np.abs(np.fft.rfft(excerpt * np.hanning(len(excerpt)), 512))
    harmonic_spacing_bins = int(frames[vowel_index, layout.PITCH_HZ] * 512 / SAMPLE_RATE_HZ) + 1
    envelope = ndimage.maximum_filter1d(spectrum, harmonic_spacing_bins)

    pitch_hz, hop_count = rng.uniform(270, 520), int(duration_s * layout.FRAMES_PER_S)
    harmonics = np.arange(1, int(7000 / pitch_hz))
    amplitudes = np.interp(harmonics * pitch_hz, np.fft.rfftfreq(512, 1 / SAMPLE_RATE_HZ), envelope)
    amplitudes *= np.exp(rng.normal(0, 0.6, len(harmonics))) * harmonics ** rng.uniform(-1.2, 0.2)
    wavetable = np.fft.irfft(np.r_[0, amplitudes * np.exp(2j * np.pi * rng.random(len(amplitudes)))], 4096)

    jitter = rng.uniform(0.005, 0.06)
    progress = np.linspace(0, 1, hop_count)
    log_pitch_offset = -rng.uniform(0, 0.12) * progress - rng.uniform(0, 0.35) * progress**10
    slow_jitter = effects.smooth_hop_values(rng.normal(0, jitter, hop_count), 0.15)
    log_pitch_offset += slow_jitter + rng.normal(0, jitter / 12, hop_count)
    phase = np.cumsum(np.repeat(pitch_hz * np.exp(log_pitch_offset), HOP_SAMPLES)) / SAMPLE_RATE_HZ

    shout = wavetable[(phase % 1 * len(wavetable)).astype(int)].astype(np.float32)
    shout = effects.apply_hop_gains(
        shout, np.exp(effects.smooth_hop_values(rng.normal(0, 0.8, hop_count), 0.2))
    )
    if rng.random() < 0.4:
        shout = effects.apply_reverb(shout, rng, rng.uniform(0.2, 1), rng.uniform(-15, -3))[: len(shout)]
    return effects.apply_fades(effects.normalize_level(shout), 0.08, 0.3)
