"""Fit the tennis point grammar (event order, timing and emission weights) on simulated matches."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from highlightd.detect.cues.hits import HitDetector, HitWeights, get_max_hit_score
from highlightd.detect.cues.networks import SoundModel
from highlightd.detect.cues.sound_classifier import SoundClassifier
from highlightd.detect.cues.types import StepCues
from highlightd.detect.cues.umpire_grammar import GrammarFeatureExtractor, UmpireWeights
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.models import Models
from highlightd.training.logistic_regression import fit_standardized_logistic_weights
from highlightd.training.match_features import MATCH_DURATION_S
from highlightd.training.simulation.mixing import compute_coverage, simulate_match
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd_kernels.classifiers.gaussian_layout import (
    ADVERT,
    AGES,
    COMMENTARY,
    CROWD,
    EVENTS,
    HIT,
    LULL,
    PAUSE,
    RALLY,
    UMPIRE,
)
from highlightd_kernels.layout import STEP_S

MATCH_COUNT = 60
BIGRAM_SMOOTHING = 0.003
TIMING_SMOOTHING = 0.03
"""Real matches are less regular than simulated ones, so no event order or duration gets zero probability."""
TIMING_BLUR_STEPS = 0.5
MAX_CALL_STEPS = 5
EMISSION_SCALE = 0.7
"""Errors of adjacent steps are correlated, so the emission logits are scaled down."""
SILENCE_AFTER_EVENT = {HIT: RALLY, CROWD: LULL, UMPIRE: PAUSE, COMMENTARY: PAUSE, ADVERT: PAUSE}


def iterate_tennis_cues(samples: FloatArray, models: Models) -> Iterator[StepCues]:
    """Yield the umpire detector's input for each step. Its arrays are valid only until the next step."""
    sound_classifier = SoundClassifier(models.get(SoundModel))
    hit_detector = HitDetector(models.get(HitWeights), "racket")
    for step in iterate_clip_steps(samples):
        yield StepCues(
            step, *sound_classifier.process_step(step), get_max_hit_score(hit_detector.process_step(step))
        )


def label_step_events(truth: list[TruthSpan], step_count: int) -> list[int]:
    """Return each step's grammar event. A silent step's event depends on the last one, which predicts the next."""
    is_advert, is_umpire, is_crowd, is_speech = (
        compute_coverage(truth, kinds, step_count, STEP_S) > 0.5
        for kinds in (("advert",), ("umpire",), ("applause", "cheering"), ("speech",))
    )
    hit_indices = {int(hit.start / STEP_S) for hit in filter_spans(truth, "hit")}
    events, event = [], COMMENTARY
    for index in range(step_count):
        if is_advert[index]:
            event = ADVERT
        elif is_umpire[index]:
            event = UMPIRE
        elif is_crowd[index]:
            event = CROWD
        elif index in hit_indices:
            event = HIT
        elif is_speech[index]:
            event = COMMENTARY
        else:
            event = SILENCE_AFTER_EVENT.get(event, event)
        events.append(event)
    return events


def fit_grammar(event_sequences: Sequence[Sequence[int]]) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the `bigram`, `timing` and `continuation` arrays of UmpireWeights."""
    counts, overflow_steps = np.zeros((EVENTS, EVENTS, AGES)), np.ones(EVENTS)
    for events in event_sequences:
        runs = [(event, len(list(run))) for event, run in groupby(events)]
        for (event, step_count), (next_event, _) in pairwise(runs):
            counts[event, next_event, min(step_count, AGES) - 1] += 1
            overflow_steps[event] += max(step_count - AGES, 0)
    bigram = counts.sum(axis=2) / np.maximum(counts.sum(axis=(1, 2)), 1)[:, None] + BIGRAM_SMOOTHING
    bigram /= bigram.sum(axis=1, keepdims=True)
    # A rare pair of events backs off to the duration distribution of its first event.
    timing = counts + (counts.sum(axis=1, keepdims=True) + 1e-3) / (
        counts.sum(axis=(1, 2), keepdims=True) + 1
    )
    timing[..., :-1] = gaussian_filter1d(timing[..., :-1], TIMING_BLUR_STEPS, axis=2)
    timing = (1 - TIMING_SMOOTHING) * timing / timing.sum(axis=2, keepdims=True) + TIMING_SMOOTHING / AGES
    # Penalise long calls. Otherwise a call would extend over any commentary that resembles the umpire's voice.
    timing[UMPIRE, :, MAX_CALL_STEPS:] *= 1e-3 ** np.linspace(1, 3, AGES - MAX_CALL_STEPS)
    timing /= timing.sum(axis=2, keepdims=True)
    continuation = overflow_steps / (overflow_steps + counts[..., -1].sum(axis=1) + 1)
    return bigram.astype(np.float32), timing.astype(np.float32), continuation.astype(np.float32)


def fit_umpire(bank: SoundBank, models: Models, rng: Generator, effort: float = 1.0) -> UmpireWeights:
    """Fit on MATCH_COUNT * `effort` matches, or more until every event has occurred.

    `models` must contain SoundModel and HitWeights.
    """
    features: list[list[float]] = []
    event_sequences: list[list[int]] = []
    while len(event_sequences) < MATCH_COUNT * effort or len(set().union(*event_sequences)) < EVENTS:
        match, extractor = simulate_match(bank, rng, "tennis", MATCH_DURATION_S), GrammarFeatureExtractor()
        match_features = [extractor.process_step(cues) for cues in iterate_tennis_cues(match.samples, models)]
        features += match_features
        event_sequences.append(label_step_events(match.truth, len(match_features)))
    emissions = fit_standardized_logistic_weights(
        np.array(features), np.concatenate(event_sequences), balanced=True
    )
    return UmpireWeights(*fit_grammar(event_sequences), np.float32(EMISSION_SCALE) * emissions)
