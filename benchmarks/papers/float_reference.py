"""Floating-point inference for the models that the detector runs in fixed point."""

import numpy as np

from highlightd.detect.numeric import FloatArray
from highlightd.training.hmm import GaussianHmm
from highlightd.training.rui import PlattSvm


def predict_svm_probabilities(svm: PlattSvm, prosody: np.ndarray) -> np.ndarray:
    """Return the probability of excited speech for each row of `prosody`, computed by scikit-learn."""
    decisions = svm.classifier.decision_function((prosody - svm.means) / svm.deviations)
    return np.asarray(1 / (1 + np.exp(-svm.slope * decisions - svm.offset)))


def compute_viterbi_log_likelihoods(hmm: GaussianHmm, sequences: FloatArray) -> np.ndarray:
    """Return the best path's log-likelihood for each of `sequences`, shaped (sequence, frame, feature)."""
    log_starts, log_transitions = hmm.compute_log_probabilities()
    log_densities = hmm.compute_log_densities(sequences).transpose(0, 2, 1).copy()
    scores = log_starts[:, None] + log_densities[0]
    for frame_densities in log_densities[1:]:
        scores = (scores[:, None] + log_transitions[:, :, None]).max(axis=0) + frame_densities
    return np.asarray(scores.max(axis=0))
