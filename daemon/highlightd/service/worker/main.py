"""The worker process's entry point and event loop. Backlog jobs run only while no live job is due."""

import ctypes
import gc
import logging
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from highlightd.analysis import AnalysisPipeline
from highlightd.detect.detector import warm_up_detectors
from highlightd.errors import HighlightdError
from highlightd.models import Models, load_models
from highlightd.service.wakeup import WakeupPipe
from highlightd.service.worker.file_job import FileJob
from highlightd.service.worker.ipc import MAX_HEARTBEAT_INTERVAL_S, MessageChannel, WorkerHeartbeat
from highlightd.service.worker.job import AnalysisJob, StaleCheckpointError, restore_detector
from highlightd.service.worker.library_pages import release_library_pages
from highlightd.service.worker.messages import (
    AppendFeedBlocks,
    CancelJob,
    FinishJob,
    JobFailed,
    StartCaptureJob,
    StartFeedJob,
    StartFileJob,
    WorkerCommand,
    WorkerReady,
    WorkerStartupFailed,
)
from highlightd.service.worker.threaded_source import SourceHangError
from highlightd.text import make_printable
from highlightd_kernels.loader import kernels

if TYPE_CHECKING:
    from highlightd.service.worker.feed_job import FeedJob

TIME_SLICE_S = 0.025
# A helper thread that never releases the GIL delays each of the main thread's system calls by this much.
GIL_SWITCH_INTERVAL_S = 0.0005
PR_SET_PDEATHSIG = 1


class WorkerLoop:
    """Executes the supervisor's commands, and shares one thread among the jobs in time slices."""

    def __init__(self, channel: MessageChannel, heartbeat: WorkerHeartbeat, models: Models) -> None:
        self._channel = channel
        self._heartbeat = heartbeat
        self._models = models
        self._jobs: dict[int, AnalysisJob] = {}
        self._cancelled_ids: set[int] = set()
        """Cancelled jobs that remain until their blocked read returns or counts as hung."""
        self._wakeup = WakeupPipe()

    def run(self) -> None:
        """Run until the supervisor disconnects, which raises EOFError."""
        while True:
            now = time.monotonic()
            due_jobs = [job for job in self._jobs.values() if job.due_at <= now]
            for job in [job for job in due_jobs if job.is_live] or due_jobs:
                self._run_time_slice(job)
            self._wait_for_work()

    def _wait_for_work(self) -> None:
        timeout_s = None
        if self._jobs:
            due_at = min(job.due_at for job in self._jobs.values())
            timeout_s = min(max(due_at - time.monotonic(), 0), MAX_HEARTBEAT_INTERVAL_S)
        channel_descriptor, wakeup_descriptor = (
            self._channel.connection.fileno(),
            self._wakeup.read_descriptor,
        )
        readable = select.select([channel_descriptor, wakeup_descriptor], [], [], timeout_s)[0]
        self._heartbeat.record_step()
        if wakeup_descriptor in readable:
            self._wakeup.drain()
        if channel_descriptor in readable:
            for command in self._channel.receive_messages():
                with self._isolate_job_errors(command.job_id):
                    self._handle_command(command)

    def _handle_command(self, command: WorkerCommand) -> None:
        job = self._jobs.get(command.job_id)
        match command:
            case StartFileJob() | StartCaptureJob() | StartFeedJob():
                self._jobs[command.job_id] = self._create_job(command)
            case AppendFeedBlocks() if job:
                cast("FeedJob", job).append_blocks(command.blocks)
            case FinishJob() if job:
                job.finish_input()
            case CancelJob() if job and job.is_blocked:
                self._cancelled_ids.add(job.id)
            case CancelJob():
                del job
                self._remove_job(command.job_id)

    def _create_job(self, command: StartFileJob | StartCaptureJob | StartFeedJob) -> AnalysisJob:
        """Import the code for captures and feeds on first use, so that it otherwise costs no memory."""
        send_report = self._channel.send_message
        if isinstance(command, StartFileJob):
            return FileJob(command, self._models, send_report, self._wakeup.notify)
        if isinstance(command, StartFeedJob):
            from highlightd.service.worker.feed_job import FeedJob

            return FeedJob(command, self._models, send_report)
        from highlightd.sources.capture import open_capture

        detector, checkpoint = restore_detector(command, self._models)
        source = open_capture(command.device, checkpoint=checkpoint.source)
        return AnalysisJob(command, AnalysisPipeline(source, detector), checkpoint, send_report)

    def _run_time_slice(self, job: AnalysisJob) -> None:
        if job.id in self._cancelled_ids and not job.is_blocked:
            self._remove_job(job.id)
            return
        deadline = time.monotonic() + TIME_SLICE_S
        with self._isolate_job_errors(job.id):
            while not job.is_finished and job.due_at <= time.monotonic() < deadline:
                job.process_next_block()
        if job.is_finished:
            self._remove_job(job.id)

    def _remove_job(self, job_id: int) -> None:
        self._cancelled_ids.discard(job_id)
        if job := self._jobs.pop(job_id, None):
            with self._isolate_job_errors(job_id):
                job.close()
            # A reference cycle may retain the decoder's buffers, and a DVR has little memory.
            del job
            gc.collect()

    @contextmanager
    def _isolate_job_errors(self, job_id: int) -> Iterator[None]:
        """Attribute any exception, crash or hang inside the block to `job_id`, so that other jobs continue."""
        self._heartbeat.record_step(job_id)
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, HighlightdError | OSError)
            if not is_expected:
                logging.exception("analysis failed")
            reason = make_printable(str(error) if is_expected else f"analysis failed: {error!r}")
            is_stale, is_hang = isinstance(error, StaleCheckpointError), isinstance(error, SourceHangError)
            self._channel.send_message(JobFailed(job_id, reason, is_stale, is_hang))
            self._remove_job(job_id)
        finally:
            self._heartbeat.record_step()


def main(
    supervisor_pid: str, socket_descriptor: str, heartbeat_descriptor: str, models_directory: str
) -> None:
    """Warm up, report readiness and run. An empty `models_directory` selects the bundled models."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(supervisor_pid):
        return  # The supervisor exited before prctl took effect.
    channel = MessageChannel(socket.socket(fileno=int(socket_descriptor)), WorkerCommand)
    try:
        models = load_models(Path(models_directory) if models_directory else None)
        # Compiling a kernel during a job would exceed the hang timeout.
        kernels.load_all()
        warm_up_detectors(models)
    except (HighlightdError, OSError) as error:
        channel.send_message(WorkerStartupFailed(make_printable(str(error))))
        return
    gc.collect()
    gc.freeze()
    release_library_pages()
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)
    channel.send_message(WorkerReady(kernels.mode))
    with suppress(EOFError):
        WorkerLoop(channel, WorkerHeartbeat(int(heartbeat_descriptor)), models).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
