"""Fit the speech detector and the excited-speech SVM of Rui, Gupta and Acero (2000)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVC

from highlightd.detect.methods.prosody import PROSODY_FEATURE_COUNT, PROSODY_LEVEL_INDEX, quantize_prosody
from highlightd.detect.methods.rui import RuiWeights
from highlightd.detect.numeric import FloatArray
from highlightd.training.logistic_regression import fit_logistic_weights
from highlightd.training.match_features import MatchFeatures
from highlightd_kernels.layout import MFCC_MOTION, ONE

SVM_EXAMPLE_COUNT = 1600
EXCITED_FRACTION = 0.5
KERNEL_GAMMA = 0.5 / PROSODY_FEATURE_COUNT


def collect_speech_examples(
    matches: Sequence[MatchFeatures],
) -> tuple[FloatArray, FloatArray, NDArray[np.bool_]]:
    """Return the statistics, prosody and speech label of each venue step for which that label is known."""
    is_labeled = np.concatenate(
        [match.compute_coverage("venue") > match.compute_coverage("unknown_speech") for match in matches]
    )
    statistics = np.concatenate([match.statistics for match in matches])
    prosody = np.concatenate([match.prosody for match in matches])
    is_speech = np.concatenate([match.compute_coverage("speech") > 0.5 for match in matches])
    return statistics[is_labeled], prosody[is_labeled], is_speech[is_labeled]


def sample_excitement_examples(
    matches: Sequence[MatchFeatures], rng: Generator
) -> tuple[FloatArray, NDArray[np.bool_], np.ndarray]:
    """Return the prosody, reaction label and match index of up to SVM_EXAMPLE_COUNT random speech steps."""
    prosody = np.concatenate([match.prosody for match in matches])
    speech_coverage = np.concatenate(
        [
            match.compute_coverage("speech", "unknown_speech") * match.compute_coverage("venue")
            for match in matches
        ]
    )
    is_excited = np.concatenate([match.compute_coverage("reaction") > 0.5 for match in matches])
    match_indices = np.repeat(np.arange(len(matches)), [len(match.prosody) for match in matches])
    selected = []
    for label, fraction in ((True, EXCITED_FRACTION), (False, 1 - EXCITED_FRACTION)):
        step_indices = np.flatnonzero((speech_coverage > 0.5) & (is_excited == label))
        selected += rng.permutation(step_indices)[: int(SVM_EXAMPLE_COUNT * fraction)].tolist()
    return prosody[selected], is_excited[selected], match_indices[selected]


@dataclass(frozen=True)
class PlattSvm:
    """A floating-point RBF SVM on standardised features, with P = sigmoid(slope * decision + offset)."""

    means: FloatArray
    deviations: FloatArray
    classifier: SVC
    slope: float
    offset: float

    @classmethod
    def fit(cls, prosody: FloatArray, is_excited: NDArray[np.bool_], match_indices: np.ndarray) -> Self:
        """Fit the SVM, and its sigmoid on decisions that are cross-validated by match."""
        means, deviations = prosody.mean(axis=0), prosody.std(axis=0)
        standardized, classifier = (prosody - means) / deviations, SVC(gamma=KERNEL_GAMMA)
        folds = GroupKFold(min(5, len(set(match_indices))))
        decisions = cross_val_predict(
            classifier, standardized, is_excited, groups=match_indices, cv=folds, method="decision_function"
        )
        # Platt's soft targets: each example enters once per class, weighted by its target for that class.
        positive_count, negative_count = is_excited.sum(), (~is_excited).sum()
        targets = np.where(is_excited, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))
        sigmoid = LogisticRegression(alpha=1e-6).fit(
            np.tile(decisions, 2)[:, None], np.repeat([1, 0], len(decisions)), np.r_[targets, 1 - targets]
        )
        classifier.fit(standardized, is_excited)
        return cls(means, deviations, classifier, sigmoid.coef_.item(), sigmoid.intercept_.item())

    def quantize(self, speech_weights: FloatArray) -> RuiWeights:
        """Convert the SVM to fixed point and combine it with the speech detector's `speech_weights`."""
        scales = (KERNEL_GAMMA**0.5 / self.deviations).astype(np.float32)
        support_vectors = self.classifier.support_vectors_ * self.deviations + self.means
        vectors = np.array([quantize_prosody(vector, self.means, scales) for vector in support_vectors])
        weights = np.rint(self.classifier.dual_coef_[0] * self.slope * ONE).astype(np.int32)
        bias = np.rint((self.classifier.intercept_ * self.slope + self.offset) * ONE).astype(np.int32)
        return RuiWeights(speech_weights, self.means, scales, vectors, weights, bias)


def fit_rui(matches: Sequence[MatchFeatures], rng: Generator) -> RuiWeights:
    """Fit the logistic speech detector and the fixed-point SVM."""
    statistics, prosody, is_speech = collect_speech_examples(matches)
    speech_features = np.c_[prosody[:, PROSODY_LEVEL_INDEX], statistics[:, MFCC_MOTION]]
    speech_weights = fit_logistic_weights(speech_features, is_speech)
    return PlattSvm.fit(*sample_excitement_examples(matches, rng)).quantize(speech_weights)
