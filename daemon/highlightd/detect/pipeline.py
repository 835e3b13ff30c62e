"""The stages of the detector, and the data flow between them.

samples -> front end -> frame window -> step
step -> sound classifier, advert detector, hit detector -> cues
cues -> umpire detector -> calls
cues -> detection method -> excitement
excitement, hits, calls -> marker tracker -> markers
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from highlightd.detect.ablation import Ablation
from highlightd.detect.cues.hits import CONFIDENT_HIT_SCORE, HitDetector, HitWeights, get_max_hit_score
from highlightd.detect.cues.networks import SoundModel
from highlightd.detect.cues.sound_classifier import NO_CLASSIFICATION, SoundClassifier
from highlightd.detect.cues.types import StepCues
from highlightd.detect.cues.umpire import UmpireDetector
from highlightd.detect.frame_window import FrameWindow
from highlightd.detect.marker_tracker import MarkerTracker, TrackerInput
from highlightd.detect.methods.base import DetectionMethod
from highlightd.detect.methods.fused import FusedMethod
from highlightd.detect.methods.rui import RuiMethod
from highlightd.detect.methods.xiong import XiongMethod
from highlightd.detect.numeric import FloatArray
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd.markers import Event, Marker
from highlightd.models import Models
from highlightd.settings import AnalysisSettings
from highlightd_kernels.layout import SAMPLE_RATE_HZ

METHOD_CLASSES: dict[str, type[RuiMethod | FusedMethod | XiongMethod]] = {
    "rui": RuiMethod,
    "fused": FusedMethod,
    "xiong": XiongMethod,
}


@dataclass(slots=True)
class DetectorUpdate:
    """The output for one interval of audio."""

    markers: list[Marker] = field(default_factory=list)
    """A version for each opening, change and closing of a marker, in order."""
    events: list[Event] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)
    """The excitement values that follow those of all earlier updates."""
    marker_positions_s: list[float] = field(default_factory=list)
    """For each of `markers`: the earliest stream position at which it could be computed."""

    def extend(self, later: DetectorUpdate) -> None:
        self.markers += later.markers
        self.events += later.events
        self.curve += later.curve
        self.marker_positions_s += later.marker_positions_s


class Pipeline(Stage[Step, DetectorUpdate]):
    """Builds the stages that the sport and method need, and passes each step through them."""

    state_fields = (
        "frame_window",
        "method",
        "hit_detector",
        "sound_classifier",
        "umpire_detector",
        "marker_tracker",
        "sample_count",
        "last_excitement",
    )

    def __init__(
        self,
        settings: AnalysisSettings,
        models: Models,
        *,
        ablations: Collection[Ablation] = (),
        method: DetectionMethod | None = None,
    ) -> None:
        sport = settings.sport_parameters
        needs_sounds = (method or METHOD_CLASSES[settings.method]).needs_sounds or sport.has_rallies
        is_fused = method is None and settings.method == "fused"
        is_applicable = {
            Ablation.ADVERT_DETECTION: needs_sounds,
            Ablation.AROUSAL: is_fused,
            Ablation.HIGHLIGHT_NETWORK: is_fused,
            Ablation.HISTORY: is_fused,
            Ablation.UMPIRE: sport.has_rallies,
        }
        for ablation in ablations:
            if not is_applicable.get(ablation):
                raise ValueError(
                    f"ablation {ablation} does not apply to sport {settings.sport!r} with method "
                    f"{settings.method!r}; expected one of {[key for key in Ablation if is_applicable[key]]}"
                )
        if is_fused:
            method = FusedMethod(settings, models, ablations)

        self.frame_window = FrameWindow()
        self.method = method or METHOD_CLASSES[settings.method](settings, models)
        self.hit_detector = HitDetector(models.get(HitWeights), sport.hit) if sport.hit else None
        self.sound_classifier = (
            SoundClassifier(models.get(SoundModel), detect_adverts=Ablation.ADVERT_DETECTION not in ablations)
            if needs_sounds
            else None
        )
        needs_umpire = sport.has_rallies and Ablation.UMPIRE not in ablations
        self.umpire_detector = UmpireDetector(models) if needs_umpire else None
        self.marker_tracker = MarkerTracker(settings, self.method.hold_ratio)
        self.sample_count = 0
        self.last_excitement = 0.0

    @property
    def position_s(self) -> float:
        return self.sample_count / SAMPLE_RATE_HZ

    def process_samples(self, samples: FloatArray) -> DetectorUpdate:
        """Process every step that `samples` complete."""
        self.sample_count += len(samples)
        return self._process_steps(self.frame_window.process_step(samples))

    def process_step(self, step: Step, /) -> DetectorUpdate:
        """Pass one step through the cue stages, the method and the marker tracker."""
        sounds, content, contrasts, channels = (
            self.sound_classifier.process_step(step) if self.sound_classifier else NO_CLASSIFICATION
        )
        hits = self.hit_detector.process_step(step) if self.hit_detector else []
        cues = StepCues(step, sounds, content, contrasts, channels, get_max_hit_score(hits))
        calls = self.umpire_detector.process_step(cues) if self.umpire_detector else []
        output = self.method.process_step(cues)
        # An apparent hit is a clap during applause, and a drum during an advert.
        hit_masking = max(sounds.crowd, content.advert)
        markers = self.marker_tracker.process_step(
            TrackerInput(
                step.start_s, output, hits if output.strokes is None else output.strokes, hit_masking, calls
            )
        )

        self.last_excitement = round(output.excitement, 4)
        reported_hits = [hit for hit in hits if hit.score >= CONFIDENT_HIT_SCORE > hit_masking]
        return DetectorUpdate(
            markers,
            reported_hits + calls + output.events,
            [self.last_excitement] if step.index >= self.method.lag_steps else [],
            [step.required_audio_s] * len(markers) if markers else [],
        )

    def flush(self) -> DetectorUpdate:
        """Process the remaining steps, and close all open events and markers."""
        update = self._process_steps(self.frame_window.flush(self.sample_count))
        calls = self.umpire_detector.flush() if self.umpire_detector else []
        events = calls + self.method.flush()
        markers = self.marker_tracker.flush(self.position_s, calls)
        # The curve is `lag_steps` behind the audio, so its last value is repeated.
        curve = [self.last_excitement] * min(self.method.lag_steps, self.frame_window.step_index)
        update.extend(DetectorUpdate(markers, events, curve, [self.position_s] * len(markers)))
        return update

    def _process_steps(self, steps: Iterable[Step]) -> DetectorUpdate:
        update = DetectorUpdate()
        for step in steps:
            update.extend(self.process_step(step))
        return update
