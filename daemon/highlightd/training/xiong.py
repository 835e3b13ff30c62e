"""Fit the bases and entropic-prior HMMs of Xiong et al. (2003), and the logistic layers on their scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.linalg import block_diag

from highlightd.detect.methods.xiong_background import BackgroundFilter, BackgroundInput
from highlightd.detect.methods.xiong_classifier import (
    BASIS_VECTORS,
    CLASS_NAMES,
    EVIDENCE_SIZE,
    MODEL_COUNT,
    REACTION_FEATURE_COUNT,
    STATE_COUNT,
    SegmentClassifier,
    SegmentFeatures,
    XiongWeights,
)
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.scoring import CROWD_KINDS
from highlightd.training.corpus import LabeledClip
from highlightd.training.hmm import GaussianHmm, fit_hmm
from highlightd.training.logistic_regression import fit_standardized_logistic_weights
from highlightd.training.match_features import MATCH_DURATION_S, SIMULATED_SPORTS, cycle_sports
from highlightd.training.simulation.mixing import simulate_match
from highlightd.training.simulation.sound_bank import SoundBank, choose_item
from highlightd.training.xiong_examples import (
    SEGMENT_SAMPLES,
    MatchSegmentExamples,
    SegmentExamples,
    draw_isolated_segments,
    extract_match_examples,
    extract_segment_examples,
    label_step_classes,
    split_into_segments,
)
from highlightd_kernels.classifiers.gaussian_layout import (
    BASIS_BITS,
    FEATURE_BITS,
    LOG_ZERO,
    MPEG7_ROWS,
    NAT,
    NAT_BITS,
    WHITENER_BITS,
)

MATCH_COUNT = 80
ISOLATED_SEGMENTS_PER_CLASS = 5000
HMM_SEGMENTS_PER_CLASS = 1400
"""Each HMM is fitted to this many segments from matches, plus as many isolated segments."""
CALIBRATION_MATCH_SEGMENTS_PER_CLASS = 2000
REACTION_LOG_ODDS = -1.05
"""A step counts as evidence of a reaction above these log odds. Reactions are rare, so 0 would miss most."""


def dequantize_features(features: NDArray[np.int16]) -> FloatArray:
    """Convert fixed-point (segment, feature, frame) to floating-point (segment, frame, feature)."""
    return np.divide(features.transpose(0, 2, 1), 1 << FEATURE_BITS, dtype=np.float32)


def compute_principal_basis(sequences: FloatArray) -> FloatArray:
    """Return one row per leading principal component of the MPEG-7 features, then identity rows for the rest."""
    _, eigenvectors = np.linalg.eigh(np.cov(sequences[..., :MPEG7_ROWS].reshape(-1, MPEG7_ROWS).T))
    identity = np.eye(sequences.shape[2] - MPEG7_ROWS)
    return np.asarray(block_diag(eigenvectors.T[::-1][:BASIS_VECTORS], identity), np.float32)


def quantize_hmm(hmm: GaussianHmm, state_count: int) -> tuple[np.ndarray, ...]:
    """Return the model arguments of `score_hmm_best_path`, padded to `state_count` with unreachable states."""
    whiteners, constants = hmm.compute_whiteners()
    whiteners = np.rint(whiteners * (1 << WHITENER_BITS))
    if (max_magnitude := np.abs(whiteners).max()) > (limit := np.iinfo(np.int16).max):
        raise ValueError(
            f"a state's variance is too small for fixed point: whitener coefficient {max_magnitude:g} exceeds {limit}"
        )
    rounding = 1 << (FEATURE_BITS + WHITENER_BITS - NAT_BITS - 1)
    offsets = np.rint(rounding - np.einsum("kij,kj->ki", whiteners, hmm.means) * (1 << FEATURE_BITS))
    log_starts, log_transitions = (
        np.rint(np.maximum(log_probabilities * NAT, LOG_ZERO))
        for log_probabilities in hmm.compute_log_probabilities()
    )
    # Indexed by (to state, from state); the last column holds the start probabilities.
    transitions = np.full((state_count, state_count + 1), LOG_ZERO, np.int32)
    transitions[: hmm.state_count, : hmm.state_count] = log_transitions.T
    transitions[: hmm.state_count, state_count] = log_starts

    def pad_states(values: np.ndarray, dtype: type) -> np.ndarray:
        padding = np.zeros((state_count - hmm.state_count, *values.shape[1:]))
        return np.concatenate([values, padding]).astype(dtype, order="C")

    return (
        pad_states(whiteners, np.int16),
        pad_states(offsets, np.int32),
        pad_states(np.rint(constants * NAT), np.int32),
        transitions,
    )


def compute_segment_evidence(examples: SegmentExamples, classifier: SegmentClassifier) -> FloatArray:
    """Return the classifier's output for each segment, with shape (segment, EVIDENCE_SIZE)."""
    segments = map(SegmentFeatures, examples.features, examples.summaries, strict=True)
    return np.array([classifier.process_step(segment) for segment in segments])


