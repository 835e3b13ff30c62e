"""Diagonal Gaussian mixtures of voiced frames, scored in fixed point and fitted online.

Unless a function states otherwise:
    frames: int16 (frames, VOICE_FEATURES), with FEATURE_BITS fractional bits.
    mixture: int32 (components, MIXTURE_COLUMNS). Means (FEATURE_BITS fractional bits), reciprocal standard
        deviations (WHITENER_BITS), and the logarithm of the weight times the normaliser (NAT_BITS).
    Log-likelihoods are in nats with NAT_BITS fractional bits.
"""

import math

import numpy as np
from numba import int32, uint64

from highlightd_kernels import layout
from highlightd_kernels.classifiers.fixed_point import saturate
from highlightd_kernels.classifiers.gaussian_layout import (
    DEVIATION_LIMIT,
    FEATURE_BITS,
    FEATURE_LIMIT,
    LOG_ZERO,
    NAT,
    NAT_BITS,
    VOICE_FEATURES,
    WHITENER_BITS,
)
from highlightd_kernels.dsp.statistics import MIN_VOICING
from highlightd_kernels.registry import Floats, Integers, entry_point, inlined, kernel

CEPSTRA = 12
VARIANCE_FLOOR = 0.1
MIN_COMPONENT_FRAMES = 8
CONSTANT = 2 * VOICE_FEATURES
# ln(1 + exp(-x)), until it rounds to zero.
_SOFTPLUS = np.round(NAT * np.log1p(np.exp(-np.arange(7 * NAT) / NAT))).astype(np.int16)


@inlined
def _to_fixed_point(value: float) -> int:
    return int(saturate(int(value * (1 << FEATURE_BITS)), FEATURE_LIMIT))


@entry_point("i8(f4[:,::1], i2[:,::1], i8[::1])")
def extract_voiced_frames(frames: Floats, voiced: Integers, bounds: Integers) -> int:
    """Write the gain-invariant features of each voiced frame, and return the number of voiced frames.

    Args:
        frames: float32 (frames, COLUMNS). Front-end features.
        voiced: int16 (frames, VOICE_FEATURES). Output, with FEATURE_BITS fractional bits.
        bounds: int64 (2,). Output: the indices of the first and last voiced frame, or of all frames if none is.
    """
    count, bounds[0], bounds[1] = 0, 0, len(frames) - 1
    for t in range(len(frames)):
        frame = frames[t]
        if frame[layout.VOICING] < MIN_VOICING or frame[layout.ENERGY] <= layout.SILENT_ENERGY:
            continue
        for column in range(CEPSTRA):
            voiced[count, column] = _to_fixed_point(0.5 * frame[layout.MFCC + 1 + column])
        voiced[count, CEPSTRA] = _to_fixed_point(4 * math.log(frame[layout.PITCH_HZ] / 160))
        voiced[count, CEPSTRA + 1] = _to_fixed_point(8 * frame[layout.VOICING])
        voiced[count, CEPSTRA + 2] = _to_fixed_point(frame[layout.MEL + 1] - frame[layout.ENERGY])
        voiced[count, CEPSTRA + 3] = _to_fixed_point(0.5 * (frame[layout.E4] - frame[layout.E23]))
        bounds[0], bounds[1] = bounds[0] if count else t, t
        count += 1
    return count


@entry_point("i8(i2[:,::1], f8, i2[:,::1], f4[::1], i8)")
def append_frames_to_ring(
    frames: Integers, tag: float, ring: Integers, tags: Floats, written_count: int
) -> int:
    """Append every second frame, since adjacent frames overlap, and return the new `written_count`.

    Args:
        frames: int16 (frames, VOICE_FEATURES).
        ring: int16 (capacity, VOICE_FEATURES). Ring buffer, updated in place.
        tags: float32 (capacity,). Receives `tag` for each appended frame.
        written_count: The total number of frames appended so far.
    """
    for t in range(0, len(frames), 2):
        slot = written_count % len(ring)
        for column in range(VOICE_FEATURES):
            ring[slot, column] = frames[t, column]
        tags[slot] = tag
        written_count += 1
    return written_count


@inlined
def _compute_log_density(frames: Integers, t: int, mixture: Integers, component: int) -> int:
    """Return the weighted log-density of frame `t` under one component."""
    squares = int32(0)
    for column in range(VOICE_FEATURES):
        difference = frames[uint64(t), column] - mixture[uint64(component), column]
        scaled = int32(difference * mixture[uint64(component), VOICE_FEATURES + column])
        whitened = int32(saturate(scaled >> (FEATURE_BITS + WHITENER_BITS - NAT_BITS), DEVIATION_LIMIT))
        squares = int32(squares + whitened * whitened)
    return int(mixture[component, CONSTANT] - (squares >> (NAT_BITS + 1)))


