"""Gain-invariant features of a segment, for Xiong et al.'s classifier.

The private functions take the arrays of `describe_segment`; `t` is a row of `frames`, and `floor` is in ln power.
"""

import math

from numba import float32

from highlightd_kernels import layout
from highlightd_kernels.classifiers.fixed_point import saturate
from highlightd_kernels.classifiers.gaussian_layout import (
    FEATURE_BITS,
    FEATURE_LIMIT,
    FEATURE_ROWS,
    MPEG7_ROWS,
    NORM,
    OCTAVES,
    SEGMENT_FRAMES,
    SEGMENT_LEAD_FRAMES,
    SUMMARY_ROWS,
)
from highlightd_kernels.layout import MPEG7, MPEG7_BANDS, TONALITY
from highlightd_kernels.registry import Floats, Integers, entry_point, inlined, kernel

DYNAMIC_RANGE = 11.0
"""Bands are floored this far (48 dB) below the segment's level, to mask digital silence and spectral holes."""
SHAPE_SCALE, NORM_SCALE = 32.0, 0.2
FIRST_UPPER_BAND, FIRST_VOICE_BAND = 13, 5
MIN_PITCH_HZ = 50.0


@inlined
def _get_band_level(frames: Floats, t: int, band: int, floor: float) -> float:
    """Return 1 plus the MPEG-7 band's level above `floor`, in ln power."""
    return float32(max(frames[t, MPEG7 + band] - floor, float32(0)) + float32(1))


@kernel
def _compute_texture_features(frames: Floats, t: int, floor: float, rows: Floats) -> None:
    """Write frame `t`'s texture rows: voicing and short-term changes, which the spectral envelope omits."""
    upper_band_count, mean_rise, upper_flux, voice_flux = MPEG7_BANDS - FIRST_UPPER_BAND, 0.0, 0.0, 0.0
    for band in range(FIRST_UPPER_BAND, MPEG7_BANDS):
        mean_rise += _get_band_level(frames, t, band, floor) - _get_band_level(frames, t - 3, band, floor)
    mean_rise /= upper_band_count
    for band in range(FIRST_UPPER_BAND, MPEG7_BANDS):
        upper_flux += abs(
            _get_band_level(frames, t, band, floor) - _get_band_level(frames, t - 3, band, floor) - mean_rise
        )
    for band in range(FIRST_VOICE_BAND, MPEG7_BANDS):
        voice_flux += abs(
            _get_band_level(frames, t, band, floor)
            - _get_band_level(frames, t - SEGMENT_LEAD_FRAMES, band, floor)
        )
    pitch_ratio = max(frames[t, layout.PITCH_HZ], MIN_PITCH_HZ) / max(
        frames[t - 2, layout.PITCH_HZ], MIN_PITCH_HZ
    )
    attack_floor = floor - 6
    tonality = (frames[t, TONALITY] + frames[t, TONALITY + 1] + frames[t, TONALITY + 2]) / 3
    attack = max(frames[t, layout.ATTACK], attack_floor) - max(frames[t - 1, layout.ATTACK], attack_floor)
    textures, column = rows[MPEG7_ROWS:], t - SEGMENT_LEAD_FRAMES
    textures[0, column] = 4 * max(frames[t, layout.VOICING], 0.0)
    textures[1, column] = 4 * max(frames[t, layout.STEADINESS], -1.0)
    textures[2, column] = 4 * max(tonality, -1.0)
    textures[3, column] = max(frames[t, layout.ENTROPY], 0.0)
    textures[4, column] = attack
    textures[5, column] = mean_rise
    textures[6, column] = 2 * math.log(upper_flux / upper_band_count + 0.05)
    textures[7, column] = 2 * math.log(voice_flux / (MPEG7_BANDS - FIRST_VOICE_BAND) + 0.05)
    textures[8, column] = 0.5 * math.log(abs(math.log(pitch_ratio)) + 0.01)


@inlined
def _compute_log_mean_change(values: Floats, lag: int) -> float:
    """Return the logarithm of the mean absolute change over `lag` frames; `values` is one row of `rows`."""
    total = 0.0
    for t in range(SEGMENT_FRAMES - lag):
        total += abs(values[t + lag] - values[t])
    return math.log(total / (SEGMENT_FRAMES - lag) + 0.05)


@kernel
def _compute_summary(rows: Floats, summary: Floats) -> None:
    """Write six statistics per row.

    They are the mean, log standard deviation, skewness, mean over the low-level frames, and log mean change over
    20 ms and over 160 ms.
    """
    for row in range(SUMMARY_ROWS):
        values, statistics, mean = rows[NORM + row], summary[6 * row :], 0.0
        for value in values:
            mean += value / SEGMENT_FRAMES
        statistics[0] = mean
        squares = cubes = weighted_sum = weight_sum = 0.0
        for t in range(SEGMENT_FRAMES):
            deviation, low_level_weight = values[t] - mean, max(summary[0] - rows[NORM, t], 0.0) + 0.01
            squares += deviation * deviation
            cubes += deviation * deviation * deviation
            weighted_sum += low_level_weight * values[t]
            weight_sum += low_level_weight
        spread = math.sqrt(squares / SEGMENT_FRAMES) + 0.1
        statistics[1] = math.log(spread)
        statistics[2] = max(-3.0, min(cubes / (SEGMENT_FRAMES * spread * spread * spread), 3.0))
        statistics[3] = weighted_sum / weight_sum
        statistics[4] = _compute_log_mean_change(values, 2)
        statistics[5] = _compute_log_mean_change(values, 16)


@entry_point("void(f4[:,::1], f4[:,::1], i2[:,::1], f4[::1])")
def describe_segment(frames: Floats, rows: Floats, features: Integers, summary: Floats) -> None:
    """Compute a segment's frame features and summary statistics.

    Args:
        frames: float32 (SEGMENT_LEAD_FRAMES + SEGMENT_FRAMES, COLUMNS). Front-end features.
        rows: float32 (FEATURE_ROWS + OCTAVES, SEGMENT_FRAMES). Scratch.
        features: int16 (FEATURE_ROWS, SEGMENT_FRAMES). Output, dimensionless, with FEATURE_BITS fractional bits.
        summary: float32 (SUMMARY_SIZE,). Output: six statistics for each of the SUMMARY_ROWS rows from NORM.
    """
    power = 0.0
    for t in range(SEGMENT_LEAD_FRAMES, len(frames)):
        power += math.exp(frames[t, layout.ENERGY])
    floor = float32(math.log(power / SEGMENT_FRAMES) - DYNAMIC_RANGE)
    for column in range(SEGMENT_FRAMES):
        t, squares = SEGMENT_LEAD_FRAMES + column, 0.0
        for band in range(MPEG7_BANDS):
            rows[band, column] = _get_band_level(frames, t, band, floor)
            squares += rows[band, column] * rows[band, column]
        for octave in range(OCTAVES):
            first = 1 + 4 * octave
            total = (
                rows[first, column]
                + rows[first + 1, column]
                + rows[first + 2, column]
                + rows[first + 3, column]
            )
            rows[FEATURE_ROWS + octave, column] = total / 4
        norm = math.sqrt(squares)
        for band in range(MPEG7_BANDS):
            rows[band, column] *= float32(SHAPE_SCALE / norm)
        rows[NORM, column] = NORM_SCALE * norm
        _compute_texture_features(frames, t, floor, rows)
    _compute_summary(rows, summary)
    for row in range(FEATURE_ROWS):
        for column in range(SEGMENT_FRAMES):
            features[row, column] = saturate(int(rows[row, column] * (1 << FEATURE_BITS)), FEATURE_LIMIT)
