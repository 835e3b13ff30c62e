"""The alternative speech detectors, classifiers, hit templates and fusion rules that Rui et al. compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import override

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.special import expit

from highlightd.detect.cues.hits import HIT_KINDS, HitCandidateExtractor, HitDetector, HitWeights
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.methods.prosody import PROSODY_LEVEL_INDEX
from highlightd.detect.methods.rui import RuiMethod
from highlightd.detect.numeric import FloatArray, sigmoid
from highlightd.detect.step import Step
from highlightd.models import Models
from highlightd.settings import AnalysisSettings
from highlightd.training.hits import collect_hit_examples
from highlightd.training.logistic_regression import fit_logistic_weights
from highlightd.training.match_features import MatchFeatures
from highlightd.training.rui import PlattSvm, collect_speech_examples, sample_excitement_examples
from highlightd_kernels.layout import ENTROPY_MEAN, MFCC_MOTION, TEMPLATE_SIZE, VERIFIER_UNITS
from highlightd_kernels.loader import kernels

NEIGHBOR_COUNT = 15
HIT_FUSION_WEIGHT = 0.17
SPEECH_STATISTIC_COLUMNS = {
    "energy and delta-MFCC": [MFCC_MOTION],
    "energy and entropy": [ENTROPY_MEAN],
    "energy": [],
}

type SpeechDetector = Callable[[Step, list[float]], float]
"""Maps a step and its prosody to the probability of speech."""
type ExcitementClassifier = Callable[[list[float]], float]
"""Maps prosody to the probability that the speech is excited."""
type FusionRule = Callable[[float, float], float]
"""Maps the probabilities of excited speech and of a hit to the excitement."""
type HitScorer = Callable[[FloatArray], np.ndarray]
"""Maps candidate patches, one per row, to their scores."""

FUSION_RULES: dict[str, FusionRule | None] = {
    "conditional": None,
    "weighted": lambda excited_speech, hit: (
        (1 - HIT_FUSION_WEIGHT) * excited_speech + HIT_FUSION_WEIGHT * hit
    ),
    "none": lambda excited_speech, hit: excited_speech,
}


@dataclass(frozen=True)
class RuiOverrides:
    """Replacements for the stages of RuiMethod. None keeps the shipped stage."""

    speech_detector: SpeechDetector | None = None
    excitement_classifier: ExcitementClassifier | None = None
    fusion_rule: FusionRule | None = None


class RuiVariant(RuiMethod):
    """RuiMethod with `overrides` applied."""

    def __init__(self, settings: AnalysisSettings, models: Models, overrides: RuiOverrides) -> None:
        super().__init__(settings, models)
        self.overrides = overrides

    @override
    def compute_speech_probability(self, step: Step, prosody: list[float]) -> float:
        return (self.overrides.speech_detector or super().compute_speech_probability)(step, prosody)

    @override
    def compute_excited_probability(self, prosody: list[float]) -> float:
        return (self.overrides.excitement_classifier or super().compute_excited_probability)(prosody)

    @override
    def fuse_cues(self, excited_speech: float, hit: float) -> float:
        return (self.overrides.fusion_rule or super().fuse_cues)(excited_speech, hit)


def fit_speech_detectors(matches: Sequence[MatchFeatures]) -> dict[str, SpeechDetector]:
    """Fit the paper's three detectors as logistic regressions, without RuiMethod's rule for sustained vowels."""
    statistics, all_prosody, is_speech = collect_speech_examples(matches)

    def fit_detector(columns: list[int]) -> SpeechDetector:
        weights = fit_logistic_weights(
            np.c_[all_prosody[:, PROSODY_LEVEL_INDEX], statistics[:, columns]], is_speech
        )
        return lambda step, prosody: sigmoid(
            float(
                weights @ [prosody[PROSODY_LEVEL_INDEX], *(step.statistics[column] for column in columns), 1]
            )
        )

    return {name: fit_detector(columns) for name, columns in SPEECH_STATISTIC_COLUMNS.items()}


def fit_excitement_classifiers(
    matches: Sequence[MatchFeatures], rng: Generator
) -> dict[str, ExcitementClassifier]:
    """Fit the paper's three classifiers on the same examples."""
    examples, is_excited, match_indices = sample_excitement_examples(matches, rng)
    svm = PlattSvm.fit(examples, is_excited, match_indices)
    gaussians = [
        (rows.mean(axis=0), rows.std(axis=0), len(rows))
        for rows in (examples[is_excited], examples[~is_excited])
    ]
    tree = KDTree(examples / svm.deviations)

    def predict_with_gaussians(prosody: list[float]) -> float:
        excited_log_score, calm_log_score = (
            np.log(count) - np.sum(np.log(deviations) + ((prosody - means) / deviations) ** 2 / 2)
            for means, deviations, count in gaussians
        )
        return sigmoid(excited_log_score - calm_log_score)

    def predict_with_neighbors(prosody: list[float]) -> float:
        return float(is_excited[tree.query(prosody / svm.deviations, NEIGHBOR_COUNT)[1]].mean())

    return {
        "SVM": svm.quantize(np.zeros(3, np.float32)).compute_excited_probability,
        "Gaussian": predict_with_gaussians,
        "k nearest neighbours": predict_with_neighbors,
    }


def fit_hit_scorers(
    matches: Sequence[MatchFeatures], weights: HitWeights, hit_kind: str
) -> dict[str, HitScorer]:
    """Return scorers that give probabilities: the shipped one, then variants with a newly fitted sigmoid."""
    detector = HitDetector(weights, hit_kind)
    training_patches, labels = collect_hit_examples(matches, hit_kind)
    unit_weights = weights.outputs[HIT_KINDS.index(hit_kind), :VERIFIER_UNITS]

    def compute_plain_distances(patches: FloatArray) -> np.ndarray:
        distances = (patches[:, :TEMPLATE_SIZE] - detector.template) ** 2 @ detector.precisions
        return np.asarray(np.arcsinh(distances / TEMPLATE_SIZE))

    def compute_directional_distances(patches: FloatArray) -> np.ndarray:
        distances = [
            kernels.compute_directional_distance(patch, detector.template, detector.precisions)
            for patch in patches
        ]
        return np.asarray(np.arcsinh(np.divide(distances, TEMPLATE_SIZE)))

    def compute_verifier_logits(patches: FloatArray) -> np.ndarray:
        return np.asarray(np.maximum(patches @ weights.hidden[:-1] + weights.hidden[-1], 0) @ unit_weights)

    def calibrate_scorers(*scorers: HitScorer) -> HitScorer:
        *slopes, bias = fit_logistic_weights(
            np.transpose([scorer(training_patches) for scorer in scorers]), labels
        )
        return lambda patches: expit(np.dot(slopes, [scorer(patches) for scorer in scorers]) + bias)

    return {
        "directional, with the verifier": lambda patches: np.array(
            list(map(detector.compute_probability, patches))
        ),
        "plain, with the verifier": calibrate_scorers(compute_plain_distances, compute_verifier_logits),
        "directional": calibrate_scorers(compute_directional_distances),
        "plain": calibrate_scorers(compute_plain_distances),
    }


def extract_hit_candidates(samples: FloatArray) -> tuple[list[float], FloatArray]:
    """Return the time in seconds and the patch of every hit candidate."""
    extractor, times_s, patches = HitCandidateExtractor(), [], []
    for step in iterate_clip_steps(samples):
        for candidate in extractor.process_step(step):
            times_s.append(candidate.time_s)
            patches.append(candidate.patch.copy())
    return times_s, np.array(patches)
