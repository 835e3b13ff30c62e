"""The job for a feed. It runs when blocks arrive, and does not poll."""

import math

from highlightd.detect.detector import Detector
from highlightd.feed_protocol import FeedBlock
from highlightd.markers import CURVE_HOP_S
from highlightd.models import Models
from highlightd.service.worker.feed_pipeline import FeedPipeline
from highlightd.service.worker.job import (
    LIVE_REPORT_INTERVAL_S,
    AnalysisJob,
    JobCheckpoint,
    SendReport,
    StaleCheckpointError,
    restore_detector,
)
from highlightd.service.worker.messages import FeedConsumed, StartFeedJob


class FeedJob(AnalysisJob):
    """Analyses the blocks that the supervisor forwards, and acknowledges them after reporting their markers."""

    _pipeline: FeedPipeline

    def __init__(self, command: StartFeedJob, models: Models, send_report: SendReport) -> None:
        try:
            detector, checkpoint = restore_detector(command, models)
        except StaleCheckpointError:
            detector, checkpoint = Detector(command.settings, models), JobCheckpoint()
        pipeline = FeedPipeline(command.settings, detector, checkpoint.source, command.stored)
        checkpoint.curve_count += round(pipeline.skipped_s / CURVE_HOP_S)
        checkpoint.event_count = command.stored.event_count
        checkpoint.last_marker_id = command.stored.last_marker_id
        super().__init__(command, pipeline, checkpoint, send_report)
        self._pending_markers = {marker.id: marker for marker in pipeline.close_orphaned_markers()}
        self._needs_checkpoint = True
        self._acknowledged_count = 0

    def append_blocks(self, blocks: list[FeedBlock]) -> None:
        self._pipeline.source.append_blocks(blocks)
        self._due_at = 0.0
        if blocks[-1].is_end:
            self.finish_input()

    def _is_input_drained(self, block_duration_s: float) -> bool:
        return False

    def _handle_drained_input(self) -> None:
        self._report_live_progress()
        source = self._pipeline.source
        if block_count := source.consumed_count - self._acknowledged_count:
            self._acknowledged_count = source.consumed_count
            self._send_report(FeedConsumed(self.id, block_count, source.end_s))
        self._due_at = (
            self._reported_at + LIVE_REPORT_INTERVAL_S if self._has_unreported_changes() else math.inf
        )

    def _get_origin_s(self) -> float:
        return self._pipeline.origin_s