@inlined
def _compute_log_likelihood(frames: Integers, t: int, mixture: Integers) -> int:
    """Return the log-likelihood of frame `t`: the log-sum-exp over the components."""
    total = 2 * LOG_ZERO
    for component in range(len(mixture)):
        density = _compute_log_density(frames, t, mixture, component)
        total = max(total, density) + _SOFTPLUS[uint64(min(abs(total - density), len(_SOFTPLUS) - 1))]
    return total


@entry_point("void(i2[:,::1], i4[:,::1], i4[::1])")
def compute_gmm_log_likelihoods(frames: Integers, mixture: Integers, scores: Integers) -> None:
    """Compute the log-likelihood of each frame under `mixture`.

    Args:
        frames: int16 (frames, VOICE_FEATURES).
        mixture: int32 (components, MIXTURE_COLUMNS).
        scores: int32 (frames,). Output, in units of 1 / NAT nats.
    """
    for t in range(len(frames)):
        scores[t] = _compute_log_likelihood(frames, t, mixture)


@entry_point("i8(i2[:,::1], i4[:,::1], i4[:,::1], i8)")
def sum_gmm_log_ratios(frames: Integers, mixture: Integers, alternative: Integers, limit: int) -> int:
    """Return the sum of the frames' log-likelihood ratios of `mixture` to `alternative`, in 1 / NAT nats.

    Args:
        frames: int16 (frames, VOICE_FEATURES).
        mixture, alternative: int32 (components, MIXTURE_COLUMNS). The component counts may differ.
        limit: Each frame's ratio is clamped to [-limit, limit], in 1 / NAT nats.
    """
    total = 0
    for t in range(len(frames)):
        total += saturate(
            _compute_log_likelihood(frames, t, mixture) - _compute_log_likelihood(frames, t, alternative),
            limit,
        )
    return total


@kernel
def _update_components(moments: Integers, frame_count: int, mixture: Integers) -> None:
    """Run the M step. Components with fewer than MIN_COMPONENT_FRAMES frames get zero weight.

    Args:
        moments: int64, shaped like `mixture`. Feature sums, sums of squares, and the frame count.
    """
    for component in range(len(mixture)):
        count = moments[component, CONSTANT]
        if count < MIN_COMPONENT_FRAMES:
            mixture[component, CONSTANT] = LOG_ZERO
            continue
        constant = math.log(count / frame_count) - VOICE_FEATURES * math.log(2 * math.pi) / 2
        for column in range(VOICE_FEATURES):
            mean = moments[component, column] / count
            variance = (moments[component, VOICE_FEATURES + column] / count - mean * mean) / (
                1 << 2 * FEATURE_BITS
            )
            scale = int((1 << WHITENER_BITS) / math.sqrt(variance + VARIANCE_FLOOR))
            mixture[component, column], mixture[component, VOICE_FEATURES + column] = int(mean), scale
            constant += math.log(scale / (1 << WHITENER_BITS))
        mixture[component, CONSTANT] = int(constant * NAT)


@entry_point("void(i2[:,::1], i8, i4[:,::1], i8[:,::1])")
def fit_gmm(frames: Integers, iteration_count: int, mixture: Integers, moments: Integers) -> None:
    """Fit `mixture` by hard-assignment EM, initialised from equal consecutive runs of frames.

    Args:
        frames: int16 (frames, VOICE_FEATURES). At least MIN_COMPONENT_FRAMES per component.
        mixture: int32 (components, MIXTURE_COLUMNS). Output.
        moments: int64, shaped like `mixture`. Scratch.
    """
    for iteration in range(iteration_count + 1):
        moments[:] = 0
        for t in range(len(frames)):
            best_component, best_density = t * len(mixture) // len(frames), 2 * LOG_ZERO
            for component in range(len(mixture) if iteration else 0):
                density = _compute_log_density(frames, t, mixture, component)
                best_component, best_density = (
                    component if density > best_density else best_component,
                    max(best_density, density),
                )
            component_moments = moments[best_component]
            for column in range(VOICE_FEATURES):
                value = frames[t, column]
                component_moments[column] += value
                component_moments[VOICE_FEATURES + column] += value * value
            component_moments[CONSTANT] += 1
        _update_components(moments, len(frames), mixture)
