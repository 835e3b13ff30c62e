"""Choose which recordings the worker analyses, and store its results in the catalog."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.config import DaemonConfig
from highlightd.service.metadata.sport_classifier import find_rule
from highlightd.service.worker.feed_scheduler import FeedScheduler
from highlightd.service.worker.messages import (
    CancelJob,
    FinishJob,
    JobFailed,
    JobProgress,
    StartCaptureJob,
    StartFileJob,
)
from highlightd.service.worker.monitor import CRASH_DESCRIPTION, WorkerEvent, WorkerFailure, WorkerMonitor
from highlightd.service.worker.retry_policy import FailureKind, RetryPolicy
from highlightd.settings import AnalysisSettings
from highlightd.text import make_printable

# Each report of a live job makes the supervisor schedule, and a search that finds nothing is the slowest.
EMPTY_BACKLOG_SEARCH_INTERVAL_S = 2.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _ScheduledJob:
    id: int
    path: bytes
    settings: AnalysisSettings
    live: bool


class JobScheduler:
    """Runs every open feed, up to `limits.live` live recordings, and one backlog recording at a time."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        config: DaemonConfig,
        monitor: WorkerMonitor,
        is_reachable: Callable[[CatalogEntry], bool],
    ) -> None:
        self.dropped_s = 0.0
        """The live audio that was lost since the daemon started."""
        self._catalog = catalog
        self._config = config
        self._monitor = monitor
        self._is_reachable = is_reachable
        self._retry_policy = RetryPolicy()
        self._jobs: dict[int, _ScheduledJob] = {}
        """The running jobs of files and captures by recording id."""
        self._job_ids = count(1)
        self._next_backlog_search_at = 0.0
        self.feeds = FeedScheduler(catalog, monitor, self._job_ids, self._build_settings)

    @property
    def load(self) -> float:
        """The fraction of one core that analysis has used recently."""
        return self._monitor.measure_load()

    @property
    def has_jobs(self) -> bool:
        return bool(self._jobs) or self.feeds.has_jobs

    def has_pending_work(self) -> bool:
        """Return True if `schedule_jobs` must be called again soon, even if no job reports."""
        return self._retry_policy.has_imminent_retry() or self._catalog.has_unexamined_backlog

    def schedule_jobs(self) -> None:
        """Start, finish and cancel jobs so that they match the catalog."""
        if not self._monitor.is_ready:
            return
        # Only a restart ends a hung thread, but it would interrupt the live jobs.
        if self._monitor.has_hung_thread and not self._has_live_jobs():
            self.cancel_all_jobs()
            self._monitor.restart_worker()
            return
        if not self.has_jobs:
            self._monitor.reset_hang_timer()
        self.feeds.schedule_jobs()
        for recording_id, job in list(self._jobs.items()):
            entry = self._catalog.by_id.get(recording_id)
            if not entry or not self._is_job_current(job, entry):
                self._cancel_job(recording_id)
            elif job.live and not entry.live:
                job.live = False
                self._monitor.send_command(FinishJob(job.id))
        max_live_count = self._config.limits.live
        non_live_ids = [recording_id for recording_id, job in self._jobs.items() if not job.live]
        free_slot_count = max_live_count - (len(self._jobs) - len(non_live_ids))
        live_entries = filter(self._is_startable, self._catalog.list_live_entries())
        for entry in sorted(live_entries, key=_get_priority, reverse=True)[:free_slot_count]:
            self._start_job(entry)
        self._schedule_backlog(non_live_ids)
        # A recording that has just ended keeps its job, but memory bounds the total at max_live_count + 1.
        for recording_id in non_live_ids[: max(len(self._jobs) - max_live_count - 1, 0)]:
            self._cancel_job(recording_id)

    def cancel_all_jobs(self) -> None:
        """Cancel every job. Each resumes from its last stored checkpoint when it is scheduled again."""
        self.feeds.cancel_all_jobs()
        for recording_id in list(self._jobs):
            self._cancel_job(recording_id)

    def handle_worker_event(self, event: WorkerEvent) -> None:
        """Apply a job's report or a worker failure to the catalog."""
        entry = self._find_job_entry(event.job_id)
        if isinstance(event, WorkerFailure):
            self._handle_worker_failure(entry, event)
            return
        if isinstance(event, JobProgress):
            self.dropped_s = round(self.dropped_s + event.dropped_s, 2)
        if not entry:  # The job is a feed's, or was cancelled after the worker sent this report.
            self.feeds.handle_worker_event(event)
        elif isinstance(event, JobProgress):
            self._handle_job_progress(entry, event)
        elif isinstance(event, JobFailed):
            self._handle_job_failure(entry, event)

    def _has_live_jobs(self) -> bool:
        return self.feeds.has_jobs or any(job.live for job in self._jobs.values())

    def _build_settings(self, entry: CatalogEntry) -> AnalysisSettings:
        return self._config.build_settings(
            entry.sport, find_rule(entry.metadata, entry.path, self._config.rules)
        )

    def _schedule_backlog(self, running_ids: list[int]) -> None:
        """Start a backlog job if none is running. A recording without markers preempts an event backfill."""
        if not all(self._catalog.by_id[recording_id].is_event_backfill for recording_id in running_ids):
            return
        if self._has_live_jobs() and time.monotonic() < self._next_backlog_search_at:
            return
        if not (entry := self._catalog.find_backlog_entry(self._is_startable)):
            self._next_backlog_search_at = time.monotonic() + EMPTY_BACKLOG_SEARCH_INTERVAL_S
        elif not (running_ids and entry.is_event_backfill):
            while running_ids:
                self._cancel_job(running_ids.pop())
            self._start_job(entry)

    def _is_job_current(self, job: _ScheduledJob, entry: CatalogEntry) -> bool:
        return (
            entry.needs_analysis
            and not entry.missing
            and entry.path == job.path
            and (job.live or not entry.live)
            and job.settings == self._build_settings(entry)
        )

    def _is_startable(self, entry: CatalogEntry) -> bool:
        # Another crash would interrupt the live jobs.
        may_crash = (
            not entry.live and entry.failure_count and entry.failure_reason.startswith(CRASH_DESCRIPTION)
        )
        return (
            entry.id not in self._jobs
            and entry.needs_analysis
            and not (entry.missing or entry.is_feed or (may_crash and self._has_live_jobs()))
            and self._retry_policy.is_attempt_allowed(entry.id, entry.failure_count, is_live=entry.live)
            and self._is_reachable(entry)
        )

    def _start_job(self, entry: CatalogEntry) -> None:
        settings, checkpoint = self._build_settings(entry), None
        if not entry.is_event_backfill:
            checkpoint = self._catalog.store.get_checkpoint(entry.id)
            state = "failed" if entry.state == "failed" else "analysing"
            # Markers are always stored with a checkpoint. If it is missing, their ids cannot be continued.
            if entry.settings not in (None, settings) or (entry.has_results and not checkpoint):
                entry, checkpoint = self._catalog.create_reset_entry(entry), None
            entry = entry.with_changes(settings=settings, state=state)
            self._catalog.save_entries(entry)
        job = self._jobs[entry.id] = _ScheduledJob(next(self._job_ids), entry.path, settings, entry.live)
        if entry.is_capture and (device := self._config.capture):
            self._monitor.send_command(StartCaptureJob(job.id, settings, checkpoint, job.live, device))
        else:
            hang_s = self._config.limits.hang_s
            self._monitor.send_command(StartFileJob(job.id, settings, checkpoint, job.live, job.path, hang_s))

    def _cancel_job(self, recording_id: int) -> None:
        self._monitor.send_command(CancelJob(self._jobs.pop(recording_id).id))
        if (entry := self._catalog.by_id.get(recording_id)) and entry.state == "analysing":
            self._catalog.update_in_memory(entry.with_changes(state="waiting"))

    def _find_job_entry(self, job_id: int) -> CatalogEntry | None:
        """Return None if the entry was skipped or removed, so that a late report cannot undo that."""
        for recording_id, job in self._jobs.items():
            if job.id == job_id:
                entry = self._catalog.by_id.get(recording_id)
                return entry if entry and entry.needs_analysis else None
        return None

    def _handle_job_progress(self, entry: CatalogEntry, report: JobProgress) -> None:
        self._catalog.record_progress(entry, report.progress)
        if report.progress.done:
            del self._jobs[entry.id]
            self._retry_policy.record_success(entry.id)
            log.info("finished %s", make_printable(entry.path))

    def _handle_job_failure(self, entry: CatalogEntry, report: JobFailed) -> None:
        if report.is_hang:
            self._cancel_job(entry.id)
            self._record_interruption(entry, report.reason, FailureKind.HANG)
            return
        del self._jobs[entry.id]
        if report.has_stale_checkpoint and not entry.is_event_backfill:
            log.info("restarting the analysis of %s: %s", make_printable(entry.path), report.reason)
            self._catalog.save_entries(self._catalog.create_reset_entry(entry))
        else:
            self._mark_entry_failed(entry, report.reason, FailureKind.ERROR)

    def _handle_worker_failure(self, entry: CatalogEntry | None, failure: WorkerFailure) -> None:
        self.feeds.handle_worker_event(failure)
        self.cancel_all_jobs()
        if entry:
            kind = FailureKind.HANG if failure.is_hang else FailureKind.CRASH
            self._record_interruption(entry, failure.description, kind)

    def _record_interruption(self, entry: CatalogEntry, description: str, kind: FailureKind) -> None:
        # A stalled mount does not count as a failure of the recording.
        if self._is_reachable(entry):
            self._mark_entry_failed(entry, f"{description} on this recording", kind)

    def _mark_entry_failed(self, entry: CatalogEntry, reason: str, kind: FailureKind) -> None:
        if reason != entry.failure_reason:
            log.warning("%s: %s", make_printable(entry.path), reason)
        if entry.is_event_backfill:
            self._catalog.abandon_event_backfill(entry)
            return
        failure_count = self._retry_policy.record_failure(
            entry.id, entry.failure_count, kind, is_live=entry.live
        )
        self._catalog.save_entries(
            entry.with_changes(state="failed", failure_reason=reason, failure_count=failure_count, lag_s=0.0)
        )


def _get_priority(entry: CatalogEntry) -> tuple[int, int]:
    """Return a sort key that is highest for the fewest failures, and then for the newest recording."""
    return -entry.failure_count, entry.fingerprint.mtime_ns if entry.fingerprint else 2**63
