"""The analysis of one recording inside the worker, with its progress reports and checkpoints."""

import math
import time
from collections.abc import Callable
from compression import zstd
from typing import Any

import msgspec

from highlightd.analysis import AnalysisPipeline, PipelineUpdate
from highlightd.anchors import Anchor
from highlightd.detect.detector import Detector
from highlightd.errors import HighlightdError
from highlightd.markers import Event, Marker
from highlightd.models import Models
from highlightd.service.catalog.progress import AnalysisProgress
from highlightd.service.worker.messages import JobProgress, StartJob, WorkerReport
from highlightd.text import make_printable

BACKLOG_REPORT_INTERVAL_S = 1.0
LIVE_POLL_INTERVAL_S = 0.9
"""Each poll starts with cold caches, so this is as long as a latency of 1 s from disk to subscriber allows."""
LIVE_REPORT_INTERVAL_S = 2.0
# These two are durations of audio, which may arrive faster than in real time.
MAX_UNREPORTED_AUDIO_S = 10.0
LIVE_CHECKPOINT_INTERVAL_S = 60.0
_COMPRESSION_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}

type SendReport = Callable[[WorkerReport], None]


class StaleCheckpointError(HighlightdError):
    """The checkpoint is corrupt, or was written with other models, settings or code."""


class JobCheckpoint(msgspec.Struct):
    """The state from which a job resumes. The encoded field names are persisted in the store."""

    source: dict[str, Any] | None = None
    detector: bytes | None = None
    curve_count: int = 0
    anchor_count: int = 0
    open_marker_ids: set[int] = msgspec.field(default_factory=set, name="open_ids")
    last_marker_id: int = msgspec.field(default=0, name="last_id")
    event_count: int = 0


def restore_detector(command: StartJob, models: Models) -> tuple[Detector, JobCheckpoint]:
    """Return the detector and the decoded checkpoint of `command`, or raise StaleCheckpointError."""
    if not command.checkpoint:
        return Detector(command.settings, models), JobCheckpoint()
    try:
        checkpoint = msgspec.msgpack.decode(zstd.decompress(command.checkpoint), type=JobCheckpoint)
        return Detector(command.settings, models, checkpoint.detector), checkpoint
    except (HighlightdError, zstd.ZstdError, msgspec.DecodeError) as error:
        raise StaleCheckpointError(str(error)) from error


