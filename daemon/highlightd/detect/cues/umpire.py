"""Huang and Cox: detection of the chair umpire's calls by their timing in a point, then by their voice."""

from typing import Any, NamedTuple

import numpy as np

from highlightd.detect.cues.types import StepCues
from highlightd.detect.cues.umpire_grammar import (
    GRAMMAR_FEATURE_COUNT,
    GrammarFeatureExtractor,
    GrammarInput,
    PointGrammar,
    UmpireWeights,
    compute_log_odds,
)
from highlightd.detect.cues.umpire_voices import MAX_REFINEMENTS, VoiceModels
from highlightd.detect.numeric import create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd.markers import Event
from highlightd.models import Models
from highlightd_kernels.classifiers.gaussian_layout import (
    ADVERT,
    CALL_MEMORY_STEPS,
    CROWD,
    EVENTS,
    VOICE_FEATURES,
)
from highlightd_kernels.layout import FRAMES_PER_S, STEP_FRAMES, STEP_S
from highlightd_kernels.loader import kernels

LAG_STEPS = 2
"""A step is classified, and its frames enter the reservoirs, after this many more steps."""
REFIT_INTERVAL_STEPS = 60
SEARCH_STEPS = 10
"""The paper searches for the umpire in the five seconds after a crowd event."""
MIN_CANDIDATE_PROBABILITY, MAX_COMMENTARY_PROBABILITY = 0.1, 0.05
"""The limits on a step's call probability for its frames to enter each reservoir."""
VOICE_WEIGHT = 0.04
"""Frames 10 ms apart are strongly correlated, so each contributes this fraction of its log-likelihood ratio."""
MIN_CALL_PROBABILITY = 0.35
CALL_EDGE_RATIO = 0.7
"""A call extends over the adjacent steps whose probability is at least this fraction of its peak."""
MIN_CALL_GAP_S = 5.0


class _StepSummary(NamedTuple):
    voiced_frame_count: int
    voiced_start_s: float
    voiced_end_s: float
    is_crowd: bool
    is_advert: bool


class UmpireDetector(Stage[StepCues, list[Event]]):
    """Runs two grammars. One uses timing only, and selects the training frames of the voice models, so that
    a wrong voice model cannot reinforce itself. The other adds the voice models and detects the calls.

    `refinement_count` limits the refinements of each voice model fit. None disables the voice models.
    """

    state_fields = (
        "feature_extractor",
        "timing_grammar",
        "voice_grammar",
        "voice_models",
        "voiced_frames",
        "recent_steps",
        "last_crowd_index",
        "last_end_s",
    )

    def __init__(self, models: Models, *, refinement_count: int | None = MAX_REFINEMENTS) -> None:
        weights = models.get(UmpireWeights)
        self.refinement_count = refinement_count
        self.feature_extractor, self.voice_models = GrammarFeatureExtractor(), VoiceModels()
        self.timing_grammar, self.voice_grammar = PointGrammar(weights), PointGrammar(weights)
        self.voiced_frames = create_aligned_zeros((LAG_STEPS + 1, STEP_FRAMES, VOICE_FEATURES), np.int16)
        """A ring buffer, indexed by step."""
        self.recent_steps = [_StepSummary(0, 0.0, 0.0, False, False)] * CALL_MEMORY_STEPS
        """Newest first."""
        self.last_crowd_index = -SEARCH_STEPS - 1
        self.last_end_s = -MIN_CALL_GAP_S
        self._features = np.zeros(GRAMMAR_FEATURE_COUNT, np.float32)
        self._voiced_range = np.zeros(2, np.int64)

    def restore_state(self, state: dict[str, Any]) -> None:
        super().restore_state(state)
        self.recent_steps = [_StepSummary(*summary) for summary in self.recent_steps]

    def process_step(self, cues: StepCues, /) -> list[Event]:
        """Return the call that this step confirms, if any. A call is returned at most 2 s after its end."""
        index, features = cues.step.index, self._features
        voiced_frames = self.voiced_frames[index % len(self.voiced_frames)]
        voiced_count = kernels.extract_voiced_frames(cues.step.frames, voiced_frames, self._voiced_range)
        first_frame, last_frame = self._voiced_range.tolist()
        features[:] = self.feature_extractor.process_step(cues)
        timing_posteriors = self.timing_grammar.process_step(GrammarInput(index, features, 0.0))
        voice_evidence = VOICE_WEIGHT * self.voice_models.compute_log_ratio(voiced_frames[:voiced_count])
        voice_posteriors = self.voice_grammar.process_step(GrammarInput(index, features, voice_evidence))
        summary = _StepSummary(
            voiced_count,
            index * STEP_S + first_frame / FRAMES_PER_S,
            index * STEP_S + (last_frame + 1) / FRAMES_PER_S,
            timing_posteriors[CROWD] > 0.5,
            timing_posteriors[ADVERT] > 0.5,
        )
        self.recent_steps = [summary, *self.recent_steps[:-1]]
        self._store_training_frames(index - LAG_STEPS, timing_posteriors[EVENTS + LAG_STEPS])
        if index % REFIT_INTERVAL_STEPS == 0 and self.refinement_count is not None:
            self.voice_models.refit_mixtures(self.refinement_count)
        return self._extract_call(voice_posteriors[EVENTS:], LAG_STEPS)

    def flush(self) -> list[Event]:
        """Return any call that peaks in the last LAG_STEPS steps."""
        probabilities = self.voice_grammar.posteriors[EVENTS:].tolist()
        return [call for lag in reversed(range(LAG_STEPS)) for call in self._extract_call(probabilities, lag)]

    def _store_training_frames(self, index: int, call_probability: float) -> None:
        """Add the voiced frames of step `index`, which is LAG_STEPS old, to the reservoirs."""
        summary = self.recent_steps[LAG_STEPS]
        if summary.is_crowd:
            self.last_crowd_index = index
        if not summary.voiced_frame_count or summary.is_advert:
            return
        frames = self.voiced_frames[index % len(self.voiced_frames), : summary.voiced_frame_count]
        if call_probability > MIN_CANDIDATE_PROBABILITY or 0 < index - self.last_crowd_index <= SEARCH_STEPS:
            self.voice_models.candidate_reservoir.add_frames(frames, compute_log_odds(call_probability))
        if call_probability < MAX_COMMENTARY_PROBABILITY:
            self.voice_models.commentary_reservoir.add_frames(frames, 0.0)

    def _extract_call(self, probabilities: list[float], lag: int) -> list[Event]:
        """Return the call that peaks `lag` steps ago, if any. `probabilities` is newest first."""
        peak = probabilities[lag]
        if (
            peak < MIN_CALL_PROBABILITY
            or peak < probabilities[max(lag - 1, 0)]
            or self.recent_steps[lag].is_advert
        ):
            return []
        newest = oldest = lag
        while newest and probabilities[newest - 1] >= CALL_EDGE_RATIO * peak:
            newest -= 1
        while oldest < CALL_MEMORY_STEPS - 1 and probabilities[oldest + 1] >= CALL_EDGE_RATIO * peak:
            oldest += 1
        voiced_steps = [step for step in self.recent_steps[newest : oldest + 1] if step.voiced_frame_count]
        if (
            not voiced_steps
            or (start_s := voiced_steps[-1].voiced_start_s) < self.last_end_s + MIN_CALL_GAP_S
        ):
            return []
        self.last_end_s = voiced_steps[0].voiced_end_s
        return [Event("umpire", round(start_s, 2), round(self.last_end_s, 2), round(min(peak, 1.0), 3))]