def _fit_hmms(features_by_model: Sequence[NDArray[np.int16]], rng: Generator) -> XiongWeights:
    """Fit a basis and an HMM per model. The result's `calibration` and `reaction` weights are zero."""
    models = []
    for sequences in map(dequantize_features, features_by_model):
        basis = compute_principal_basis(sequences)
        hmm = fit_hmm(sequences @ basis.T, STATE_COUNT, rng)
        models.append((np.rint(basis * (1 << BASIS_BITS)).astype(np.int16), *quantize_hmm(hmm, STATE_COUNT)))
    bases, whiteners, offsets, constants, transitions = (
        np.array(arrays) for arrays in zip(*models, strict=True)
    )
    calibration = np.zeros((len(CLASS_NAMES) + 1, EVIDENCE_SIZE), np.float32)
    reaction = np.zeros(REACTION_FEATURE_COUNT, np.float32)
    return XiongWeights(bases, whiteners, offsets, constants, transitions, calibration, reaction)


def _fit_reaction_weights(
    matches: Sequence[MatchSegmentExamples],
    evidence_by_match: Sequence[FloatArray],
    music_weights: FloatArray,
) -> FloatArray:
    rows, labels = [], []
    for match, match_evidence in zip(matches, evidence_by_match, strict=True):
        background_filter, crowd_mask = BackgroundFilter(), match.compute_step_mask(*CROWD_KINDS)
        for levels, evidence, is_crowd in zip(match.levels, match_evidence, crowd_mask, strict=True):
            music_logit = float(evidence @ music_weights)
            if features := background_filter.process_step(BackgroundInput(levels, evidence, music_logit)):
                rows.append(features)
                labels.append(is_crowd)
    weights: FloatArray = fit_standardized_logistic_weights(np.array(rows), np.array(labels), balanced=False)[
        0
    ]
    weights[-1] -= REACTION_LOG_ODDS
    return weights


def _draw_ambience_examples(
    clips: Sequence[LabeledClip], rng: Generator, segment_count: int
) -> SegmentExamples:
    crowds = [clip.samples for clip in clips if clip.label == "crowd_ambience"]

    def draw_segment() -> FloatArray:
        crowd = choose_item(rng, crowds)
        start = rng.integers(max(len(crowd) - SEGMENT_SAMPLES, 1))
        return split_into_segments(crowd[start : start + SEGMENT_SAMPLES])[0]

    return extract_segment_examples(draw_segment() for _ in range(segment_count))


def fit_xiong(clips: list[LabeledClip], bank: SoundBank, rng: Generator, effort: float = 1.0) -> XiongWeights:
    """Fit the HMMs, then the class, music and reaction weights. `effort` scales the number of examples."""

    def scale_count(count: int, minimum: int = 40) -> int:
        return max(round(count * effort), minimum)

    sports = cycle_sports(scale_count(MATCH_COUNT, 2 * len(SIMULATED_SPORTS)))
    matches = [extract_match_examples(simulate_match(bank, rng, sport, MATCH_DURATION_S)) for sport in sports]
    isolated_by_class = [
        extract_segment_examples(
            draw_isolated_segments(bank, rng, name, scale_count(ISOLATED_SEGMENTS_PER_CLASS))
        )
        for name in CLASS_NAMES
    ]
    step_labels = np.concatenate([label_step_classes(match.truth, len(match.levels)) for match in matches])
    steps_by_model = [rng.permutation(np.flatnonzero(step_labels == model)) for model in range(MODEL_COUNT)]

    match_features = np.concatenate([match.features for match in matches])
    hmm_segment_count = scale_count(HMM_SEGMENTS_PER_CLASS)
    isolated_by_model = [*isolated_by_class, _draw_ambience_examples(clips, rng, hmm_segment_count // 2)]
    weights = _fit_hmms(
        [
            np.concatenate([match_features[steps[:hmm_segment_count]], isolated.features[:hmm_segment_count]])
            for steps, isolated in zip(steps_by_model, isolated_by_model, strict=True)
        ],
        rng,
    )

    classifier = SegmentClassifier(weights)
    evidence_by_match = [compute_segment_evidence(match, classifier) for match in matches]
    evidence = np.concatenate(evidence_by_match)
    calibration_count = scale_count(CALIBRATION_MATCH_SEGMENTS_PER_CLASS)
    # The last model is the background, which is not a class.
    evidence_by_class = [
        np.concatenate([evidence[steps[:calibration_count]], compute_segment_evidence(isolated, classifier)])
        for steps, isolated in zip(steps_by_model[:-1], isolated_by_class, strict=True)
    ]
    class_labels = np.repeat(np.arange(len(CLASS_NAMES)), list(map(len, evidence_by_class)))
    class_weights = fit_standardized_logistic_weights(
        np.concatenate(evidence_by_class), class_labels, balanced=True
    )
    is_advert = np.concatenate([match.compute_step_mask("advert") for match in matches])
    music_weights = fit_standardized_logistic_weights(evidence, is_advert, balanced=False)
    return replace(
        weights,
        calibration=np.r_[class_weights, music_weights],
        reaction=_fit_reaction_weights(matches, evidence_by_match, music_weights[0]),
    )