class AnalysisJob:
    """Runs an `AnalysisPipeline` one block at a time, and batches its updates into progress reports."""

    def __init__(
        self,
        command: StartJob,
        pipeline: AnalysisPipeline,
        checkpoint: JobCheckpoint,
        send_report: SendReport,
    ) -> None:
        self.id = command.job_id
        self.is_live = command.live
        self._due_at = 0.0
        self._send_report = send_report
        self._pipeline = pipeline
        self._is_source_complete = False
        self._state = msgspec.structs.replace(checkpoint, source=None, detector=None)
        self._pending_markers: dict[int, Marker] = {}
        self._pending_curve: list[float] = []
        self._pending_anchors: list[Anchor] = []
        self._pending_events: list[Event] = []
        self._reported_at = time.monotonic()
        self._reported_position_s = self._checkpointed_position_s = pipeline.position_s
        self._reported_faults: list[str] = []
        self._reported_dropped_s = 0.0
        self._needs_checkpoint = False

    @property
    def due_at(self) -> float:
        """The monotonic time from which `process_next_block` has work; infinite if it awaits a command."""
        return self._due_at

    @property
    def is_finished(self) -> bool:
        return self._pipeline.is_finished

    @property
    def is_blocked(self) -> bool:
        """True while another thread is reading for this job."""
        return False

    def finish_input(self) -> None:
        """Declare that the input has stopped growing, so that it is analysed to its end."""
        self.is_live, self._due_at = False, 0.0

    def close(self) -> None:
        self._pipeline.close()

    def process_next_block(self) -> None:
        """Analyse one block if there is one, and send a report if it is due."""
        previous_position_s = self._pipeline.position_s
        if update := self._pipeline.process_next_block():
            self._buffer_update(update)
        if self.is_live and (not update or self._is_input_drained(update.position_s - previous_position_s)):
            self._handle_drained_input()
        elif update:
            interval_s = BACKLOG_REPORT_INTERVAL_S + (LIVE_REPORT_INTERVAL_S if self.is_live else 0)
            if time.monotonic() - self._reported_at >= interval_s:
                self._report_progress(self._pipeline.source.progress, with_checkpoint=True)
        elif not self._is_source_complete:
            # The last checkpoint precedes the final flush, so that analysis can resume if more audio follows.
            self._report_progress(self._pipeline.source.progress, with_checkpoint=True)
            self._pipeline.source.mark_complete()
            self._is_source_complete = True
        elif final_update := self._pipeline.finish_if_exhausted():
            self._buffer_update(final_update)
            self._report_progress(1.0, with_checkpoint=False)

    def _is_input_drained(self, block_duration_s: float) -> bool:
        """Return True if the read after a block of this duration can be left to the next poll."""
        return 0 < block_duration_s <= 2 * LIVE_POLL_INTERVAL_S and self._pipeline.source.progress >= 1

    def _handle_drained_input(self) -> None:
        self._report_live_progress()
        # All jobs poll at the same instants, so that the worker wakes up once for them.
        self._due_at = (math.floor(time.monotonic() / LIVE_POLL_INTERVAL_S) + 1) * LIVE_POLL_INTERVAL_S

    def _get_origin_s(self) -> float:
        """Return the `origin_s` of the next report."""
        return 0.0

    def _buffer_update(self, update: PipelineUpdate) -> None:
        state = self._state
        self._pending_anchors += update.anchors
        self._pending_curve += update.detections.curve
        self._pending_events += update.detections.events
        for marker in update.detections.markers:
            self._pending_markers[marker.id] = marker
            state.last_marker_id = max(state.last_marker_id, marker.id)
            # A checkpoint accompanies each marker's opening and closing, so a restart cannot change its id.
            self._needs_checkpoint |= marker.final or marker.id not in state.open_marker_ids
            if marker.final:
                state.open_marker_ids.discard(marker.id)
            else:
                state.open_marker_ids.add(marker.id)

    def _has_unreported_changes(self) -> bool:
        pipeline = self._pipeline
        return (pipeline.position_s, pipeline.source.faults) != (
            self._reported_position_s,
            self._reported_faults,
        )

    def _report_live_progress(self) -> None:
        """Report markers immediately, and any other change every LIVE_REPORT_INTERVAL_S."""
        position_s = self._pipeline.position_s
        is_due = time.monotonic() - self._reported_at >= LIVE_REPORT_INTERVAL_S
        if (
            self._pending_markers
            or position_s - self._reported_position_s >= MAX_UNREPORTED_AUDIO_S
            or (is_due and self._has_unreported_changes())
        ):
            is_checkpoint_due = position_s - self._checkpointed_position_s >= LIVE_CHECKPOINT_INTERVAL_S
            self._report_progress(1.0, with_checkpoint=self._needs_checkpoint or is_checkpoint_due)

    def _report_progress(self, read_fraction: float, *, with_checkpoint: bool) -> None:
        source, state = self._pipeline.source, self._state
        position_s, faults = self._pipeline.position_s, list(source.faults)
        progress = AnalysisProgress(
            position_s=position_s,
            origin_s=self._get_origin_s(),
            lag_s=position_s * (1 - read_fraction) / read_fraction if read_fraction else 0.0,
            faults=[make_printable(fault) for fault in faults],
            markers=list(self._pending_markers.values()),
            last_marker_id=state.last_marker_id,
            curve_start_index=state.curve_count,
            curve=self._pending_curve,
            anchors_start_index=state.anchor_count,
            anchors=self._pending_anchors,
            events_start_index=state.event_count,
            events=self._pending_events,
            done=self.is_finished,
        )
        state.curve_count += len(self._pending_curve)
        state.anchor_count += len(self._pending_anchors)
        state.event_count += len(self._pending_events)
        if with_checkpoint:
            progress.checkpoint = self._create_checkpoint()
        dropped_s = source.dropped_s
        self._send_report(JobProgress(self.id, progress, dropped_s - self._reported_dropped_s))
        self._pending_markers, self._pending_curve = {}, []
        self._pending_anchors, self._pending_events = [], []
        self._reported_at, self._reported_dropped_s = time.monotonic(), dropped_s
        self._reported_position_s, self._reported_faults = position_s, faults

    def _create_checkpoint(self) -> bytes:
        self._checkpointed_position_s, self._needs_checkpoint = self._pipeline.position_s, False
        source, detector = self._pipeline.create_checkpoint()
        checkpoint = msgspec.structs.replace(self._state, source=source, detector=detector)
        return zstd.compress(msgspec.msgpack.encode(checkpoint), options=_COMPRESSION_OPTIONS)
