"""Fit logistic regressions and return them as plain float32 weight arrays."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from highlightd.detect.numeric import FloatArray

STANDARDIZED_L2_PENALTY = 500.0


def fit_logistic_weights(
    features: np.ndarray,
    labels: np.ndarray,
    sample_weights: np.ndarray | None = None,
    *,
    l2_penalty: float = 1.0,
) -> FloatArray:
    """Fit a binary classifier. Return one weight per column of `features`, followed by the bias."""
    model = LogisticRegression(alpha=l2_penalty, max_iter=500).fit(features, labels, sample_weights)
    return np.r_[model.coef_[0], model.intercept_].astype(np.float32)


def fit_standardized_logistic_weights(
    inputs: np.ndarray, labels: np.ndarray, *, balanced: bool
) -> FloatArray:
    """Fit a strongly regularised classifier on standardised `inputs`, whose last column must be 1.

    The result applies to the unstandardised `inputs`. It has one row per class, or a single row for two classes.
    `balanced` weights each class inversely to its frequency.
    """
    means, deviations = inputs[:, :-1].mean(axis=0), inputs[:, :-1].std(axis=0) + 1e-3
    model = LogisticRegression(
        alpha=STANDARDIZED_L2_PENALTY, class_weight="balanced" if balanced else None, max_iter=1000
    )
    model.fit((inputs[:, :-1] - means) / deviations, labels)
    weights = model.coef_ / deviations
    return np.ascontiguousarray(np.c_[weights, model.intercept_ - weights @ means], np.float32)
