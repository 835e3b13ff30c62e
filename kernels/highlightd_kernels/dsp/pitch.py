"""Pitch tracking: a Viterbi search over pitch candidates, with a fixed decision lag.

The objective is that of Droppo and Acero (1998): salience minus a quadratic penalty on pitch change. Salience
comes from a harmonic comb on the spectral fine structure, not from autocorrelation, because crowd noise has a
broad peak at 500-1000 Hz that autocorrelates like a shouting voice but has no harmonics.
"""

import math

import numpy as np
from numba import float32, uint64

from highlightd_kernels import layout
from highlightd_kernels.dsp import tables
from highlightd_kernels.dsp.bands import multiply_banded_matrix
from highlightd_kernels.layout import LANES, PITCH_BINS, PITCH_CANDIDATES, PITCH_PADDING, RING_FRAMES
from highlightd_kernels.registry import Floats, kernel
from highlightd_kernels.simd import load, multiply_add, select_if_greater, splat, sqrt, store

ENVELOPE_RADIUS_BINS = 8
TONALITY_EDGES = np.array([1, 22, 52, PITCH_BINS])
TONALITY_SMOOTHING = 0.2
MAX_GLIDE_CANDIDATES = 2
GLIDE_PENALTY = 0.03
JUMP_PENALTY = 0.6
MIN_SCORE = -1e9
CANDIDATE_LOG_RATIO = math.log(layout.PITCH_HIGH_HZ / layout.PITCH_LOW_HZ) / (PITCH_CANDIDATES - 1)
CANDIDATE_INDICES = np.arange(PITCH_CANDIDATES, dtype=np.float32)
CANDIDATES_HZ = (layout.PITCH_LOW_HZ * np.exp(CANDIDATE_INDICES * CANDIDATE_LOG_RATIO)).astype(np.float32)


@kernel
def compute_pitch_salience(power: Floats, fine_structure: Floats, salience: Floats, features: Floats) -> None:
    """Score every pitch candidate in each frame of a group.

    Args:
        power: float32, flat (BINS, LANES). Linear power; its low bins are overwritten.
        fine_structure: float32, flat (2, PITCH_BINS, LANES). The first half holds the previous group's normalised
            fine structure, and is replaced by this group's.
        salience: float32, flat (PITCH_CANDIDATES, LANES). Output, -1 to 1.
        features: float32, flat (layout.DELTA, LANES). Output: row STEADINESS, a correlation.
    """
    for k in range(PITCH_BINS + ENVELOPE_RADIUS_BINS + 1):
        store(power, k * LANES, sqrt(sqrt(load(power, k * LANES))))
    window_sum = load(power, 0)
    for k in range(1, ENVELOPE_RADIUS_BINS + 1):
        window_sum = multiply_add(load(power, k * LANES), splat(2.0), window_sum)
    ripple_energy = energy = splat(1e-12)
    correlation = splat(0.0)
    for k in range(PITCH_BINS):
        magnitude = load(power, k * LANES)
        ripple = magnitude - window_sum * splat(1 / (2 * ENVELOPE_RADIUS_BINS + 1))
        correlation = multiply_add(ripple, load(fine_structure, k * LANES), correlation)
        store(fine_structure, k * LANES, ripple)
        ripple_energy = multiply_add(ripple, ripple, ripple_energy)
        energy = multiply_add(magnitude, magnitude, energy)
        added_bin, removed_bin = k + ENVELOPE_RADIUS_BINS + 1, abs(k - ENVELOPE_RADIUS_BINS)
        window_sum = window_sum + (load(power, added_bin * LANES) - load(power, removed_bin * LANES))
    # The envelope term prevents the weak ripple of unvoiced noise from being normalised to a high salience.
    scale = splat(1.0) / sqrt(multiply_add(energy, splat(0.05), ripple_energy))
    store(features, layout.STEADINESS * LANES, correlation * scale)
    for k in range(PITCH_BINS):
        store(fine_structure, k * LANES, load(fine_structure, k * LANES) * scale)
    multiply_banded_matrix(tables.COMB_RANGES, tables.COMB_WEIGHTS, fine_structure, salience)


