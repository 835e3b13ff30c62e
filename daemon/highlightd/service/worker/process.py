"""Start, observe and kill one worker subprocess."""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from highlightd.errors import HighlightdError
from highlightd.service.worker.ipc import MessageChannel, WorkerHeartbeat
from highlightd.service.worker.messages import WorkerReport, WorkerStartupFailed

WORKER_MODULE = "highlightd.service.worker.main"
STARTUP_TIMEOUT_S = 900.0
EXIT_TIMEOUT_S = 0.2
MFD_CLOEXEC = 1
# Thread pools and their malloc arenas cost memory and wake-ups, and the worker needs none.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"
)


def _create_memory_file() -> int:
    """Return the descriptor of an anonymous file in memory. `os.memfd_create` is optional in a Python build."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"highlightd-heartbeat", MFD_CLOEXEC)
    if descriptor < 0:
        raise HighlightdError(f"cannot start the worker: memfd_create: {os.strerror(ctypes.get_errno())}")
    return descriptor


def check_worker_startup(models_directory: str | None) -> None:
    """Start a worker as `serve` does. Raise HighlightdError unless it reports that it is ready."""
    worker = WorkerProcess(models_directory)
    reports: list[WorkerReport] = []
    try:
        while not reports:
            if not select.select([worker.channel.connection], [], [], STARTUP_TIMEOUT_S)[0]:
                raise HighlightdError(f"the worker did not start within {STARTUP_TIMEOUT_S:.0f} s")
            reports = worker.channel.receive_messages()
    except EOFError:
        worker.wait_for_exit()
        raise HighlightdError(f"the worker crashed at start-up ({worker.kill()})") from None
    finally:
        worker.kill()
    if isinstance(reports[0], WorkerStartupFailed):
        raise HighlightdError(reports[0].reason)


class WorkerProcess:
    """A worker subprocess. Create it on the main thread: PR_SET_PDEATHSIG fires when its parent thread exits."""

    def __init__(self, models_directory: str | None) -> None:
        supervisor_socket, worker_socket = socket.socketpair()
        with worker_socket, open(_create_memory_file(), "wb") as memory_file:
            memory_file.truncate(WorkerHeartbeat.SIZE_BYTES)
            self._heartbeat = WorkerHeartbeat(memory_file.fileno())
            descriptors = (worker_socket.fileno(), memory_file.fileno())
            arguments = [*map(str, (os.getpid(), *descriptors)), models_directory or ""]
            self._process = subprocess.Popen(
                [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", WORKER_MODULE, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=os.environ | SINGLE_THREAD_ENVIRONMENT,
                start_new_session=True,
            )
        supervisor_socket.setblocking(False)
        self.channel = MessageChannel(supervisor_socket, WorkerReport)
        self.pid = self._process.pid
        self._last_step_count = 0
        self._last_step_at = time.monotonic()

    @property
    def current_job_id(self) -> int:
        """The job that the worker is executing, or was when it died; otherwise NO_JOB."""
        return self._heartbeat.job_id

    def reset_heartbeat_age(self) -> None:
        self._last_step_at = time.monotonic()

    def measure_heartbeat_age_s(self) -> float:
        """Return the seconds since the step counter was last seen to change."""
        if (step_count := self._heartbeat.step_count) != self._last_step_count:
            self._last_step_count, self._last_step_at = step_count, time.monotonic()
        return time.monotonic() - self._last_step_at

    def wait_for_exit(self) -> None:
        """Wait up to EXIT_TIMEOUT_S. `subprocess` later reaps a process that is in uninterruptible sleep."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT_S)

    def kill(self) -> str:
        """Send SIGKILL and return a description of the exit status. Jobs resume from stored checkpoints."""
        self._process.kill()
        self.channel.connection.close()
        self.wait_for_exit()
        return_code = self._process.returncode or 0
        if return_code < 0:
            return str(signal.strsignal(-return_code)).lower()
        return f"exit status {return_code}"
