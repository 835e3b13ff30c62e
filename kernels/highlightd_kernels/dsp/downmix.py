"""Downmix to mono without cancellation, one channel per call, so that one kernel serves every layout.

A channel cancels in a window if its sum with the preceding channels has under half the energy of the two
apart. A channel that keeps cancelling is replaced by the preceding channels' mix. Negating it instead would
cancel whatever part of it is in phase. The reaction takes `_EVIDENCE_TO_REPLACE` windows.
"""

import math

from numba import float32

from highlightd_kernels.dsp import downmix_layout as slots
from highlightd_kernels.registry import Floats, entry_point, inlined, kernel

MAX_AMPLITUDE = 8.0
_SAMPLING_STRIDE = 7
_EVIDENCE_TO_REPLACE = 12
_HOLD_WINDOWS = 30 * slots.WINDOWS_PER_S
_MIN_ENERGY_RATIO = 0.01


@inlined
def _sanitize_sample(sample: float) -> float:
    finite = sample if abs(sample) < float32(math.inf) else float32(0)
    return min(max(finite, float32(-MAX_AMPLITUDE)), float32(MAX_AMPLITUDE))


@kernel
def _accumulate_energies(channel: Floats, weight: float, mono: Floats, state: Floats) -> None:
    energy, channel_energy = state[slots.ENERGY], state[slots.CHANNEL_ENERGY]
    cross_energy = state[slots.CROSS_ENERGY]
    for index in range(-int(state[slots.PHASE]) % _SAMPLING_STRIDE, len(mono), _SAMPLING_STRIDE):
        sample = _sanitize_sample(weight * channel[index])
        energy += mono[index] * mono[index]
        channel_energy += sample * sample
        cross_energy += mono[index] * sample
    state[slots.ENERGY], state[slots.CHANNEL_ENERGY] = energy, channel_energy
    state[slots.CROSS_ENERGY] = cross_energy


@kernel
def _end_window(state: Floats) -> None:
    """Decide from the finished window whether the next one adds or replaces the channel."""
    energy, channel_energy = state[slots.ENERGY], state[slots.CHANNEL_ENERGY]
    evidence, hold = state[slots.EVIDENCE], max(state[slots.HOLD] - 1, 0)
    if -4 * state[slots.CROSS_ENERGY] > energy + channel_energy:
        evidence = min(evidence + 1, _EVIDENCE_TO_REPLACE)
    else:
        evidence = max(evidence - 2, 0)
    if evidence == _EVIDENCE_TO_REPLACE:
        hold = _HOLD_WINDOWS
    elif energy < _MIN_ENERGY_RATIO * channel_energy:  # the replacement has gone silent
        hold = 0
    state[slots.EVIDENCE], state[slots.HOLD] = evidence, hold
    state[slots.BLEND_START], state[slots.BLEND_END] = state[slots.BLEND_END], hold > 0
    state[slots.PHASE] = state[slots.ENERGY] = state[slots.CHANNEL_ENERGY] = state[slots.CROSS_ENERGY] = 0


@kernel
def _add_weighted(channel: Floats, weight: float, mono: Floats) -> None:
    for index in range(len(mono)):
        mono[index] = _sanitize_sample(mono[index] + weight * channel[index])


@entry_point("void(f4[::1], f4, f4, int64, f4[::1], f4[::1])")
def add_channel(
    channel: Floats, weight: float, replacement_gain: float, window_length: int, state: Floats, mono: Floats
) -> None:
    """Add `weight * channel` to `mono`, replacing non-finite sums with 0 and clipping to MAX_AMPLITUDE.

    The result does not depend on how the samples are divided between calls.

    Args:
        channel: float32 (samples,). Full scale 1; a corrupt file may produce any value.
        weight: Linear gain.
        replacement_gain: While the channel cancels, `replacement_gain * mono` is added in its place.
            0 disables the detection, for the first channel.
        window_length: The number of samples in 1 / WINDOWS_PER_S seconds.
        state: float32 (STATE_SLOTS,). Zeros at first; updated in place.
        mono: float32 (samples,). Updated in place, up to the shorter of the two lengths.
    """
    start, length = 0, min(len(channel), len(mono))
    if not replacement_gain:
        _add_weighted(channel, weight, mono[:length])
        return
    while start < length:
        phase = int(state[slots.PHASE])
        end = min(length, start + max(window_length - phase, 1))
        source, target = channel[start:end], mono[start:end]
        _accumulate_energies(source, weight, target, state)
        blend_start, blend_end = state[slots.BLEND_START], state[slots.BLEND_END]
        if blend_start or blend_end:
            for index in range(len(target)):
                blend = blend_start + (blend_end - blend_start) * (phase + index) / window_length
                addend = (1 - blend) * weight * source[index] + blend * replacement_gain * target[index]
                target[index] = _sanitize_sample(float32(target[index] + addend))
        else:
            _add_weighted(source, weight, target)
        state[slots.PHASE] = phase + end - start
        if state[slots.PHASE] >= window_length:
            _end_window(state)
        start = end
