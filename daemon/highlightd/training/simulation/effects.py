"""Audio effects that model a venue, a mixing console and a broadcast chain. A hop is 10 ms."""

import io

import av
import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from highlightd.detect.numeric import FloatArray
from highlightd_kernels.layout import FRAMES_PER_S, HOP_SAMPLES, SAMPLE_RATE_HZ

CODECS: tuple[tuple[str, str, int, dict[str, str]], ...] = (
    ("mp2", "mp2", 32_000, {}),
    ("aac", "adts", 24_000, {"aac_coder": "fast"}),
)
"""Codec name, container format, bit rate in bit/s and encoder options."""


def db_to_gain(level_db: float) -> np.float32:
    """Convert decibels to an amplitude factor."""
    return np.float32(10 ** (level_db / 20))


def compute_hop_power(samples: FloatArray) -> FloatArray:
    """Return the mean power of each complete hop."""
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    return np.einsum("ij,ij->i", hops, hops) / HOP_SAMPLES + np.float32(1e-14)


def apply_hop_gains(samples: FloatArray, gains: np.ndarray) -> FloatArray:
    """Apply one gain per hop, interpolating linearly between consecutive gains."""
    end_gains = gains.astype(np.float32)[:, None]
    start_gains = np.concatenate([end_gains[:1], end_gains[:-1]])
    ramp = np.linspace(0, 1, HOP_SAMPLES, dtype=np.float32)
    return samples * (start_gains + (end_gains - start_gains) * ramp).ravel()


def normalize_level(samples: FloatArray) -> FloatArray:
    """Scale `samples` so that the louder half of the hops has unit mean power, which ignores pauses."""
    power = np.sort(compute_hop_power(samples))
    return samples / np.sqrt(power[len(power) // 2 :].mean())


def normalize_peak_power(samples: FloatArray) -> FloatArray:
    """Scale `samples` so that the loudest hop has unit power."""
    return samples / np.sqrt(compute_hop_power(samples).max())


def apply_fades(samples: FloatArray, fade_in_s: float, fade_out_s: float) -> FloatArray:
    """Return a copy with a linear fade at each end."""
    faded = samples.copy()
    fade_in_samples, fade_out_samples = (
        min(len(samples), max(1, int(duration_s * SAMPLE_RATE_HZ))) for duration_s in (fade_in_s, fade_out_s)
    )
    faded[:fade_in_samples] *= np.linspace(0, 1, fade_in_samples, dtype=np.float32)
    faded[-fade_out_samples:] *= np.linspace(1, 0, fade_out_samples, dtype=np.float32)
    return faded


def change_speed(samples: FloatArray, speed: float) -> FloatArray:
    """Resample, multiplying tempo and pitch by `speed`."""
    return np.asarray(soxr.resample(samples, round(SAMPLE_RATE_HZ * speed, -2), SAMPLE_RATE_HZ, quality="LQ"))


def _apply_biquads(samples: FloatArray, sections: np.ndarray) -> FloatArray:
    # The offset stops the filter state from decaying to subnormal floats, which are slow, during silence.
    return np.asarray(signal.sosfilt(sections.astype(np.float32), samples + np.float32(1e-12)))


def apply_random_equalizer(samples: FloatArray, rng: Generator, max_gain_db: float) -> FloatArray:
    """Apply two random peaking filters (Bristow-Johnson's Audio EQ Cookbook), each within ±`max_gain_db`."""
    sections = []
    for low_hz, high_hz in ((100, 1000), (1000, 7000)):
        omega = 2 * np.pi * np.exp(rng.uniform(np.log(low_hz), np.log(high_hz))) / SAMPLE_RATE_HZ
        amplitude = 10 ** (rng.uniform(-max_gain_db, max_gain_db) / 40)
        alpha = np.sin(omega) / (2 * rng.uniform(0.3, 1.2))
        numerator = [1 + alpha * amplitude, -2 * np.cos(omega), 1 - alpha * amplitude]
        denominator = [1 + alpha / amplitude, -2 * np.cos(omega), 1 - alpha / amplitude]
        sections.append(np.array(numerator + denominator) / denominator[0])
    return _apply_biquads(samples, np.array(sections))


def apply_band_pass(samples: FloatArray, low_hz: float, high_hz: float, order: int = 2) -> FloatArray:
    """Apply a Butterworth band-pass filter."""
    sections = signal.butter(order, [low_hz, high_hz], "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    return _apply_biquads(samples, sections)


def apply_reverb(samples: FloatArray, rng: Generator, decay_s: float, wet_db: float) -> FloatArray:
    """Convolve with noise that decays by 60 dB in `decay_s`. The result is `decay_s` longer."""
    length = int(decay_s * SAMPLE_RATE_HZ)
    envelope = np.exp(-6.9 * np.arange(length, dtype=np.float32) / length)
    impulse_response = rng.standard_normal(length, np.float32) * envelope
    impulse_response *= db_to_gain(wet_db) / np.linalg.norm(impulse_response)
    impulse_response[0] = 1
    return np.asarray(signal.oaconvolve(samples, impulse_response), np.float32)


def smooth_hop_values(values: np.ndarray, time_constant_s: float) -> np.ndarray:
    """Apply a one-pole low-pass filter to one value per hop, initialised with the mean of the first second."""
    pole = np.exp(-1 / (time_constant_s * FRAMES_PER_S))
    initial_state = [pole * values[:FRAMES_PER_S].mean()]
    return np.asarray(signal.lfilter([1 - pole], [1, -pole], values, zi=initial_state)[0])


def apply_gain_control(
    samples: FloatArray, strength: float, release_s: float, max_gain_db: float
) -> FloatArray:
    """Apply automatic gain control with fast attack and slow release. `strength` 1 gives a constant level."""
    power = compute_hop_power(samples).astype(np.float64)
    level = np.maximum(smooth_hop_values(power, release_s), 0.4 * smooth_hop_values(power, 0.04))
    return apply_hop_gains(samples, np.minimum(level ** (-strength / 2), db_to_gain(max_gain_db)))


def apply_random_codec(samples: FloatArray, rng: Generator) -> FloatArray:
    """Encode and decode with one of CODECS, preserving length and time alignment."""
    codec, container_format, bit_rate, options = CODECS[rng.integers(len(CODECS))]
    encoded = io.BytesIO()
    with av.open(encoded, "w", format=container_format) as container:
        stream = container.add_stream(codec, rate=SAMPLE_RATE_HZ, layout="mono", options=options)
        assert isinstance(stream, av.AudioStream)
        stream.cctx.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = SAMPLE_RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])
    encoded.seek(0)
    with av.open(encoded, "r") as container:
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    decoded = normalize_level(decoded.astype(np.float32)) * np.sqrt(compute_hop_power(samples).mean())
    # Each codec has its own delay. Measure it by cross-correlation and remove it, so that labels stay aligned.
    probe_samples = 4 * SAMPLE_RATE_HZ
    correlation = signal.correlate(decoded[: probe_samples + 4096], samples[:probe_samples], "valid")
    delay_samples = int(correlation.argmax())
    return np.pad(decoded[delay_samples:], (0, SAMPLE_RATE_HZ))[: len(samples)]