@kernel
def compute_tonality(fine_structure: Floats, features: Floats) -> None:
    """Correlate the fine structure with its exponential moving average, in each tonality band.

    The harmonics of a musical note are stationary and those of a voice are not, even when the two are mixed.

    Args:
        fine_structure: float32, flat (2, PITCH_BINS, LANES). This group's values, then the moving average, which
            is updated in place.
        features: float32, flat (layout.DELTA, LANES). Output: the TONALITY rows, -1 to 1.
    """
    average_structure = fine_structure[PITCH_BINS * LANES :]
    for band in range(layout.TONALITY_BANDS):
        correlation, energy = splat(0.0), splat(1e-4)
        for k in range(TONALITY_EDGES[band], TONALITY_EDGES[band + 1]):
            current, average = load(fine_structure, k * LANES), load(average_structure, k * LANES)
            correlation = multiply_add(current, average, correlation)
            energy = multiply_add(current, current, multiply_add(average, average, energy))
            store(
                average_structure,
                k * LANES,
                multiply_add(current - average, splat(TONALITY_SMOOTHING), average),
            )
        store(features, (layout.TONALITY + band) * LANES, (correlation + correlation) / energy)


@kernel
def extend_pitch_paths(
    salience: Floats, scores: Floats, next_scores: Floats, backpointers: Floats, best_candidate: int
) -> int:
    """Run one Viterbi step with one candidate per lane, and return the index of the new best candidate.

    Args:
        salience: float32 (PITCH_CANDIDATES,). This frame's salience, -1 to 1.
        scores: float32 (PITCH_CANDIDATES + 2 * PITCH_PADDING,). Path scores, in units of salience. The padding is
            overwritten.
        next_scores: Output, like `scores`.
        backpointers: float32 (PITCH_CANDIDATES,). Output: the index of each candidate's best predecessor.
        best_candidate: The previous step's return value.
    """
    for offset in (0, PITCH_PADDING + PITCH_CANDIDATES):
        store(scores, offset, splat(MIN_SCORE))
    previous_best_score = splat(scores[uint64(PITCH_PADDING + best_candidate)])
    lane_scores, lane_candidates = splat(MIN_SCORE), splat(0.0)
    for offset in range(0, PITCH_CANDIDATES, LANES):
        candidates = load(CANDIDATE_INDICES, offset)
        best, backpointer = previous_best_score - splat(JUMP_PENALTY), splat(best_candidate)
        for glide in range(-MAX_GLIDE_CANDIDATES, MAX_GLIDE_CANDIDATES + 1):
            score = load(scores, PITCH_PADDING + offset + glide) - splat(GLIDE_PENALTY * glide * glide)
            backpointer = select_if_greater(score, best, candidates + splat(glide), backpointer)
            best = select_if_greater(score, best, score, best)
        # Scores are relative to the previous best score, so that they stay bounded on a stream of any length.
        best = best - previous_best_score + load(salience, offset)
        store(next_scores, PITCH_PADDING + offset, best)
        store(backpointers, offset, backpointer)
        lane_candidates = select_if_greater(best, lane_scores, candidates, lane_candidates)
        lane_scores = select_if_greater(best, lane_scores, best, lane_scores)
    store(next_scores, 0, lane_scores)
    store(next_scores, PITCH_PADDING + PITCH_CANDIDATES, lane_candidates)
    max_score, max_candidate = float32(MIN_SCORE), float32(0)
    for lane in range(LANES):
        score, candidate = next_scores[lane], next_scores[PITCH_PADDING + PITCH_CANDIDATES + lane]
        max_candidate = candidate if score > max_score else max_candidate
        max_score = max(score, max_score)
    return int(max_candidate)


@kernel
def backtrack_pitch(
    salience: Floats, backpointers: Floats, frame_index: int, best_candidate: int, frame: Floats
) -> None:
    """Backtrack LAG_FRAMES from `frame_index`, and write the pitch and voicing of the frame reached.

    Args:
        salience: float32 (RING_FRAMES, PITCH_CANDIDATES). -1 to 1.
        backpointers: float32 (RING_FRAMES, PITCH_CANDIDATES). Candidate indices.
        frame: float32 (COLUMNS,). Output: PITCH_HZ, refined by parabolic interpolation, and VOICING, 0 to 1.
    """
    candidate = best_candidate
    for lag in range(layout.LAG_FRAMES):
        candidate = int(backpointers[uint64((frame_index - lag) % RING_FRAMES), uint64(candidate)])
    scores = salience[uint64((frame_index - layout.LAG_FRAMES) % RING_FRAMES)]
    middle = min(max(candidate, 1), PITCH_CANDIDATES - 2)
    below, centre, above = scores[uint64(middle - 1)], scores[uint64(middle)], scores[uint64(middle + 1)]
    curvature = max(centre + centre - below - above, float32(1e-6))
    shift = min(max(float32(0.5) * (above - below) / curvature, float32(-1)), float32(1))
    frame[layout.PITCH_HZ] = CANDIDATES_HZ[uint64(middle)] * (
        float32(1) + shift * float32(CANDIDATE_LOG_RATIO)
    )
    frame[layout.VOICING] = max(scores[uint64(candidate)], float32(0))
