"""Detection of a bat, club or racket hitting the ball (Rui et al., section 5.2)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from highlightd.detect.numeric import FloatArray, create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd.markers import Event
from highlightd.models import ModelWeights, check_array
from highlightd_kernels.layout import (
    FRAMES_PER_S,
    MAX_HIT_CANDIDATES,
    PATCH_SIZE,
    TEMPLATE_SIZE,
    VERIFIER_UNITS,
)
from highlightd_kernels.loader import kernels

HIT_KINDS = ("bat", "club", "racket")
MIN_HIT_SCORE = 0.05
CONFIDENT_HIT_SCORE = 0.5
REFRACTORY_S = {"bat": 10.0, "club": 10.0, "racket": 0.6}
"""The minimum interval between strokes. A candidate within it is probably a clap for the previous stroke."""
PRIOR_ODDS, REFRACTORY_PRIOR_ODDS = 8.0, 0.05


@dataclass(frozen=True, eq=False)
class HitWeights(ModelWeights):
    """Each array has one row for each of HIT_KINDS, except the verifier's shared `hidden` layer."""

    file_name = "hits.npz"
    templates: FloatArray
    precisions: FloatArray
    hidden: FloatArray
    outputs: FloatArray

    def __post_init__(self) -> None:
        check_array(self.templates, np.float32, len(HIT_KINDS), TEMPLATE_SIZE)
        check_array(self.precisions, np.float32, len(HIT_KINDS), TEMPLATE_SIZE)
        check_array(self.hidden, np.float32, PATCH_SIZE + 1, VERIFIER_UNITS)
        check_array(self.outputs, np.float32, len(HIT_KINDS), VERIFIER_UNITS + 2)


class HitCandidate(NamedTuple):
    time_s: float
    patch: FloatArray
    """The features around the transient, of shape (PATCH_SIZE,). Valid until the next step."""


class HitCandidateExtractor(Stage[Step, list[HitCandidate]]):
    """Finds the transients in a step."""

    def __init__(self) -> None:
        self._peak_frames = np.zeros(MAX_HIT_CANDIDATES, np.int64)
        self._patches = create_aligned_zeros((MAX_HIT_CANDIDATES, PATCH_SIZE))

    def process_step(self, step: Step, /) -> list[HitCandidate]:
        candidate_count = kernels.find_hit_candidates(step.window, self._peak_frames, self._patches)
        return [
            HitCandidate(step.start_s + self._peak_frames.item(index) / FRAMES_PER_S, self._patches[index])
            for index in range(candidate_count)
        ]


class HitDetector(Stage[Step, list[Event]]):
    """Scores transients as hits of one `kind`, with a template, a verifier network and a refractory prior."""

    state_fields = ("last_hit_s",)

    def __init__(self, weights: HitWeights, kind: str) -> None:
        row = HIT_KINDS.index(kind)
        self.template, self.precisions = weights.templates[row], weights.precisions[row]
        self._verifier = (weights.hidden, weights.outputs[row], create_aligned_zeros(VERIFIER_UNITS))
        self._candidate_extractor = HitCandidateExtractor()
        self.refractory_s = REFRACTORY_S[kind]
        self.last_hit_s = -self.refractory_s

    def process_step(self, step: Step, /) -> list[Event]:
        """Return the step's hits that score MIN_HIT_SCORE or more."""
        return self.score_candidates(self._candidate_extractor.process_step(step))

    def compute_probability(self, patch: FloatArray) -> float:
        """Return the probability that `patch` is a hit, without the refractory prior."""
        return float(kernels.compute_hit_probability(patch, self.template, self.precisions, *self._verifier))

    def score_candidates(self, candidates: Iterable[tuple[float, FloatArray]]) -> list[Event]:
        """Score (time_s, patch) pairs in time order, and return those that reach MIN_HIT_SCORE."""
        hits = []
        for time_s, patch in candidates:
            probability = self.compute_probability(patch)
            odds = PRIOR_ODDS if time_s >= self.last_hit_s + self.refractory_s else REFRACTORY_PRIOR_ODDS
            score = round(odds * probability / (odds * probability + 1 - probability), 3)
            if score >= CONFIDENT_HIT_SCORE:
                self.last_hit_s = time_s
            if score >= MIN_HIT_SCORE:
                hits.append(Event("hit", round(time_s, 2), round(time_s, 2), score))
        return hits


def get_max_hit_score(hits: Sequence[Event]) -> float:
    """Return the highest score in `hits`, or 0 if it is empty."""
    return max(hit.score for hit in hits) if hits else 0.0
