"""The public detector, which takes blocks of samples in any format."""

from dataclasses import dataclass
from typing import Unpack

import msgspec
from numpy.typing import ArrayLike

from highlightd.analysis import AnalysisResult, PipelineUpdate
from highlightd.api.options import AnalysisOptions, InvalidInputError, resolve_options
from highlightd.api.result import Analysis, build_analysis
from highlightd.api.samples import SampleConverter
from highlightd.detect.detector import Detector
from highlightd.detect.pipeline import DetectorUpdate
from highlightd.markers import Event, Marker
from highlightd.selection import select_highlights
from highlightd.sources.base import SILENCE_AMPLITUDE
from highlightd.sources.pcm import LOW_RATE_FAULT, MIN_RELIABLE_RATE_HZ, create_pcm_frame
from highlightd.sources.renderer import AudioRenderer
from highlightd.sources.timeline import BLOCK_SAMPLES


@dataclass(frozen=True, slots=True)
class DetectionUpdate:
    """What one block added."""

    markers: list[Marker]
    """The highlights that appeared or changed. Each replaces any earlier marker with its id."""
    events: list[Event]
    """The sounds and adverts that ended."""
    curve: list[float]
    """The next excitement values."""


class StreamingDetector:
    """Detects highlights in audio that arrives in blocks. The result does not depend on their lengths.

    `sample_rate` is in Hz, and `options` are those of `highlightd.analyze`. One thread at a time may use
    an instance.
    """

    def __init__(self, sample_rate: float, **options: Unpack[AnalysisOptions]) -> None:
        self._converter = SampleConverter(sample_rate)
        settings, self._criteria, models = resolve_options(options)
        if settings.programme or settings.audio_track:
            raise InvalidInputError("programme and audio_track apply only to a file")
        self._renderer = AudioRenderer()
        self._detector = Detector(settings, models)
        self._result = AnalysisResult(faults=[LOW_RATE_FAULT] if sample_rate < MIN_RELIABLE_RATE_HZ else [])
        self._reported_ids: set[int] = set()
        self._is_finished = False

    @property
    def result(self) -> Analysis:
        """The analysis of the audio so far. Only this applies the options `top` and `minutes`."""
        return build_analysis(self._result, self._criteria)

    @property
    def has_sound(self) -> bool:
        """False while every sample has been silent."""
        return self._converter.peak > SILENCE_AMPLITUDE

    def process_block(self, samples: ArrayLike) -> DetectionUpdate:
        """Analyse the next samples: integers or floats, of the shape (frames,) or (frames, channels).

        Raise InvalidInputError, and analyse none of them, if they cannot be interpreted.
        """
        self._require_unfinished()
        detections = DetectorUpdate()
        for chunk in self._converter.convert_block(samples):
            self._renderer.write_frames([create_pcm_frame(chunk, self._converter.rate_hz)], 1.0)
            self._detect_rendered_audio(detections)
        return self._record_detections(detections)

    def finish_stream(self) -> DetectionUpdate:
        """Analyse the buffered audio, and close the open markers and events. No block may follow."""
        self._require_unfinished()
        self._converter.validate_stream()
        self._is_finished = True
        self._renderer.end_segment()
        detections = DetectorUpdate()
        self._detect_rendered_audio(detections)
        detections.extend(self._detector.finish_stream())
        return self._record_detections(detections)

    def _require_unfinished(self) -> None:
        if self._is_finished:
            raise InvalidInputError("finish_stream has been called; create a detector for each stream")

    def _detect_rendered_audio(self, detections: DetectorUpdate) -> None:
        while len(samples := self._renderer.read_samples(BLOCK_SAMPLES)):
            detections.extend(self._detector.process_samples(samples))

    def _record_detections(self, detections: DetectorUpdate) -> DetectionUpdate:
        self._result.add_update(PipelineUpdate(detections, self._detector.position_s))
        changed_markers = {marker.id: marker for marker in detections.markers}
        criteria = msgspec.structs.replace(self._criteria, top=None, minutes=None)
        highlights = {marker.id: marker for marker in select_highlights(changed_markers.values(), criteria)}
        self._reported_ids |= highlights.keys()
        # A highlight that falls below the threshold is reported too, so that the caller can remove it.
        markers = [
            highlights.get(marker_id, marker)
            for marker_id, marker in changed_markers.items()
            if marker_id in self._reported_ids
        ]
        return DetectionUpdate(markers, detections.events, detections.curve)
