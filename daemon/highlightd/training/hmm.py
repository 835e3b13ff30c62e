"""Fit Gaussian hidden Markov models by maximum likelihood or with the entropic prior of Brand (1999)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import vq
from scipy.optimize import brentq
from sklearn.cluster import kmeans_plusplus

ITERATION_COUNT = 12
FIRST_TRIM_ITERATION = 4
RIDGE_FRACTION = 0.02
"""Fraction of each feature's variance added to every state's covariance, so that none fits digital silence."""
COUNTS_PER_STATE = 6.0
"""Expected transition counts are scaled to this mean. Unscaled, they outweigh the prior and nothing is trimmed."""
MIN_STATE_COUNTS = 1.0
"""A state whose scaled outgoing counts sum to less than this is trimmed."""


def estimate_entropic_probabilities(counts: np.ndarray) -> np.ndarray:
    """Return the distribution p that maximises sum((counts + p) ln p). Requires `counts.max() >= 1`."""
    is_observed = counts > 1e-12
    log_counts = np.log(counts[is_observed])

    def solve_probabilities(multiplier: float) -> np.ndarray:
        # p = count / u, where u - ln u = multiplier - ln count: Lambert's W in a form that cannot underflow.
        target = multiplier - log_counts
        u = target + np.log(target) + 1e-6
        for _ in range(20):
            u -= (u - np.log(u) - target) / (1 - 1 / u)
        return np.asarray(counts[is_observed] / u)

    multiplier = 1 + log_counts.max() + 1e-9
    if solve_probabilities(multiplier).sum() > 1:
        multiplier = brentq(
            lambda value: solve_probabilities(value).sum() - 1, multiplier, multiplier + counts.sum() + 1
        )
    estimate = np.zeros(len(counts))
    estimate[is_observed] = solve_probabilities(multiplier)
    return np.asarray(estimate / estimate.sum())


@dataclass(frozen=True)
class GaussianHmm:
    """An HMM with one full-covariance Gaussian per state. `sequences` have shape (sequence, frame, feature)."""

    start_probabilities: np.ndarray
    """Shape (state,)."""
    transitions: np.ndarray
    """Shape (from state, to state)."""
    means: np.ndarray
    """Shape (state, feature)."""
    covariances: np.ndarray
    """Shape (state, feature, feature)."""

    @property
    def state_count(self) -> int:
        return len(self.start_probabilities)

    def compute_whiteners(self) -> tuple[np.ndarray, np.ndarray]:
        """Return lower-triangular W and constants c such that a state's log-density is c - |W (x - mean)|^2 / 2."""
        whiteners = np.tril(np.linalg.inv(np.linalg.cholesky(self.covariances)))
        log_determinants = np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
        return whiteners, log_determinants - self.means.shape[1] * np.log(2 * np.pi) / 2

    def compute_log_densities(self, sequences: np.ndarray) -> np.ndarray:
        """Return the emission log-densities, with shape (frame, sequence, state)."""
        frames = sequences.reshape(-1, sequences.shape[2])
        densities = np.empty((len(self.means), len(frames)), np.float32)
        for state, (whitener, constant) in enumerate(zip(*self.compute_whiteners(), strict=True)):
            whitened = (frames - self.means[state].astype(np.float32)) @ whitener.T.astype(np.float32)
            densities[state] = constant - np.einsum("ij,ij->i", whitened, whitened) / 2
        return densities.reshape(-1, *sequences.shape[:2]).T.astype(np.float64, order="C")

    def compute_log_probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the log start and transition probabilities. A trimmed transition is -inf."""
        with np.errstate(divide="ignore"):
            return np.log(self.start_probabilities), np.log(self.transitions)

    def run_forward_backward(self, sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the state posteriors, with shape (sequence, frame, state), and the expected transition counts."""
        densities = self.compute_log_densities(sequences)
        densities = np.exp(np.maximum(densities - densities.max(axis=2, keepdims=True), -60))
        # A floor on trimmed transitions keeps the scaled recursions finite.
        transitions = np.maximum(self.transitions, 1e-30)
        forward, ones = np.empty_like(densities), np.ones((self.state_count, 1))
        for t, density in enumerate(densities):
            forward[t] = (forward[t - 1] @ transitions if t else self.start_probabilities) * density
            scale = forward[t] @ ones
            forward[t] /= scale
            density /= scale
        backward, transition_weights = np.ones_like(forward[0]), np.zeros_like(self.transitions)
        for t in range(len(densities) - 1, 0, -1):
            weighted_backward = backward * densities[t]
            transition_weights += forward[t - 1].T @ weighted_backward
            backward = weighted_backward @ transitions.T
            forward[t - 1] *= backward
        return forward.transpose(1, 0, 2), transition_weights * self.transitions


