"""Xiong, Radhakrishnan, Divakaran and Huang (2003): a highlight is sustained applause or cheering."""

from operator import mul

from highlightd.detect.cues.types import StepCues
from highlightd.detect.event_spans import SpanTracker, StepProbability
from highlightd.detect.methods.base import DetectionMethod, MethodOutput
from highlightd.detect.methods.xiong_background import BackgroundFilter, BackgroundInput, get_levels
from highlightd.detect.methods.xiong_classifier import (
    APPLAUSE,
    CHEERING,
    SegmentClassifier,
    SegmentFeatureExtractor,
    XiongWeights,
    get_segment_frames,
)
from highlightd.detect.methods.xiong_grouping import MAX_STEP_EVIDENCE, ReactionGrouper, SegmentEvidence
from highlightd.detect.numeric import sigmoid
from highlightd.detect.step import Step
from highlightd.markers import Event
from highlightd.models import Models
from highlightd.settings import AnalysisSettings

MIN_EXCITEMENT_PER_PRESENCE = 0.05
BACKGROUND_SCORES = (-MAX_STEP_EVIDENCE, 0.5)


class XiongMethod(DetectionMethod):
    """Runs segment features -> HMM classifier -> background filter -> reaction grouping."""

    state_fields = ("background_filter", "grouper", "advert_tracker")

    def __init__(self, settings: AnalysisSettings, models: Models) -> None:
        self.share = settings.share
        self.weights = models.get(XiongWeights)
        self.feature_extractor, self.classifier = SegmentFeatureExtractor(), SegmentClassifier(self.weights)
        self.background_filter, self.grouper = BackgroundFilter(), ReactionGrouper()
        self.advert_tracker = SpanTracker("advert", max_gap_s=8.0, min_duration_s=8.0)
        self._reaction_weights: list[float] = self.weights.reaction.tolist()

    def process_step(self, cues: StepCues, /) -> MethodOutput:
        start_s, is_audible = cues.step.start_s, cues.step.is_fully_audible
        reaction, applause = self.score_segment(cues.step)
        events = self.grouper.process_step(SegmentEvidence(start_s, reaction, applause - 0.5))
        music = self.background_filter.music_probability * is_audible
        events += self.advert_tracker.process_step(StepProbability(start_s, music))
        presence = sigmoid(reaction) * is_audible
        excitement = max(self.grouper.compute_excitement(self.share), MIN_EXCITEMENT_PER_PRESENCE * presence)
        reported_cues = {"applause": presence * applause, "cheering": presence * (1 - applause)}
        return MethodOutput(excitement, presence, reported_cues, events)

    def flush(self) -> list[Event]:
        return self.grouper.flush() + self.advert_tracker.flush()

    def score_segment(self, step: Step) -> tuple[float, float]:
        """Return the log odds of a crowd reaction, and the probability that it is applause, not cheering.

        This advances the background filter, so call it once per step.
        """
        if not step.is_fully_audible:
            return BACKGROUND_SCORES
        evidence = self.classifier.process_step(self.feature_extractor.process_step(get_segment_frames(step)))
        *logits, music_logit = (self.weights.calibration @ evidence).tolist()
        features = self.background_filter.process_step(
            BackgroundInput(get_levels(step), evidence, music_logit)
        )
        if features is None:
            return BACKGROUND_SCORES
        reaction = sum(map(mul, features, self._reaction_weights, strict=True))
        return reaction, sigmoid(logits[APPLAUSE] - logits[CHEERING])
