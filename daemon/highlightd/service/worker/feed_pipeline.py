"""The analysis pipeline of a feed: it continues a stored recording, and reports on the sender's clock."""

import math
from dataclasses import replace
from typing import Any, cast

import msgspec

from highlightd.analysis import AnalysisPipeline, PipelineCheckpoint, PipelineUpdate
from highlightd.detect.detector import Detector
from highlightd.markers import Event, Marker
from highlightd.service.worker.messages import StoredFeed
from highlightd.settings import AnalysisSettings
from highlightd.sources.feed.source import FeedSource, FeedSourceState


class _FeedCheckpoint(msgspec.Struct):
    source: FeedSourceState = msgspec.field(default_factory=FeedSourceState)
    open_marker_ids: dict[int, int] = {}
    """The stored id of each open marker, by the detector's id."""
    position_s: float = 0.0
    """The recording's duration at the checkpoint."""


class FeedPipeline(AnalysisPipeline):
    """Appends to `stored`, whose audio cannot be analysed again.

    `detector` is new or comes from a checkpoint that may precede the recording's end. It skips the audio in
    between, and never weakens or renumbers a stored marker.
    """

    source: FeedSource

    def __init__(
        self,
        settings: AnalysisSettings,
        detector: Detector,
        checkpoint: dict[str, Any] | None,
        stored: StoredFeed,
    ) -> None:
        state = msgspec.convert(checkpoint or {}, _FeedCheckpoint)
        end_s = stored.origin_s + stored.duration_s if stored.duration_s else None
        super().__init__(FeedSource(settings, state.source, end_s, stored.duration_s), detector)
        self.skipped_s = max(0.0, stored.duration_s - state.position_s)
        """The duration that was analysed after the checkpoint."""
        self._stored = stored
        self._detector_start_s = detector.position_s
        self._last_marker_id = stored.last_marker_id
        self._open_marker_ids = state.open_marker_ids
        self._stored_markers = {marker.id: marker for marker in stored.recent_markers}

    @property
    def position_s(self) -> float:
        return self._stored.duration_s + self._get_source_position_s(self._detector.position_s)

    @property
    def origin_s(self) -> float:
        """The sender's time minus `position_s`, at the end of the analysed audio."""
        source_position_s = self._get_source_position_s(self._detector.position_s)
        return self.source.get_clock_offset_s(source_position_s) - self._stored.duration_s

    def close_orphaned_markers(self) -> list[Marker]:
        """Return final versions of the stored open markers that the detector does not know."""
        return [
            replace(marker, final=True)
            for marker in self._stored.recent_markers
            if not marker.final and marker.id not in self._open_marker_ids.values()
        ]

    def process_next_block(self) -> PipelineUpdate | None:
        return self._translate_update(super().process_next_block())

    def finish_if_exhausted(self) -> PipelineUpdate | None:
        return self._translate_update(super().finish_if_exhausted())

    def create_checkpoint(self) -> PipelineCheckpoint:
        """Return a checkpoint that holds no audio."""
        source_state = msgspec.convert(self.source.create_checkpoint(), FeedSourceState)
        state = _FeedCheckpoint(source_state, self._open_marker_ids, self.position_s)
        return PipelineCheckpoint(
            cast(dict[str, Any], msgspec.to_builtins(state)), self._detector.get_state_without_samples()
        )

    def _get_source_position_s(self, detector_position_s: float) -> float:
        return detector_position_s - self._detector_start_s

    def _get_clock_offset_s(self, detector_position_s: float) -> float:
        source_position_s = self._get_source_position_s(detector_position_s)
        return self.source.get_clock_offset_s(source_position_s) - self._detector_start_s

    def _translate_update(self, update: PipelineUpdate | None) -> PipelineUpdate | None:
        if update is None:
            return None
        detections = update.detections
        detections.markers = [self._translate_marker(marker) for marker in detections.markers]
        detections.events = [*filter(None, map(self._translate_event, detections.events))]
        return replace(update, position_s=self.position_s)

    def _translate_marker(self, marker: Marker) -> Marker:
        if marker.id not in self._open_marker_ids:
            self._last_marker_id += 1
            self._open_marker_ids[marker.id] = self._last_marker_id
        marker_id = self._open_marker_ids[marker.id]
        if marker.final:
            del self._open_marker_ids[marker.id]
        stored = self._stored_markers.get(marker_id)
        # One offset for all three times keeps them in order if the sender's clock jumps between them.
        # A stored marker keeps the offset from before any jump, since it is merged with its stored times.
        offset_s = self._get_clock_offset_s(-math.inf if stored else marker.peak)
        start, peak, end = (
            max(0.0, round(time_s + offset_s, 3)) for time_s in (marker.start, marker.peak, marker.end)
        )
        marker = replace(marker, id=marker_id, start=start, peak=peak, end=end)
        if stored is None:
            return marker
        strongest = stored if stored.score > marker.score else marker
        return replace(
            strongest, start=min(stored.start, start), end=max(stored.end, end), final=marker.final
        )

    def _translate_event(self, event: Event) -> Event | None:
        """Return the part of `event` that follows the stored audio, whose events are stored already."""
        if self._detector_start_s and event.end <= self._detector_start_s:
            return None
        start_s = max(event.start, self._detector_start_s)
        offset_s = self._get_clock_offset_s(start_s)
        return replace(event, start=round(start_s + offset_s, 3), end=round(event.end + offset_s, 3))