def _estimate_gaussians(
    frames: np.ndarray, posteriors: np.ndarray, ridge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each state's mean and covariance. `posteriors` has shape (frame, state)."""
    means, covariances = [], []
    for state_posteriors in posteriors.T:
        indices = np.flatnonzero(state_posteriors > 1e-3)
        state_frames, weights = frames[indices], state_posteriors[indices].astype(np.float32)
        mean = weights @ state_frames / max(weights.sum(), 1e-3)
        means.append(mean)
        # Adding 1 to the divisor gives the entropic estimate, and avoids dividing by zero for an empty state.
        scatter = ((state_frames - mean).T * weights) @ (state_frames - mean)
        covariances.append(scatter / (weights.sum() + 1) + ridge)
    return np.array(means, np.float64), np.array(covariances, np.float64)


def _estimate_entropic_transitions(transition_counts: np.ndarray, *, trim: bool) -> np.ndarray:
    rows = []
    for counts in transition_counts:
        row = estimate_entropic_probabilities(counts / min(counts.max(), 1))
        if trim:
            # Brand's criterion: removing such a parameter gains more prior than it loses likelihood.
            row[(row <= np.exp(-counts.sum())) & (row < np.sort(row)[-2:].min())] = 0
        rows.append(row / row.sum())
    return np.array(rows)


def fit_hmm(
    sequences: np.ndarray, state_count: int, rng: Generator, *, entropic: bool = True, trim: bool = True
) -> GaussianHmm:
    """Run Baum-Welch from a k-means initialisation.

    With `entropic` and `trim`, transitions and states with low expected counts are removed, so the result may
    have fewer than `state_count` states.
    """
    frames = sequences.reshape(-1, sequences.shape[2])
    deviations = frames.std(axis=0) + 1e-3
    ridge = np.diag(RIDGE_FRACTION * deviations**2)
    centroids = frames[kmeans_plusplus(frames / deviations, state_count, random_state=rng.integers(2**31))[1]]
    for _ in range(3):
        posteriors = np.eye(state_count)[vq(frames / deviations, centroids / deviations)[0]]
        centroids = (posteriors.T @ frames / (posteriors.sum(axis=0)[:, None] + 1e-9)).astype(frames.dtype)
    uniform = np.full(state_count, 1 / state_count)
    transitions = 0.7 * np.eye(state_count) + 0.3 * uniform
    hmm = GaussianHmm(uniform, transitions, *_estimate_gaussians(frames, posteriors, ridge))
    for iteration in range(ITERATION_COUNT):
        posteriors, raw_counts = hmm.run_forward_backward(sequences)
        counts = raw_counts * COUNTS_PER_STATE * state_count / raw_counts.sum() + 1e-9
        is_trimming = entropic and trim and iteration >= FIRST_TRIM_ITERATION
        if is_trimming:
            is_kept = counts.sum(axis=1) >= MIN_STATE_COUNTS
            posteriors, counts = posteriors[..., is_kept], counts[np.ix_(is_kept, is_kept)]
        if entropic:
            transitions = _estimate_entropic_transitions(counts, trim=is_trimming)
        else:
            transitions = counts / counts.sum(axis=1, keepdims=True)
        # A segment may begin anywhere in a sound, so start probabilities are proportional to state occupancy.
        posteriors = posteriors.reshape(len(frames), -1)
        occupancy = posteriors.sum(axis=0) + 1
        hmm = GaussianHmm(
            occupancy / occupancy.sum(), transitions, *_estimate_gaussians(frames, posteriors, ridge)
        )
    return hmm
