"""Keep one worker process running: detect crashes and hangs, and restart it with a backoff."""

import logging
import time
from dataclasses import dataclass

from highlightd.errors import HighlightdError
from highlightd.service.worker.ipc import MAX_HEARTBEAT_INTERVAL_S
from highlightd.service.worker.load_meter import LoadMeter
from highlightd.service.worker.messages import (
    HANG_DESCRIPTION,
    FeedConsumed,
    JobFailed,
    JobProgress,
    WorkerCommand,
    WorkerReady,
    WorkerReport,
    WorkerStartupFailed,
)
from highlightd.service.worker.process import STARTUP_TIMEOUT_S, WorkerProcess

# Indexed by the number of consecutive failed starts. The last delay repeats.
RESTART_DELAYS_S = (0.0, 1.0, 5.0, 30.0)
# The daemon exits after this many failed starts if no worker has ever become ready.
MAX_INITIAL_START_ATTEMPTS = 3
CRASH_DESCRIPTION = "the worker crashed"

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WorkerFailure:
    """The worker crashed or hung, and all its jobs are lost."""

    job_id: int
    """The job that it was executing, or NO_JOB."""
    is_hang: bool
    description: str


type WorkerEvent = JobProgress | FeedConsumed | JobFailed | WorkerFailure


class WorkerMonitor:
    """Owns the worker process. It passes job reports on without interpreting them."""

    def __init__(self, models_directory: str | None, hang_timeout_s: float) -> None:
        self.worker: WorkerProcess | None = None
        """None between a failure and the restart."""
        self.kernel_mode: str | None = None
        """`jit` or `aot` once the current worker has warmed up."""
        self.startup_error = ""
        """Why a worker failed to start. Cleared when one becomes ready."""
        self.has_hung_thread = False
        """True if the current worker has abandoned a thread that is blocked in a file."""
        self._models_directory = models_directory
        self._hang_timeout_s = max(hang_timeout_s, 1.5 * MAX_HEARTBEAT_INTERVAL_S)
        self._was_ever_ready = False
        self._failed_start_count = 0
        self._restart_at = 0.0
        self._load_meter: LoadMeter | None = None

    @property
    def is_ready(self) -> bool:
        return self.kernel_mode is not None

    def measure_load(self) -> float:
        """Return the fraction of one core that the worker has used recently, excluding its warm-up."""
        return self._load_meter.measure_load() if self._load_meter else 0.0

    def is_healthy(self, *, has_jobs: bool) -> bool:
        """Return True if the worker is idle, progressing or restarting; False after repeated failed starts."""
        if self.worker and self.is_ready:
            return not has_jobs or self.worker.measure_heartbeat_age_s() < 2 * self._hang_timeout_s
        return self._failed_start_count < len(RESTART_DELAYS_S)

    def start_worker_if_due(self) -> None:
        """Start a worker if there is none and the restart delay has elapsed."""
        if not self.worker and time.monotonic() >= self._restart_at:
            self.worker, self.has_hung_thread = WorkerProcess(self._models_directory), False

    def stop(self) -> None:
        if self.worker:
            self.worker.kill()

    def restart_worker(self) -> None:
        """Replace a worker that has no jobs."""
        self.stop()
        self.worker = self.kernel_mode = self._load_meter = None
        self.start_worker_if_due()

    def send_command(self, command: WorkerCommand) -> None:
        """Send `command` to the worker. Without a worker there are no jobs, so it is discarded."""
        if self.worker:
            self.worker.channel.send_message(command)

    def reset_hang_timer(self) -> None:
        """Call before giving an idle worker a job, since an idle worker records no steps."""
        if self.worker:
            self.worker.reset_heartbeat_age()

    def kill_worker_if_hung(self, *, has_jobs: bool) -> WorkerFailure | None:
        """Kill a starting or busy worker whose heartbeat has timed out, and return the failure."""
        if not self.worker or (self.is_ready and not has_jobs):
            return None
        timeout_s = self._hang_timeout_s if self.is_ready else STARTUP_TIMEOUT_S
        if self.worker.measure_heartbeat_age_s() <= timeout_s:
            return None
        return self._handle_worker_failure(self.worker, is_hang=True)

    def receive_events(self) -> list[WorkerEvent]:
        """Return the pending job reports, or one failure if the worker has exited. Does not block."""
        if not self.worker:
            return []
        if self._load_meter:
            self._load_meter.sample_if_due()
        self.worker.channel.flush()
        try:
            reports: list[WorkerReport] = self.worker.channel.receive_messages()
        except EOFError:
            return [self._handle_worker_failure(self.worker, is_hang=False)]
        events: list[WorkerEvent] = []
        for report in reports:
            match report:
                case WorkerReady():
                    self.kernel_mode = report.kernel_mode
                    self._load_meter = LoadMeter(self.worker.pid)
                    self.startup_error = ""
                    self._was_ever_ready = True
                    self._failed_start_count = 0
                case WorkerStartupFailed():
                    if not self._was_ever_ready:
                        raise HighlightdError(report.reason)
                    self.startup_error = report.reason
                case _:
                    self.has_hung_thread |= isinstance(report, JobFailed) and report.is_hang
                    events.append(report)
        return events

    def _handle_worker_failure(self, worker: WorkerProcess, *, is_hang: bool) -> WorkerFailure:
        was_ready, job_id = self.is_ready, worker.current_job_id
        self.worker = self.kernel_mode = self._load_meter = None
        exit_status = worker.kill()
        description = HANG_DESCRIPTION if is_hang else f"{CRASH_DESCRIPTION} ({exit_status})"
        log.warning("%s", description)
        if not was_ready:
            self._failed_start_count += 1
            self.startup_error = self.startup_error or f"{description} while warming up"
            if not self._was_ever_ready and self._failed_start_count >= MAX_INITIAL_START_ATTEMPTS:
                raise HighlightdError(self.startup_error)
        delay_s = RESTART_DELAYS_S[min(self._failed_start_count, len(RESTART_DELAYS_S) - 1)]
        self._restart_at = time.monotonic() + delay_s
        return WorkerFailure(job_id, is_hang, description)
