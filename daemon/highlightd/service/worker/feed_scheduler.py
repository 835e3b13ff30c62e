"""Keep one job running for each open feed, and forward the feed's blocks to it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from highlightd.feed_protocol import FeedBlock
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.worker.feed_queue import MAX_FORWARDED_BYTES, FeedQueue
from highlightd.service.worker.messages import (
    AppendFeedBlocks,
    CancelJob,
    FeedConsumed,
    JobFailed,
    JobProgress,
    StartFeedJob,
    StoredFeed,
)
from highlightd.service.worker.monitor import WorkerEvent, WorkerMonitor
from highlightd.settings import AnalysisSettings

FORWARD_INTERVAL_S = 0.1
"""Blocks wait at most this long, so that the worker's wake-ups do not depend on the senders' block size."""
# More than the detector can have open.
_RECENT_MARKER_COUNT = 16


class FeedListener(Protocol):
    """Receives the outcomes of one feed's analysis."""

    def on_blocks_consumed(self, blocks: list[FeedBlock], end_s: float) -> None: ...

    def on_feed_ended(self, entry: CatalogEntry) -> None: ...

    def on_feed_failed(self, reason: str) -> None: ...


@dataclass(slots=True)
class OpenFeed:
    recording_id: int
    queue: FeedQueue
    listener: FeedListener
    job_id: int | None = None


class FeedScheduler:
    """A feed is open from `open_feed` until its last block is an analysed end, or until it fails."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        monitor: WorkerMonitor,
        job_ids: Iterator[int],
        build_settings: Callable[[CatalogEntry], AnalysisSettings],
    ) -> None:
        self._catalog = catalog
        self._monitor = monitor
        self._job_ids = job_ids
        self._build_settings = build_settings
        self._feeds: dict[int, OpenFeed] = {}
        self._next_forward_at = 0.0
        self._is_paused = True

    @property
    def has_jobs(self) -> bool:
        return any(feed.job_id for feed in self._feeds.values())

    @property
    def next_deadline(self) -> float:
        """The monotonic time at which `schedule_jobs` has blocks to forward."""
        queues = [feed.queue for feed in self._feeds.values() if feed.queue.can_forward]
        if self._is_paused or not queues:
            return math.inf
        is_urgent = any(queue.waiting_bytes >= MAX_FORWARDED_BYTES // 4 for queue in queues)
        return 0.0 if is_urgent else self._next_forward_at

    def open_feed(self, entry: CatalogEntry, listener: FeedListener) -> OpenFeed:
        queue = FeedQueue(entry.origin_s + entry.duration_s)
        feed = self._feeds[entry.id] = OpenFeed(entry.id, queue, listener)
        return feed

    def close_feed(self, feed: OpenFeed) -> None:
        """Discard the feed's job and its queue."""
        del self._feeds[feed.recording_id]
        if feed.job_id:
            self._monitor.send_command(CancelJob(feed.job_id))

    def schedule_jobs(self) -> None:
        """Start the missing jobs and forward blocks, if that is due. The worker must be ready."""
        self._is_paused = False
        if (now := time.monotonic()) < self.next_deadline:
            return
        self._next_forward_at = now + FORWARD_INTERVAL_S
        for feed in [feed for feed in self._feeds.values() if feed.queue.can_forward]:
            if job_id := feed.job_id or self._start_job(feed):
                self._monitor.send_command(AppendFeedBlocks(job_id, feed.queue.take_batch()))

    def cancel_all_jobs(self) -> None:
        """Cancel every job, and keep its unacknowledged blocks for the next `schedule_jobs` call."""
        self._is_paused = True
        for feed in self._feeds.values():
            if feed.job_id:
                self._monitor.send_command(CancelJob(feed.job_id))
                feed.job_id = None
                feed.queue.rewind()

    def handle_worker_event(self, event: WorkerEvent) -> None:
        """Apply `event` if it concerns a feed's job."""
        if not (feed := next((feed for feed in self._feeds.values() if feed.job_id == event.job_id), None)):
            return
        match event:
            case FeedConsumed():
                blocks = feed.queue.pop_consumed(event.end_s, event.block_count)
                feed.listener.on_blocks_consumed(blocks, event.end_s)
            case JobProgress():
                self._handle_progress(feed, event)
            case JobFailed():
                self._fail_feed(feed, event.reason)
            case _:
                self._fail_feed(feed, f"{event.description} on this recording")

    def _get_entry(self, feed: OpenFeed) -> CatalogEntry | None:
        if not (entry := self._catalog.by_id.get(feed.recording_id)):
            self._fail_feed(feed, "the feed's recording was lost with the store")
        return entry

    def _start_job(self, feed: OpenFeed) -> int | None:
        if not (entry := self._get_entry(feed)):
            return None
        store, settings = self._catalog.store, self._build_settings(entry)
        markers = sorted(store.get_markers(entry.id), key=lambda marker: marker.id)
        stored = StoredFeed(
            entry.duration_s,
            entry.origin_s,
            markers[-1].id if markers else 0,
            markers[-_RECENT_MARKER_COUNT:],
            len(store.get_events(entry.id)),
        )
        checkpoint = store.get_checkpoint(entry.id)
        self._catalog.save_entries(entry.with_changes(settings=settings, state="analysing", live=True))
        feed.job_id = next(self._job_ids)
        self._monitor.send_command(StartFeedJob(feed.job_id, settings, checkpoint, True, stored))
        return feed.job_id

    def _handle_progress(self, feed: OpenFeed, report: JobProgress) -> None:
        if not (entry := self._get_entry(feed)):
            return
        self._catalog.record_progress(entry.with_changes(live=not report.progress.done), report.progress)
        if report.progress.done:
            entry, feed.job_id = self._catalog.by_id[entry.id], None
            end_s = entry.origin_s + entry.duration_s
            feed.listener.on_blocks_consumed(feed.queue.pop_consumed(end_s), end_s)
            if not feed.queue:
                self.close_feed(feed)
            feed.listener.on_feed_ended(entry)

    def _fail_feed(self, feed: OpenFeed, reason: str) -> None:
        self.close_feed(feed)
        feed.listener.on_feed_failed(reason)
        if entry := self._catalog.by_id.get(feed.recording_id):
            self._catalog.finalize_recording(entry)
            entry = self._catalog.by_id[entry.id]
            self._catalog.save_entries(entry.with_changes(state="failed", failure_reason=reason))
