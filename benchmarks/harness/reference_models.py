"""Conversion of the Gaussian models to scikit-learn and hmmlearn, and synthetic data to compare them on."""

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.mixture import GaussianMixture

from highlightd_kernels.classifiers.gaussian_layout import (
    FEATURE_BITS,
    LOG_ZERO,
    NAT,
    VOICE_FEATURES,
    WHITENER_BITS,
)

STATE_DURATION_FRAMES = 8


def to_fixed_point(values):
    """Return `values` as C-contiguous int16 with FEATURE_BITS fractional bits."""
    return np.rint(values * (1 << FEATURE_BITS)).astype(np.int16, order="C")


def generate_clustered_sequences(rng, sequence_count, frame_count, feature_count, cluster_count=4):
    """Return float32 sequences that cycle through correlated Gaussians, STATE_DURATION_FRAMES on each."""
    offsets = rng.integers(STATE_DURATION_FRAMES * cluster_count, size=(sequence_count, 1))
    states = (offsets + np.arange(frame_count)) // STATE_DURATION_FRAMES % cluster_count
    mixing = np.eye(feature_count) + rng.normal(0, 0.15, (feature_count, feature_count))
    noise = rng.standard_normal((sequence_count, frame_count, feature_count)) @ mixing
    return (rng.normal(0, 2, (cluster_count, feature_count))[states] + noise).astype(np.float32)


def to_hmmlearn_model(hmm):
    """Convert a floating-point `GaussianHmm` from training."""
    reference = GaussianHMM(len(hmm.start_probabilities), covariance_type="full")
    reference.startprob_ = hmm.start_probabilities
    reference.transmat_ = hmm.transitions
    reference.means_ = hmm.means
    reference.covars_ = (hmm.covariances + hmm.covariances.transpose(0, 2, 1)) / 2
    return reference


def to_sklearn_mixture(mixture):
    """Convert a fixed-point mixture array, omitting components of zero weight."""
    mixture = mixture[mixture[:, -1] != LOG_ZERO]
    scales = mixture[:, VOICE_FEATURES:-1] / (1 << WHITENER_BITS)
    reference = GaussianMixture(len(mixture), covariance_type="diag")
    reference.means_ = mixture[:, :VOICE_FEATURES] / (1 << FEATURE_BITS)
    reference.precisions_cholesky_ = scales
    reference.weights_ = np.exp(mixture[:, -1] / NAT) / (scales / np.sqrt(2 * np.pi)).prod(axis=1)
    return reference
