"""Huang and Cox's event grammar of a tennis point: a semi-Markov model, and its input features."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines
from highlightd.detect.cues.types import StepCues
from highlightd.detect.numeric import FloatArray, clamp_magnitude, create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd.models import ModelWeights, check_array
from highlightd_kernels import layout
from highlightd_kernels.classifiers.gaussian_layout import AGES, CALL_MEMORY_STEPS, EVENTS
from highlightd_kernels.layout import LANES
from highlightd_kernels.loader import kernels

GRAMMAR_FEATURE_COUNT = 13
LOG_ODDS_SMOOTHING = 0.02
LEVEL_HISTORY_STEPS = 120
MAX_LEVEL_RISE = 4.0
"""In natural logarithms of power."""


@dataclass(frozen=True, eq=False)
class UmpireWeights(ModelWeights):
    """The grammar's trained parameters. They contain nothing about any umpire's voice."""

    file_name = "umpire.npz"
    file_keys: ClassVar = {"continuation": "lingering", "emissions": "hearing"}
    bigram: FloatArray
    """P(next event | event)."""
    timing: FloatArray
    """P(the event lasts 1, 2, ... steps | event, next event); the last value is for AGES steps or more."""
    continuation: FloatArray
    """The probability that an event which has lasted AGES steps lasts one more."""
    emissions: FloatArray
    """The linear map from a step's features to the log-likelihood of each event."""

    def __post_init__(self) -> None:
        check_array(self.bigram, np.float32, EVENTS, EVENTS)
        check_array(self.timing, np.float32, EVENTS, EVENTS, AGES)
        check_array(self.continuation, np.float32, EVENTS)
        check_array(self.emissions, np.float32, EVENTS, GRAMMAR_FEATURE_COUNT)
        for name, values in (
            ("bigram", self.bigram),
            ("timing", self.timing),
            ("continuation", self.continuation),
        ):
            if not ((values > 0) & (values < 1)).all():
                raise ValueError(
                    f"{name} ranges from {values.min()} to {values.max()}; "
                    "expected each probability to be above 0 and below 1"
                )

    def compute_transitions(self) -> FloatArray:
        """Return equation 3 as transition probabilities, of shape (EVENTS, EVENTS + 1, AGES).

        Element [event, next, age] is the probability of changing to `next`; `next == EVENTS` is no change.
        """
        ending = self.bigram[:, :, None] * self.timing
        survival = ending.sum(axis=1, keepdims=True)[..., ::-1].cumsum(axis=2)[..., ::-1]
        changes = ending / survival
        changes[..., -1] *= 1 - self.continuation[:, None]
        return np.concatenate([changes, np.maximum(1 - changes.sum(axis=1, keepdims=True), 0)], axis=1)


def compute_log_odds(probability: float) -> float:
    """Return the log odds of `probability`, smoothed so that 0 and 1 give finite values."""
    return math.log((probability + LOG_ODDS_SMOOTHING) / (1 - probability + LOG_ODDS_SMOOTHING))


class GrammarFeatureExtractor(Stage[StepCues, list[float]]):
    """Computes the grammar's GRAMMAR_FEATURE_COUNT features. None depends on the speaker's timbre."""

    state_fields = ("baselines",)

    def __init__(self) -> None:
        self.baselines = TrailingBaselines([(NO_PRIOR, 1)] * 2, LEVEL_HISTORY_STEPS)

    def process_step(self, cues: StepCues, /) -> list[float]:
        sounds, advert, statistics = cues.sounds, cues.content.advert, cues.step.statistics
        crowd, is_audible = sounds.crowd, cues.step.is_fully_audible
        floor = (statistics[layout.BAND_FLOORS + 1] + statistics[layout.BAND_FLOORS + 2]) / 2
        level, voiced_share = statistics[layout.LEVEL_MEAN], statistics[layout.VOICED_SHARE]
        floor_baseline, level_baseline = self.baselines.update(
            (floor, level), [is_audible and advert < 0.5] * 2
        )
        floor_rise, level_rise = (
            (floor - floor_baseline, level - level_baseline) if is_audible else (0.0, -MAX_LEVEL_RISE)
        )
        return [
            *map(compute_log_odds, (crowd, cues.hit, sounds.speech, sounds.music, advert, voiced_share)),
            clamp_magnitude(floor_rise, MAX_LEVEL_RISE),
            clamp_magnitude(level_rise, MAX_LEVEL_RISE),
            crowd,
            sounds.speech,
            voiced_share,
            min(max(floor_rise, 0.0), MAX_LEVEL_RISE),
            1.0,
        ]


@dataclass(slots=True)
class GrammarInput:
    step_index: int
    features: FloatArray
    """Shape (GRAMMAR_FEATURE_COUNT,)."""
    umpire_evidence: float
    """Added to the log-likelihood of the umpire event, in nats."""


class PointGrammar(Stage[GrammarInput, list[float]]):
    """A forward filter over (event, age) states, with fixed-lag smoothing of the umpire event."""

    state_fields = ("paths", "posteriors")

    def __init__(self, weights: UmpireWeights) -> None:
        self.paths = create_aligned_zeros((EVENTS, AGES, LANES))
        self.paths[..., CALL_MEMORY_STEPS] = 1 / (EVENTS * AGES)
        self.posteriors = np.zeros(EVENTS + CALL_MEMORY_STEPS, np.float32)
        self._emissions = weights.emissions
        self._transitions = weights.compute_transitions()
        self._scratch = create_aligned_zeros((EVENTS, LANES))

    def process_step(self, step: GrammarInput, /) -> list[float]:
        """Return the probability of each event in this step, then of a call 0, 1, ... steps earlier."""
        kernels.advance_grammar(
            step.features,
            self._emissions,
            step.umpire_evidence,
            self._transitions,
            step.step_index,
            self.paths,
            self._scratch,
            self.posteriors,
        )
        posteriors: list[float] = self.posteriors.tolist()
        return posteriors
