"""Fixed-point arithmetic for the classifiers, which is bit-identical on every processor.

Values have FRACTION_BITS fractional bits unless a function states otherwise.
"""

import math

import numpy as np
from numba import uint64

from highlightd_kernels.layout import FRACTION_BITS, ONE
from highlightd_kernels.registry import inlined

TABLE_BITS = 8
_STEP_BITS = FRACTION_BITS - TABLE_BITS
# 2^-x for x from 0 to 1, with 30 fractional bits.
_EXP2_TABLE = np.round(2.0 ** (30 - np.arange((1 << TABLE_BITS) + 1) / (1 << TABLE_BITS))).astype(np.int64)
_LOG2_E = round(math.log2(math.e) * ONE)
_MAX_EXPONENT = 20 * ONE


@inlined
def saturate(value: int, limit: int) -> int:
    """Clamp `value` to [-limit, limit]."""
    return max(-limit, min(value, limit))


@inlined
def compute_exp_negative_q30(value: int) -> int:
    """Return exp(-value) with 30 fractional bits, for `value` >= 0."""
    exponent = max(0, min(value, _MAX_EXPONENT)) * _LOG2_E >> FRACTION_BITS
    index, remainder = (exponent & (ONE - 1)) >> _STEP_BITS, exponent & ((1 << _STEP_BITS) - 1)
    above, below = _EXP2_TABLE[uint64(index)], _EXP2_TABLE[uint64(index + 1)]
    return (above - ((above - below) * remainder >> _STEP_BITS)) >> (exponent >> FRACTION_BITS)


@inlined
def compute_sigmoid(value: int) -> int:
    """Return 1 / (1 + exp(-value)), from 0 to ONE."""
    exponential = compute_exp_negative_q30(abs(value))
    positive_result = (ONE << 30) // ((1 << 30) + exponential)
    return positive_result if value >= 0 else ONE - positive_result
