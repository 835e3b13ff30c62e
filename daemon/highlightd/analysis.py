"""The loop that feeds an audio source to a detector, and the accumulated result of an analysis."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from highlightd.anchors import Anchor
from highlightd.detect.detector import Detector
from highlightd.detect.numeric import FloatArray
from highlightd.detect.pipeline import DetectorUpdate
from highlightd.markers import DEFAULT_THRESHOLD, Event, Marker, sort_by_start
from highlightd.models import Models
from highlightd.settings import AnalysisSettings
from highlightd.sources.base import AudioSource
from highlightd.sources.recording import open_recording


@dataclass(frozen=True, slots=True)
class PipelineUpdate:
    """The output for one audio block, or for the end of the input if `is_final`."""

    detections: DetectorUpdate
    position_s: float
    """The duration analysed so far."""
    anchors: tuple[Anchor, ...] = ()
    is_final: bool = False


class PipelineCheckpoint(NamedTuple):
    """The states of a source and a detector at the same sample."""

    source: dict[str, Any]
    """The `checkpoint` argument of `open_recording` or `open_capture`."""
    detector: bytes
    """The `state` argument of `Detector`."""


class AnalysisPipeline:
    """Feeds `source` to `detector` one block at a time. No method waits for a writer."""

    def __init__(self, source: AudioSource, detector: Detector) -> None:
        self.source = source
        self.is_finished = False
        """Whether the final update has been returned."""
        self._detector = detector

    @property
    def position_s(self) -> float:
        """The duration analysed so far."""
        return self._detector.position_s

    def process_next_block(self) -> PipelineUpdate | None:
        """Analyse one block. Return None if the source has no new audio."""
        if (block := self.source.read()) is None:
            return None
        detections = self._detector.process_samples(block.samples)
        return PipelineUpdate(detections, self.position_s, block.anchors)

    def finish_if_exhausted(self) -> PipelineUpdate | None:
        """Finish the detector and return the final update, once, if the source is exhausted; else None."""
        if self.is_finished or not self.source.is_exhausted:
            return None
        self.is_finished = True
        return _finish_detector(self._detector)

    def process_available_audio(self) -> Iterator[PipelineUpdate]:
        """Yield an update for each available block, and then the final update if the source is exhausted."""
        while update := self.process_next_block():
            yield update
        if update := self.finish_if_exhausted():
            yield update

    def create_checkpoint(self) -> PipelineCheckpoint:
        """Return the state from which an unfinished pipeline resumes with the next block."""
        return PipelineCheckpoint(self.source.create_checkpoint(), self._detector.get_state())

    def close(self) -> None:
        self.source.close()


@dataclass
class AnalysisResult:
    """Accumulates the updates for one recording."""

    duration_s: float = 0.0
    events: list[Event] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    detected_at_s: dict[int, float] = field(default_factory=dict)
    """By marker id: the duration of audio needed before its score first reached `DEFAULT_THRESHOLD`."""
    _markers_by_id: dict[int, Marker] = field(default_factory=dict)

    @property
    def markers(self) -> list[Marker]:
        """The latest version of every marker, regardless of its score."""
        return sort_by_start(self._markers_by_id.values())

    def add_update(self, update: PipelineUpdate) -> None:
        """Merge `update` into this result. The final update also sorts `events` by start time."""
        detections = update.detections
        self.duration_s = update.position_s
        self.anchors += update.anchors
        self.events += detections.events
        self.curve += detections.curve
        for marker, position_s in zip(detections.markers, detections.marker_positions_s, strict=True):
            self._markers_by_id[marker.id] = marker
            if marker.score >= DEFAULT_THRESHOLD:
                self.detected_at_s.setdefault(marker.id, position_s)
        if update.is_final:
            self.events.sort(key=lambda event: event.start)


def analyze_recording(
    path: Path, settings: AnalysisSettings, models: Models, on_progress: Callable[[float], None] | None = None
) -> AnalysisResult:
    """Analyse a complete recording. `on_progress` receives the fraction read after each block."""
    result = AnalysisResult()
    with closing(
        open_recording(path, programme=settings.programme, audio_track=settings.audio_track)
    ) as source:
        pipeline = AnalysisPipeline(source, Detector(settings, models))
        while not pipeline.is_finished:
            for update in pipeline.process_available_audio():
                result.add_update(update)
                if on_progress:
                    on_progress(source.progress)
        result.faults = list(source.faults)
    return result


def analyze_samples(samples: FloatArray, detector: Detector) -> AnalysisResult:
    """Analyse 16 kHz mono samples as a complete recording. This finishes `detector`."""
    result = AnalysisResult()
    detections = detector.process_samples(samples)
    result.add_update(PipelineUpdate(detections, detector.position_s))
    result.add_update(_finish_detector(detector))
    return result


def _finish_detector(detector: Detector) -> PipelineUpdate:
    detections = detector.finish_stream()
    return PipelineUpdate(detections, detector.position_s, is_final=True)
