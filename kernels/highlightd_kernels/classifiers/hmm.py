"""Hidden Markov models with one full-covariance Gaussian per state, in fixed point.

Feature arrays have one row per dimension and one column per frame, so that the inner loops run along time.
"""

from numba import int32

from highlightd_kernels.classifiers.fixed_point import saturate
from highlightd_kernels.classifiers.gaussian_layout import (
    BASIS_BITS,
    DEVIATION_LIMIT,
    FEATURE_BITS,
    LOG_ZERO,
    NAT_BITS,
    SEGMENT_FRAMES,
    WHITENER_BITS,
)
from highlightd_kernels.registry import Integers, entry_point, inlined, kernel


@inlined
def _sum_weighted_rows(
    weights: Integers, count: int, features: Integers, offset: int, sums: Integers
) -> None:
    """Compute `sums = offset + weights[:count] @ features[:count]`.

    Args:
        weights: int16 (at least count,).
        features: int16 (at least count, SEGMENT_FRAMES).
        sums: int32 (SEGMENT_FRAMES,). Output, with the fractional bits of `weights` and `features` added.
    """
    for t in range(SEGMENT_FRAMES):
        sums[t] = offset
    for row in range(count):
        weight = weights[row]
        if weight:
            for t in range(SEGMENT_FRAMES):
                sums[t] += weight * features[row, t]


@entry_point("void(i2[:,::1], i2[:,::1], i2[:,::1], i4[::1])")
def project_segment(features: Integers, basis: Integers, projected: Integers, sums: Integers) -> None:
    """Compute `projected = basis @ features`, rounded to nearest.

    Args:
        features: int16 (rows, SEGMENT_FRAMES). FEATURE_BITS fractional bits.
        basis: int16 (dimensions, rows). BASIS_BITS fractional bits.
        projected: int16 (dimensions, SEGMENT_FRAMES). Output, with FEATURE_BITS fractional bits.
        sums: int32 (SEGMENT_FRAMES,). Scratch.
    """
    for row in range(len(basis)):
        _sum_weighted_rows(basis[row], len(features), features, 1 << (BASIS_BITS - 1), sums)
        for t in range(SEGMENT_FRAMES):
            projected[row, t] = sums[t] >> BASIS_BITS


@kernel
def _compute_log_densities(
    features: Integers,
    whitener: Integers,
    offsets: Integers,
    constant: int,
    sums: Integers,
    densities: Integers,
) -> None:
    """Compute each frame's log-density in one state.

    Args:
        features, whitener, offsets, constant: As in `score_hmm_best_path`, for this state.
        sums: int32 (SEGMENT_FRAMES,). Scratch.
        densities: int32 (SEGMENT_FRAMES,). Output, in 1 / NAT nats.
    """
    for t in range(SEGMENT_FRAMES):
        densities[t] = 0
    for row in range(len(features)):
        _sum_weighted_rows(whitener[row], row + 1, features, offsets[row], sums)
        for t in range(SEGMENT_FRAMES):
            whitened = int32(saturate(sums[t] >> (FEATURE_BITS + WHITENER_BITS - NAT_BITS), DEVIATION_LIMIT))
            densities[t] += whitened * whitened
    for t in range(SEGMENT_FRAMES):
        densities[t] = constant - (densities[t] >> (NAT_BITS + 1))


@entry_point("i8(i2[:,::1], i2[:,:,::1], i4[:,::1], i4[::1], i4[:,::1], i4[:,::1])")
def score_hmm_best_path(
    features: Integers,
    whiteners: Integers,
    offsets: Integers,
    constants: Integers,
    log_transitions: Integers,
    scratch: Integers,
) -> int:
    """Return the Viterbi log-likelihood of a segment, in 1 / NAT nats.

    A state's log-density is `constant - |whitener @ x + offsets|^2 / 2`.

    Args:
        features: int16 (dimensions, SEGMENT_FRAMES). FEATURE_BITS fractional bits.
        whiteners: int16 (states, dimensions, dimensions). Lower-triangular, with WHITENER_BITS fractional bits.
        offsets: int32 (states, dimensions). FEATURE_BITS + WHITENER_BITS fractional bits.
        constants: int32 (states,). In 1 / NAT nats.
        log_transitions: int32 (states, states + 1). Row j holds the log-probabilities of entering state j from
            each state, then of starting in it, in 1 / NAT nats.
        scratch: int32 (states + 3, SEGMENT_FRAMES).
    """
    state_count = len(constants)
    for state in range(state_count):
        _compute_log_densities(
            features, whiteners[state], offsets[state], constants[state], scratch[state_count], scratch[state]
        )
    previous, current = scratch[state_count + 1], scratch[state_count + 2]
    for state in range(state_count):
        previous[state] = log_transitions[state, state_count] + scratch[state, 0]
    for t in range(1, SEGMENT_FRAMES):
        for state in range(state_count):
            best = 4 * LOG_ZERO
            for previous_state in range(state_count):
                best = max(best, previous[previous_state] + log_transitions[state, previous_state])
            current[state] = best + scratch[state, t]
        previous, current = current, previous
    best = 4 * LOG_ZERO
    for state in range(state_count):
        best = max(best, previous[state])
    return best
