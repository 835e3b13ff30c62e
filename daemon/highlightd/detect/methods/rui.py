"""Rui, Gupta and Acero (2000): a highlight is excited speech shortly after a hit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.cues.types import StepCues
from highlightd.detect.event_spans import SpanTracker, StepProbability
from highlightd.detect.methods.base import DetectionMethod, MethodOutput
from highlightd.detect.methods.prosody import (
    PROSODY_FEATURE_COUNT,
    PROSODY_LEVEL_INDEX,
    ProsodyExtractor,
    quantize_prosody,
)
from highlightd.detect.numeric import FloatArray, sigmoid
from highlightd.detect.step import Step
from highlightd.markers import Event
from highlightd.models import Models, ModelWeights, check_array
from highlightd.settings import AnalysisSettings
from highlightd_kernels import layout
from highlightd_kernels.loader import kernels

SEGMENT_STEPS = 10
HIT_SEARCH_STEPS = 10
CONFIDENCE_WITHOUT_HIT = 0.3
SUSTAINED_VOICED_SHARE_RANGE = (0.5, 0.8)
"""The voiced shares that map to speech probabilities of 0 and 1, whatever the MFCC motion."""


@dataclass(frozen=True, eq=False)
class RuiWeights(ModelWeights):
    """The speech detector, and the fixed-point SVM for excited speech."""

    file_name = "rui.npz"
    speech: FloatArray
    """Logistic weights for the level and the MFCC motion, then the bias."""
    means: FloatArray
    scales: FloatArray
    vectors: NDArray[np.int16]
    weights: NDArray[np.int32]
    bias: NDArray[np.int32]

    def __post_init__(self) -> None:
        check_array(self.speech, np.float32, 3)
        check_array(self.means, np.float32, PROSODY_FEATURE_COUNT)
        check_array(self.scales, np.float32, PROSODY_FEATURE_COUNT)
        check_array(self.vectors, np.int16, len(self.weights), PROSODY_FEATURE_COUNT)
        check_array(self.weights, np.int32, len(self.vectors))
        check_array(self.bias, np.int32, 1)

    def compute_excited_probability(self, prosody: list[float]) -> float:
        """Return the SVM's probability that speech with these prosody features is excited."""
        features = quantize_prosody(prosody, self.means, self.scales)
        probability = kernels.compute_svm_probability(features, self.vectors, self.weights, self.bias.item())
        return float(probability / layout.ONE)


class RuiMethod(DetectionMethod):
    """The paper's best speech detector, classifier and fusion. Benchmarks override each to test the others."""

    state_fields = ("prosody_extractor", "excited_history", "hit_history", "span_tracker")
    hold_ratio = 0.7  # Calm speech already scores about 0.3.
    lag_steps = SEGMENT_STEPS // 2

    def __init__(self, settings: AnalysisSettings, models: Models) -> None:
        self.weights = models.get(RuiWeights)
        self.sport_has_hits = settings.sport_parameters.hit is not None
        self.prosody_extractor = ProsodyExtractor()
        self.excited_history = [0.0] * SEGMENT_STEPS
        self.hit_history = [0.0] * (SEGMENT_STEPS + HIT_SEARCH_STEPS)
        self.span_tracker = SpanTracker("excited_speech", max_gap_s=1.5, min_duration_s=1.5)
        self._speech_weights: list[float] = self.weights.speech.tolist()

    def process_step(self, cues: StepCues, /) -> MethodOutput:
        step = cues.step
        prosody = self.prosody_extractor.process_step(step)
        presence = step.statistics[layout.AUDIBLE_SHARE] * self.compute_speech_probability(step, prosody)
        presence *= self.compute_excited_probability(prosody)
        self.excited_history = [*self.excited_history[1:], presence]
        self.hit_history = [*self.hit_history[1:], cues.hit]
        events = self.span_tracker.process_step(StepProbability(step.start_s, presence))
        excited_speech = sum(self.excited_history) / SEGMENT_STEPS
        if not self.sport_has_hits:
            return MethodOutput(excited_speech, presence, {"excited_speech": excited_speech}, events)
        hit = max(self.hit_history)
        reported_cues = {"excited_speech": excited_speech, "hit": hit}
        return MethodOutput(self.fuse_cues(excited_speech, hit), presence, reported_cues, events)

    def flush(self) -> list[Event]:
        return self.span_tracker.flush()

    def compute_speech_probability(self, step: Step, prosody: list[float]) -> float:
        """Return the probability of speech, from the level and the MFCC motion or from sustained voicing."""
        level_weight, motion_weight, bias = self._speech_weights
        probability = sigmoid(
            level_weight * prosody[PROSODY_LEVEL_INDEX]
            + motion_weight * step.statistics[layout.MFCC_MOTION]
            + bias
        )
        # A sustained vowel ("goooal") has no MFCC motion, so the paper's rule alone misses the best highlights.
        low, high = SUSTAINED_VOICED_SHARE_RANGE
        return max(probability, min((step.statistics[layout.VOICED_SHARE] - low) / (high - low), 1.0))

    def compute_excited_probability(self, prosody: list[float]) -> float:
        """Return the probability that the speech is excited."""
        return self.weights.compute_excited_probability(prosody)

    def fuse_cues(self, excited_speech: float, hit: float) -> float:
        """Apply conditional fusion: P(E) = P(CF) P(ES), with P(CF | hit) = 1 and P(CF | no hit) = 0.3."""
        return (CONFIDENCE_WITHOUT_HIT + (1 - CONFIDENCE_WITHOUT_HIT) * hit) * excited_speech
