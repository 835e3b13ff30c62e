"""The default method: the highlight network, a logistic model over all other cues, and arousal."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from highlightd.detect.ablation import Ablation
from highlightd.detect.cues.highlight_classifier import HighlightClassifier
from highlightd.detect.cues.networks import HighlightModel
from highlightd.detect.cues.strokes import STROKE_SCORE, StrokeDetector
from highlightd.detect.cues.types import StepCues
from highlightd.detect.event_spans import SoundEventTracker
from highlightd.detect.methods.base import DetectionMethod, MethodOutput
from highlightd.detect.methods.calibration import CalibrationInput, ScoreCalibrator
from highlightd.detect.methods.evidence import EvidenceExtractor, EvidenceInput
from highlightd.detect.methods.prosody import ProsodyExtractor
from highlightd.detect.methods.rui import RuiWeights
from highlightd.detect.numeric import FloatArray
from highlightd.markers import Event
from highlightd.models import Models, ModelWeights, check_array
from highlightd.settings import AnalysisSettings
from highlightd_kernels.classifiers.fusion_layout import EVIDENCE
from highlightd_kernels.layout import AUDIBLE_SHARE

AROUSAL_WEIGHT, TYPICAL_AROUSAL = 0.4, 0.7
"""Arousal only adds to the models' log odds, because its baselines are wrong after a change of commentator."""
HELD_VOICE_WEIGHT, HELD_VOICE_INDEX = 3.0, EVIDENCE.index("held")
"""For a high, unbroken voice, as in a goal call."""
MAX_NON_SPORT_EXCITEMENT = 0.4
"""The excitement is capped at the sport probability, or at this if that is lower, so an advert makes no marker."""
VOICE_OFFSET, VOICE_AROUSAL_WEIGHT, VOICE_SPEECH_WEIGHT = -3.5, 2.5, 4.0
VOICE_PLAY_LEVEL, VOICE_PLAY_PENALTY = 0.7, 3.0
"""The log odds of a reaction by voice alone, and their penalty per unit of play probability below a level."""
RALLY_REACTION_S, STROKE_MEMORY_S, NO_RALLY_PENALTY = 8.0, 300.0, 6.0
"""Where strokes are audible, a reaction that comes long after the last one is not about a point."""
REPORTED_CUES = [(name, EVIDENCE.index(name)) for name in ("excited_speech", "applause", "cheering")]


@dataclass(frozen=True, eq=False)
class FusionWeights(ModelWeights):
    file_name = "fusion.npz"
    weights: FloatArray
    """One weight for each of EVIDENCE, then the bias."""

    def __post_init__(self) -> None:
        check_array(self.weights, np.float32, len(EVIDENCE) + 1)


class FusedMethod(DetectionMethod):
    """Combines two estimates of the odds of a highlight, and calibrates the result.

    The first is a fixed weighting of the two trained models. The second covers a commentator who reacts without a
    crowd, which the real training audio lacks. Its weights are set, not fitted, and it also ranks weak candidates.
    """

    state_fields = (
        "highlight_classifier",
        "prosody_extractor",
        "evidence_extractor",
        "stroke_detector",
        "last_stroke_s",
        "calibrator",
        "event_tracker",
    )
    needs_sounds = True
    hold_ratio = 0.5
    lag_steps = 1

    def __init__(
        self, settings: AnalysisSettings, models: Models, ablations: Collection[Ablation] = ()
    ) -> None:
        sport, weights = settings.sport_parameters, models.get(FusionWeights).weights
        self.weights, self.bias = weights[:-1], weights.item(-1)
        self.network_weight = 0.0 if Ablation.HIGHLIGHT_NETWORK in ablations else sport.network_weight
        self.use_arousal = Ablation.AROUSAL not in ablations
        self.rui_weights = models.get(RuiWeights)
        self.highlight_classifier = HighlightClassifier(models.get(HighlightModel))
        self.prosody_extractor = ProsodyExtractor()
        self.evidence_extractor = EvidenceExtractor(sport)
        self.stroke_detector = StrokeDetector() if sport.has_rallies else None
        self.last_stroke_s = -math.inf
        self.calibrator = ScoreCalibrator(sport.bias, use_history=Ablation.HISTORY not in ablations)
        self.event_tracker = SoundEventTracker()

    def process_step(self, cues: StepCues, /) -> MethodOutput:
        step, sounds, content = cues.step, cues.sounds, cues.content
        prosody = self.rui_weights.compute_excited_probability(self.prosody_extractor.process_step(step))
        values, arousal = self.evidence_extractor.process_step(
            EvidenceInput(sounds, content.advert, step.statistics_array, cues.contrasts, prosody, cues.hit)
        )
        network_log_odds, play = self.highlight_classifier.process_step(cues)
        reported_cues = {name: values.item(index) for name, index in REPORTED_CUES}
        excess_arousal = arousal - TYPICAL_AROUSAL if self.use_arousal else 0.0
        model_log_odds = (
            self.network_weight * network_log_odds
            + (1 - self.network_weight) * (self.bias + float(values.dot(self.weights)))
            + AROUSAL_WEIGHT * max(excess_arousal, 0.0)
            + HELD_VOICE_WEIGHT * values.item(HELD_VOICE_INDEX)
        )
        voice_log_odds = (
            VOICE_OFFSET
            + VOICE_AROUSAL_WEIGHT * excess_arousal
            + VOICE_SPEECH_WEIGHT * (reported_cues["excited_speech"] - reported_cues["cheering"])
            - VOICE_PLAY_PENALTY * max(VOICE_PLAY_LEVEL - play, 0.0)
        )
        log_odds = math.log(math.exp(model_log_odds) + math.exp(voice_log_odds))
        strokes = self.stroke_detector.process_step(cues) if self.stroke_detector else None
        if strokes and strokes[-1].score >= STROKE_SCORE:
            self.last_stroke_s = step.start_s
        if RALLY_REACTION_S < step.start_s - self.last_stroke_s < STROKE_MEMORY_S:
            log_odds -= NO_RALLY_PENALTY
        if is_advert := content.advert >= 0.5:
            reported_cues["advert"] = content.advert
        excitement = self.calibrator.process_step(
            CalibrationInput(log_odds, play, is_advert, is_audible=bool(step.statistics[AUDIBLE_SHARE]))
        )
        excitement = min(excitement, max(content.sport, MAX_NON_SPORT_EXCITEMENT))
        return MethodOutput(
            excitement, sounds.reaction, reported_cues, self.event_tracker.process_step(cues), strokes
        )

    def flush(self) -> list[Event]:
        return self.event_tracker.flush()
