"""Trailing quantiles, against which features are normalised to the current broadcast."""

from collections.abc import Sequence

import numpy as np

from highlightd.detect.stage import Stateful
from highlightd_kernels.loader import kernels

NO_PRIOR = float("nan")
"""As a prior: use the current value instead."""


class TrailingBaselines(Stateful):
    """A trailing quantile for each of several features.

    `priors` has one (value, count) pair per feature: the baseline moves linearly from the prior value to the
    quantile over the first `count` admitted values. `quantile` must be below 1.
    """

    state_fields = ("counts", "history")

    def __init__(
        self, priors: Sequence[tuple[float, int]], history_steps: int, quantile: float = 0.5
    ) -> None:
        self.counts = np.zeros(len(priors), np.int64)
        self.history = np.zeros((len(priors), 2, history_steps), np.float32)
        self.kernel_arguments = (
            np.array([(*prior, quantile) for prior in priors], np.float32),
            self.counts,
            self.history,
        )

    def update(self, values: Sequence[float], is_admitted: Sequence[bool]) -> list[float]:
        """Return the baselines that precede `values`, then add the admitted values to the history."""
        update_quantile, (priors, counts, history) = kernels.update_trailing_quantile, self.kernel_arguments
        return [
            update_quantile(row, values[row], is_admitted[row], priors, counts, history)
            for row in range(len(counts))
        ]
