"""Ball-hit detection: onset candidates, Rui et al.'s directional template, and a neural verifier.

In the private functions, `window` is float32 (WINDOW_FRAMES, COLUMNS) and `peak` is a row index in it.
"""

import math

from numba import float32

from highlightd_kernels import layout
from highlightd_kernels.layout import (
    ATTACK,
    LANES,
    PAST_FRAMES,
    STEP_FRAMES,
    TEMPLATE_FRAMES,
    TEMPLATE_PEAK,
    TEMPLATE_SIZE,
    VERIFIER_UNITS,
)
from highlightd_kernels.registry import Floats, Integers, entry_point, kernel
from highlightd_kernels.simd import load, multiply_add, splat, store

MIN_ATTACK_RISE = 1.1  # 4.8 dB
PEAK_RADIUS_FRAMES = 5
MIN_RELATIVE_LEVEL = -10.0  # -43 dB from the peak, so that silence and a quiet crowd give the same value
MAX_REWARD = 1.0
CONTEXT_BLOCKS = ((-40, -24), (-24, -8), (18, 23))


@kernel
def _compute_column_mean(window: Floats, start: int, end: int, column: int) -> float:
    total = float32(0)
    for t in range(start, end):
        total += window[t, column]
    return total / float32(end - start)


@kernel
def _is_candidate(window: Floats, peak: int) -> bool:
    """Return True if ATTACK has a local maximum at `peak` that rises by at least MIN_ATTACK_RISE."""
    attack = window[peak, ATTACK]
    if attack - _compute_column_mean(window, peak - 5, peak - 1, ATTACK) < MIN_ATTACK_RISE:
        return False
    for offset in range(1, PEAK_RADIUS_FRAMES + 1):
        if window[peak - offset, ATTACK] >= attack or window[peak + offset, ATTACK] > attack:
            return False
    # Reject the onset at the end of a dropout.
    return window[peak - PEAK_RADIUS_FRAMES, layout.ENERGY] > layout.SILENT_ENERGY


@kernel
def _build_patch(window: Floats, peak: int, patch: Floats) -> None:
    """Fill `patch`, float32 (PATCH_SIZE,), with the features of the candidate at `peak`.

    Levels are in ln power relative to the peak or to the frames before it, so they are gain-invariant.
    """
    peak_level, peak_attack = window[peak, layout.E23], window[peak, ATTACK]
    background_level = max(
        _compute_column_mean(window, peak - 12, peak - 2, layout.E23), peak_level + MIN_RELATIVE_LEVEL
    )
    for offset in range(TEMPLATE_FRAMES):
        frame = window[peak - TEMPLATE_PEAK + offset]
        middle, high = (
            max(frame[layout.E23] - peak_level, MIN_RELATIVE_LEVEL),
            max(frame[layout.E4] - peak_level, MIN_RELATIVE_LEVEL),
        )
        rows = (
            middle + peak_level - background_level,
            middle,
            high + peak_level - background_level,
            high,
            max(frame[layout.E1] - peak_level, MIN_RELATIVE_LEVEL),
            max(frame[ATTACK] - peak_attack, MIN_RELATIVE_LEVEL),
            frame[layout.VOICING] * 10.0,
            frame[layout.ENTROPY] * 1.0,
        )
        for row in range(len(rows)):
            patch[row * TEMPLATE_FRAMES + offset] = rows[row]
    index = 8 * TEMPLATE_FRAMES
    for band in range(layout.MEL, layout.MEL + layout.MEL_BANDS, 2):
        level = window[peak, band] + window[peak, band + 1]
        earlier_level = _compute_column_mean(window, peak - 7, peak - 2, band) + _compute_column_mean(
            window, peak - 7, peak - 2, band + 1
        )
        patch[index] = max(level / 2 - peak_level, MIN_RELATIVE_LEVEL)
        patch[index + 1] = min((level - earlier_level) / 2, -MIN_RELATIVE_LEVEL)
        index += 2
    for first, last in CONTEXT_BLOCKS:
        max_attack = MIN_RELATIVE_LEVEL
        for t in range(peak + first, peak + last):
            max_attack = max(max_attack, window[t, ATTACK] - peak_attack)
        patch[index] = max_attack
        patch[index + 1] = _compute_column_mean(window, peak + first, peak + last, layout.VOICING) * 10
        index += 2
    patch[index] = max(peak_attack - peak_level, MIN_RELATIVE_LEVEL)


