"""The sound classifier's int8 input. Levels are relative to the step's level, so it is gain-invariant."""

import math

from numba import float32, int8

from highlightd_kernels import layout
from highlightd_kernels.layout import MEL_BANDS, NETWORK_CHANNELS, NETWORK_FRAMES, PAST_FRAMES, STEP_FRAMES
from highlightd_kernels.registry import Floats, Integers, entry_point, inlined

PITCH_CHANNELS = 8
FIRST_SCALAR_CHANNEL = MEL_BANDS + PITCH_CHANNELS
MIN_RELATIVE_LEVEL = -12.5  # -54 dB: lower levels reflect only codec noise and the codec's low-pass filter
PITCH_LOG_RANGE = math.log(layout.PITCH_HIGH_HZ / layout.PITCH_LOW_HZ)


@inlined
def _quantize(value: float) -> int:
    """Round `value * NETWORK_STEPS_PER_UNIT` to an int8 in [-127, 127]."""
    scaled = float32(value) * float32(layout.NETWORK_STEPS_PER_UNIT) + float32(128.5)
    return int8(int(min(max(scaled, float32(1)), float32(255))) - 128)


@inlined
def _quantize_relative_level(energy: float, level: float) -> int:
    """Quantize `energy - level` (both ln power), after flooring, centring and scaling it."""
    return _quantize((max(energy - level, float32(MIN_RELATIVE_LEVEL)) + float32(5)) * float32(0.4))


@entry_point("f8(f4[:,::1], f8, i1[:,::1])")
def build_network_input(window: Floats, previous_level: float, channels: Integers) -> float:
    """Fill `channels`, and return the step's level (ln power), which is the next call's `previous_level`.

    Args:
        window: float32 (WINDOW_FRAMES, COLUMNS). The step's frame features.
        channels: int8 (NETWORK_FRAMES, NETWORK_CHANNELS). Output, in units of 1 / NETWORK_STEPS_PER_UNIT: mel
            bands, pitch channels, voicing, steadiness, entropy, attack, tonality and the change in level.
    """
    frames = window[PAST_FRAMES + STEP_FRAMES - NETWORK_FRAMES : PAST_FRAMES + STEP_FRAMES]
    power = 0.0
    for t in range(NETWORK_FRAMES):
        power += math.exp(frames[t, layout.E23]) + 0.3 * math.exp(frames[t, layout.E1])
    level = float32(math.log(power / NETWORK_FRAMES))
    rise = level - previous_level if min(level, previous_level) > layout.SILENT_ENERGY else 0.0
    for t in range(NETWORK_FRAMES):
        frame, row = frames[t], channels[t]
        for band in range(MEL_BANDS):
            row[band] = _quantize_relative_level(frame[layout.MEL + band], level)
        # The voicing is interpolated between the two channels nearest to the pitch.
        pitch_position = (
            math.log(frame[layout.PITCH_HZ] / float32(layout.PITCH_LOW_HZ))
            / PITCH_LOG_RANGE
            * (PITCH_CHANNELS - 1)
        )
        strength = float32(6) * max(frame[layout.VOICING] - float32(0.2), float32(0))
        for channel in range(PITCH_CHANNELS):
            row[MEL_BANDS + channel] = _quantize(strength * max(1 - abs(pitch_position - channel), 0.0))
        row[FIRST_SCALAR_CHANNEL] = _quantize(5 * frame[layout.VOICING] - 1.5)
        row[FIRST_SCALAR_CHANNEL + 1] = _quantize(4 * frame[layout.STEADINESS])
        row[FIRST_SCALAR_CHANNEL + 2] = _quantize(frame[layout.ENTROPY] - 3)
        row[FIRST_SCALAR_CHANNEL + 3] = _quantize_relative_level(frame[layout.ATTACK], level)
        for band in range(layout.TONALITY_BANDS):
            row[FIRST_SCALAR_CHANNEL + 4 + band] = _quantize(5 * frame[layout.TONALITY + band] - 1)
        row[NETWORK_CHANNELS - 1] = _quantize(rise)
    return level


@entry_point("void(f4[::1], i1[:,:,:,::1])")
def quantize_contrasts(contrasts: Floats, quantized: Integers) -> None:
    """Convert contrasts to the network's input format, truncating towards zero.

    Args:
        contrasts: float32 (contrasts,). Dimensionless, -2.5 to 2.5.
        quantized: int8 (1, 1, 1, contrasts). Output, in units of 1 / NETWORK_STEPS_PER_UNIT.
    """
    for index in range(min(len(contrasts), quantized.shape[3])):
        quantized[0, 0, 0, index] = int8(contrasts[index] * float32(layout.NETWORK_STEPS_PER_UNIT))
