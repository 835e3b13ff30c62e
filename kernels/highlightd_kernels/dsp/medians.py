"""Trailing medians and other quantiles, which give the baselines of a broadcast."""

import math

from numba import uint64

from highlightd_kernels.registry import Floats, Integers, entry_point, kernel


@kernel
def _replace_sorted(sorted_values: Floats, size: int, index: int, value: float) -> None:
    """Overwrite `sorted_values[index]` with `value` and restore the order of the first `size` elements.

    Args:
        sorted_values: float32 (capacity,). Ascending, in the unit of `value`; updated in place.
    """
    while index > 0 and sorted_values[uint64(index - 1)] > value:
        sorted_values[uint64(index)] = sorted_values[uint64(index - 1)]
        index -= 1
    while index < size - 1 and sorted_values[uint64(index + 1)] < value:
        sorted_values[uint64(index)] = sorted_values[uint64(index + 1)]
        index += 1
    sorted_values[uint64(index)] = value


@entry_point("f8(i8, f8, b1, f4[:,::1], i8[::1], f4[:,:,::1])")
def update_trailing_quantile(
    row: int, value: float, should_store: bool, priors: Floats, counts: Integers, memory: Floats
) -> float:
    """Return the baseline of series `row`, then add `value` to its history if `should_store`.

    The baseline is a quantile of the history, in the unit of `value`. It is interpolated towards the prior while
    the history is shorter than the prior's count.

    Args:
        priors: float32 (series, 3). Prior value, prior count, and quantile in [0, 1). A NaN prior means `value`
            itself, since absolute levels have no meaningful prior.
        counts: int64 (series,). The number of values stored so far; updated in place.
        memory: float32 (series, 2, capacity). The history as a ring buffer, then sorted; updated in place.
    """
    history, sorted_values = memory[row, 0], memory[row, 1]
    size = min(counts[row], len(history))
    prior = value if math.isnan(priors[row, 0]) else priors[row, 0]
    baseline = prior + min(size / priors[row, 1], 1.0) * (sorted_values[int(size * priors[row, 2])] - prior)
    if should_store:
        slot, index = counts[row] % len(history), size
        if size == len(history):
            oldest, index = history[slot], 0
            for rank in range(size - 1):
                index += sorted_values[rank] < oldest
        history[slot] = value
        _replace_sorted(sorted_values, min(size + 1, len(history)), index, history[slot])
        counts[row] += 1
    return baseline