@entry_point("i8(f4[:,::1], i8[::1], f4[:,::1])")
def find_hit_candidates(window: Floats, peaks: Integers, patches: Floats) -> int:
    """Find the step's sharp onsets, and return their count.

    Args:
        window: float32 (WINDOW_FRAMES, COLUMNS). The step's frame features.
        peaks: int64 (capacity,). Output: each candidate's frame index within the step.
        patches: float32 (capacity, PATCH_SIZE). Output: each candidate's features, with levels in relative ln power.
    """
    count = 0
    for peak in range(PAST_FRAMES, PAST_FRAMES + STEP_FRAMES):
        if count < len(peaks) and _is_candidate(window, peak):
            peaks[count] = peak - PAST_FRAMES
            _build_patch(window, peak, patches[count])
            count += 1
    return count


@entry_point("f8(f4[::1], f4[::1], f4[::1])")
def compute_directional_distance(patch: Floats, template: Floats, precisions: Floats) -> float:
    """Return Rui et al.'s D^2, in which a higher peak or lower surroundings subtract up to MAX_REWARD each.

    Args:
        patch: float32 (at least TEMPLATE_SIZE,). From `find_hit_candidates`.
        template: float32 (TEMPLATE_SIZE,). Means, in relative ln power.
        precisions: float32 (TEMPLATE_SIZE,). Reciprocal variances.
    """
    distance = 0.0
    for index in range(TEMPLATE_SIZE):
        difference = patch[index] - template[index]
        square = difference * difference * precisions[index]
        exceeds_template = difference > 0 if index % TEMPLATE_FRAMES == TEMPLATE_PEAK else difference < 0
        distance += -min(square, MAX_REWARD) if exceeds_template else square
    return distance


@entry_point("f8(f4[::1], f4[::1], f4[::1], f4[:,::1], f4[::1], f4[::1])")
def compute_hit_probability(
    patch: Floats,
    template: Floats,
    precisions: Floats,
    hidden_weights: Floats,
    output_weights: Floats,
    activations: Floats,
) -> float:
    """Return the probability that a candidate is a hit, from its template distance and one ReLU layer.

    The layer is trained with consonants, claps and drums as negative examples.

    Args:
        patch: float32 (PATCH_SIZE,). From `find_hit_candidates`.
        template, precisions: float32 (TEMPLATE_SIZE,). As in `compute_directional_distance`.
        hidden_weights: float32 (PATCH_SIZE + 1, VERIFIER_UNITS). The last row is the bias.
        output_weights: float32 (VERIFIER_UNITS + 2,). Weights of the units and of the distance, then the bias.
        activations: float32 (VERIFIER_UNITS,). Scratch.
    """
    for index in range(0, VERIFIER_UNITS, LANES):
        store(activations, index, load(hidden_weights, len(patch) * VERIFIER_UNITS + index))
    for row in range(len(patch)):
        value = splat(patch[row])
        for index in range(0, VERIFIER_UNITS, LANES):
            store(
                activations,
                index,
                multiply_add(
                    load(hidden_weights, row * VERIFIER_UNITS + index), value, load(activations, index)
                ),
            )
    distance = math.asinh(compute_directional_distance(patch, template, precisions) / TEMPLATE_SIZE)
    logit = output_weights[VERIFIER_UNITS] * distance + output_weights[VERIFIER_UNITS + 1]
    for unit in range(VERIFIER_UNITS):
        logit += max(activations[unit], float32(0)) * output_weights[unit]
    return 1 / (1 + math.exp(-logit))
