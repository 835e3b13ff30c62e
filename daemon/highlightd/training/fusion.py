"""Fit the fused method's logistic weights on the sound classifier's out-of-fold predictions."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from highlightd.detect.cues.advert_detector import AdvertDetector
from highlightd.detect.cues.hits import HitDetector, HitWeights
from highlightd.detect.cues.networks import SoundModel
from highlightd.detect.cues.types import SoundProbabilities
from highlightd.detect.methods.evidence import EvidenceExtractor, EvidenceInput
from highlightd.detect.methods.fused import FusionWeights
from highlightd.detect.methods.rui import RuiWeights
from highlightd.evaluation.truth import filter_spans
from highlightd.models import Models
from highlightd.settings import SPORTS
from highlightd.training.logistic_regression import fit_logistic_weights
from highlightd.training.match_features import MatchFeatures
from highlightd_kernels.layout import STEP_S

ONSET_MARGIN_S = 2.0
"""The start of a reaction is indistinguishable from a transient noise, so these seconds have zero weight."""
DECAY_MARGIN_S = 4.0
"""The steps within this time after a reaction have zero weight."""
GENERIC_SPORT_PROBABILITY = 0.3
NO_HIT_MICROPHONE_PROBABILITY = 0.15
CONTINUOUS_PLAY_NEGATIVE_WEIGHT = 2.5
"""A simulated match has a highlight every 40 s. Real sports without hits, such as soccer, have far fewer."""
LABEL_COLUMN, WEIGHT_COLUMN = -2, -1

type Fold = tuple[SoundModel, Sequence[MatchFeatures]]
"""A sound model, and matches that share no speaker or crowd with its training data."""


def _compute_hit_probabilities(match: MatchFeatures, hit_kind: str | None, models: Models) -> np.ndarray:
    """Return the maximum hit probability of each step."""
    probabilities = np.zeros(len(match.statistics))
    if hit_kind:
        candidates = zip(match.candidate_times_s, match.candidate_patches.astype(np.float32), strict=True)
        for hit in HitDetector(models.get(HitWeights), hit_kind).score_candidates(candidates):
            step_index = min(int(hit.start / STEP_S), len(probabilities) - 1)
            probabilities[step_index] = max(probabilities[step_index], hit.score)
    return probabilities


def _build_examples(
    match: MatchFeatures, sound_model: SoundModel, models: Models, rng: Generator
) -> np.ndarray:
    """Return one row per step: the evidence values, the label (1 in a reaction) and the sample weight."""
    sport = SPORTS["generic" if rng.random() < GENERIC_SPORT_PROBABILITY else match.sport]
    rui_weights, hit_probabilities = (
        models.get(RuiWeights),
        _compute_hit_probabilities(match, sport.hit, models),
    )
    hit_probabilities *= rng.random() >= NO_HIT_MICROPHONE_PROBABILITY
    memory, advert_detector = sound_model.initial_memory.copy(), AdvertDetector()
    evidence_extractor, rows = EvidenceExtractor(sport), []
    for index, contrasts in enumerate(match.contrasts):
        channels = match.channels[index, None, None]
        sounds = SoundProbabilities(*sound_model.predict_step(channels, contrasts, memory))
        content = advert_detector.process_step(sounds)
        prosody = rui_weights.compute_excited_probability(match.prosody[index])
        evidence = evidence_extractor.process_step(
            EvidenceInput(
                sounds, content.advert, match.statistics[index], contrasts, prosody, hit_probabilities[index]
            )
        )
        rows.append([*evidence.values.tolist(), 0, content.sport])
    examples, step_ends_s = np.array(rows, np.float32), (np.arange(len(rows)) + 1) * STEP_S
    for reaction in filter_spans(match.truth, "reaction"):
        is_positive = (reaction.start + ONSET_MARGIN_S <= step_ends_s) & (step_ends_s <= reaction.end)
        is_near = (reaction.start < step_ends_s) & (step_ends_s < reaction.end + DECAY_MARGIN_S)
        examples[is_positive, LABEL_COLUMN] = 1
        examples[is_near & ~is_positive, WEIGHT_COLUMN] = 0
    if sport.hit is None:
        examples[examples[:, LABEL_COLUMN] == 0, WEIGHT_COLUMN] *= CONTINUOUS_PLAY_NEGATIVE_WEIGHT
    return examples


def fit_fusion(folds: Sequence[Fold], models: Models, rng: Generator) -> FusionWeights:
    """Fit the fusion weights. `models` must contain RuiWeights and HitWeights."""
    examples = np.concatenate(
        [
            _build_examples(match, sound_model, models, rng)
            for sound_model, matches in folds
            for match in matches
        ]
    )
    evidence, labels, weights = (
        examples[:, :LABEL_COLUMN],
        examples[:, LABEL_COLUMN],
        examples[:, WEIGHT_COLUMN],
    )
    return FusionWeights(fit_logistic_weights(evidence, labels, weights, l2_penalty=20.0))
