"""Statistics of the frame features over one step."""

import math

from numba import float32

from highlightd_kernels import layout
from highlightd_kernels.layout import COLUMNS, LANES, PAST_FRAMES, STEP_FRAMES
from highlightd_kernels.registry import Floats, entry_point, kernel
from highlightd_kernels.simd import load, select_if_greater, splat, sum_lanes

MIN_VOICING = 0.3
FULL_VOICING = 0.5


@kernel
def _compute_broad_band_levels(frames: Floats, statistics: Floats) -> None:
    """Compute the floor and the mean of each broad band, averaged over its mel bands.

    A mel band's floor is its minimum over 30 ms windows. It estimates the crowd level, because a voice has gaps in
    time and frequency and crowd noise does not.

    Args:
        frames: float32 (STEP_FRAMES, COLUMNS).
        statistics: float32 (STATISTICS,). Output: BAND_FLOORS and BAND_MEANS, in ln power.
    """
    for band in range(layout.BROAD_BANDS):
        first = layout.MEL + band * LANES
        minimum, total = splat(1e9), splat(0.0)
        for t in range(STEP_FRAMES - 2):
            offset = t * COLUMNS + first
            three_frame_sum = (
                load(frames, offset) + load(frames, offset + COLUMNS) + load(frames, offset + 2 * COLUMNS)
            )
            minimum = select_if_greater(minimum, three_frame_sum, three_frame_sum, minimum)
            total = total + three_frame_sum
        statistics[layout.BAND_FLOORS + band] = sum_lanes(minimum) / (3 * LANES)
        statistics[layout.BAND_MEANS + band] = sum_lanes(total) / (3 * LANES * (STEP_FRAMES - 2))


@entry_point("void(f4[:,::1], f4[::1])")
def compute_step_statistics(window: Floats, statistics: Floats) -> None:
    """Compute a step's statistics. Frames of missing audio are excluded, except from the broad bands.

    Args:
        window: float32 (WINDOW_FRAMES, COLUMNS). The step's frame features.
        statistics: float32 (STATISTICS,). Output, indexed by the constants in `layout`. Levels are in ln power and
            pitches in octaves above 100 Hz. All are 0 if no frame is audible.
    """
    frames = window[PAST_FRAMES : PAST_FRAMES + STEP_FRAMES]
    audible_count = 0
    for t in range(STEP_FRAMES):
        audible_count += frames[t, layout.ENERGY] > layout.SILENT_ENERGY
    statistics[:] = 0
    statistics[layout.AUDIBLE_SHARE] = audible_count / STEP_FRAMES
    if not audible_count:
        return
    voiced_weight = pitch_sum = pitch_squares = power = low_power = delta_norm_sum = entropy_sum = (
        lowest_band_sum
    ) = 0.0
    pitch_max, level_max, level_min = -1e9, -1e9, 1e9
    for frame in frames:
        if frame[layout.ENERGY] <= layout.SILENT_ENERGY:
            continue
        power += math.exp(frame[layout.E23])
        low_power += math.exp(frame[layout.E1])
        level_max, level_min = max(level_max, frame[layout.E23]), min(level_min, frame[layout.E23])
        entropy_sum += frame[layout.ENTROPY]
        lowest_band_sum += frame[layout.MEL]
        squares = float32(0)
        for column in range(layout.DELTA, layout.DELTA + layout.MFCC_COUNT):
            squares += frame[column] * frame[column]
        delta_norm_sum += math.sqrt(squares)
        weight = min((frame[layout.VOICING] - MIN_VOICING) / (FULL_VOICING - MIN_VOICING), 1.0)
        if weight > 0:
            pitch = math.log2(frame[layout.PITCH_HZ] / float32(100))
            voiced_weight += weight
            pitch_sum += weight * pitch
            pitch_squares += weight * pitch * pitch
            pitch_max = max(pitch_max, pitch)
    if voiced_weight > 0:
        mean = pitch_sum / voiced_weight
        # The range is +/- 2 standard deviations, because single octave errors would dominate max - min.
        spread = 2 * math.sqrt(max(pitch_squares / voiced_weight - mean * mean, 0.0))
        statistics[layout.PITCH_MEAN] = mean
        statistics[layout.PITCH_MAX] = min(pitch_max, mean + spread)
        statistics[layout.PITCH_RANGE] = 2 * spread
    statistics[layout.VOICED_SHARE] = voiced_weight / STEP_FRAMES
    statistics[layout.LEVEL_MAX] = level_max
    statistics[layout.LEVEL_MEAN] = math.log(power / audible_count)
    statistics[layout.LEVEL_RANGE] = level_max - level_min
    statistics[layout.MFCC_MOTION] = delta_norm_sum / audible_count
    statistics[layout.ENTROPY_MEAN] = entropy_sum / audible_count
    statistics[layout.BRIGHTNESS] = math.log(power / low_power)
    statistics[layout.OVER_RUMBLE] = statistics[layout.LEVEL_MEAN] - lowest_band_sum / audible_count
    _compute_broad_band_levels(frames, statistics)
