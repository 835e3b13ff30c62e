"""The supervisor's event loop. It owns the sockets and the store, and does no I/O on recordings."""

import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from enum import Enum, auto
from pathlib import Path
from typing import Any

import zmq

from highlightd import __version__, protocol
from highlightd.custom_sports import list_sport_names
from highlightd.integrations import build_playback_settings_result, start_integrations
from highlightd.protocol import DaemonStatus, Heartbeat, RequestRefusedError
from highlightd.service.allocator import fix_mmap_threshold
from highlightd.service.catalog.capture_rotation import rotate_captures
from highlightd.service.catalog.entry import FEED_PREFIX, CatalogEntry
from highlightd.service.catalog.feed_entries import finalize_interrupted_feeds
from highlightd.service.catalog.store import STORE_FILE_NAME
from highlightd.service.catalog.store_recovery import StoreGuard
from highlightd.service.config import DaemonConfig
from highlightd.service.directories import lock_directory
from highlightd.service.discovery.recording_discovery import RecordingDiscovery
from highlightd.service.feed.server import FeedServer
from highlightd.service.rpc.handlers import RequestDispatcher
from highlightd.service.rpc.server import RpcServer
from highlightd.service.systemd_notify import SystemdNotifier
from highlightd.service.wakeup import WakeupPipe
from highlightd.service.worker.monitor import WorkerMonitor
from highlightd.service.worker.scheduler import JobScheduler
from highlightd.text import make_printable

BUSY_WORK_INTERVAL_S = 1.0
HANG_CHECK_INTERVAL_S = 3.0
"""Longer than the interval between a job's reports, so that a healthy worker causes no extra wake-up."""
STORE_SYNC_INTERVAL_S = 60.0
STORE_RECOVERY_INTERVAL_S = 3.0
MAINTENANCE_INTERVAL_S = 3600.0

log = logging.getLogger(__name__)


class _Timer(Enum):
    WORK = auto()
    HEARTBEAT = auto()
    WATCHDOG = auto()
    MAINTENANCE = auto()
    STORE_RECOVERY = auto()
    STORE_SYNC = auto()


def run_daemon(config: DaemonConfig) -> None:
    """Run the daemon until SIGTERM, SIGINT or SIGHUP."""
    fix_mmap_threshold()
    with (
        # In this order, because the runtime directory may be inside the state directory.
        lock_directory(config.state_path, "state", 0o700),
        lock_directory(config.runtime_path, "runtime", 0o750),
        closing(RpcServer(config.runtime_path, config.network)) as server,
    ):
        Supervisor(config, server).run()


class Supervisor:
    """Connects the scanners, the catalog, the worker and the RPC server on the main thread."""

    def __init__(self, config: DaemonConfig, server: RpcServer) -> None:
        self._config = config
        self._server = server
        self._stop_requested = False
        self._wakeup = WakeupPipe()
        signal.set_wakeup_fd(self._wakeup.write_descriptor, warn_on_full_buffer=False)
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(signal_number) != signal.SIG_IGN:
                signal.signal(signal_number, self._request_stop)
        self._notifier = SystemdNotifier()
        self._pending_calls = queue.SimpleQueue[tuple[Callable[[], object], threading.Event]]()
        self._deadlines = dict.fromkeys(_Timer, 0.0)
        self._deadlines[_Timer.STORE_SYNC] = time.monotonic() + STORE_SYNC_INTERVAL_S
        self._store_guard = StoreGuard(
            config.state_path / STORE_FILE_NAME,
            server.publish_message,
            self._pause_analysis,
            server.publish_sequence_gap,
        )
        self._catalog = self._store_guard.catalog
        self._discovery = RecordingDiscovery(self._catalog, config, self._call_on_main_thread)
        self._monitor = WorkerMonitor(config.analysis.models, config.limits.hang_s)
        self._scheduler = JobScheduler(self._catalog, config, self._monitor, self._is_reachable)
        self._feed_server = FeedServer(server.feed_socket, config, self._store_guard, self._scheduler.feeds)
        server.read_callbacks[server.feed_socket] = self._feed_server.serve_messages
        self._dispatcher = RequestDispatcher(
            self._catalog,
            self._discovery,
            self._get_status,
            build_playback_settings_result(config.playback),
            list_sport_names(config.sports),
        )
        self._streams_recovered = False
        self._readiness_reported = False

    def run(self) -> None:
        config = self._config
        with ExitStack() as stack:
            stack.callback(self._store_guard.sync_before_exit)
            stack.callback(self._monitor.stop)
            self._monitor.start_worker_if_due()
            self._process_work()
            self._discovery.start()
            self._integrations = start_integrations(
                config.playback,
                config.remote,
                config.export,
                alerts=config.alerts,
                http=config.http,
                runtime_dir=config.runtime_path,
                state_dir=config.state_path,
            )
            stack.callback(self._integrations.stop)
            while not self._stop_requested:
                if self._poll_sockets():
                    self._process_work()
                self._run_periodic_tasks()
            self._notifier.send_state("STOPPING=1")

    def _request_stop(self, *_: object) -> None:
        self._stop_requested = True

    def _pause_analysis(self) -> None:
        self._scheduler.cancel_all_jobs()
        self._deadlines[_Timer.WORK] = 0.0

    def _poll_sockets(self) -> bool:
        """Wait for input or a deadline, and serve the RPC sockets.

        Return False if only the RPC sockets were ready, so that a key press triggers no scheduling.
        """
        server = self._server
        poll_items: list[tuple[Any, int]] = [
            (source, zmq.POLLIN)
            for source in (server.request_socket, *server.read_callbacks, self._wakeup.read_descriptor)
        ]
        if worker := self._monitor.worker:
            event_mask = zmq.POLLIN | (zmq.POLLOUT if worker.channel.has_unsent_data else 0)
            poll_items.append((worker.channel.connection.fileno(), event_mask))
        timeout_s = max(self._get_next_deadline() - time.monotonic(), 0)
        ready_sources = dict(zmq.zmq_poll(poll_items, int(timeout_s * 1000) + 1))
        if ready_sources.pop(server.request_socket, None):
            server.serve_requests(self._handle_request)
        for socket, read_callback in server.read_callbacks.items():
            if ready_sources.pop(socket, None):
                read_callback()
        if self._wakeup.read_descriptor in ready_sources:
            self._wakeup.drain()
        return bool(ready_sources) or time.monotonic() >= self._get_next_deadline()

    def _get_next_deadline(self) -> float:
        deadlines = self._deadlines
        timer_deadline = min(deadlines[_Timer.WORK], deadlines[_Timer.HEARTBEAT], deadlines[_Timer.WATCHDOG])
        return min(timer_deadline, self._scheduler.feeds.next_deadline)

    def _process_work(self) -> None:
        """Apply the scanners' calls and the worker's reports, then schedule jobs."""
        store_guard = self._store_guard
        while not self._pending_calls.empty():
            callback, completed = self._pending_calls.get()
            with store_guard.catch_store_errors():
                callback()
            completed.set()
        with store_guard.catch_store_errors():
            for event in self._monitor.receive_events():
                self._scheduler.handle_worker_event(event)
        with store_guard.catch_store_errors():
            if failure := self._monitor.kill_worker_if_hung(has_jobs=self._scheduler.has_jobs):
                self._scheduler.handle_worker_event(failure)
            self._monitor.start_worker_if_due()
            if store_guard.fault_message:
                self._try_store_recovery()
            if not store_guard.fault_message:
                self._run_maintenance()
                self._feed_server.end_idle_feeds()
                self._scheduler.schedule_jobs()
        self._report_readiness()
        is_busy = (
            self._scheduler.has_pending_work() or not self._monitor.is_ready or store_guard.fault_message
        )
        idle_interval_s = HANG_CHECK_INTERVAL_S if self._scheduler.has_jobs else MAINTENANCE_INTERVAL_S
        interval_s = BUSY_WORK_INTERVAL_S if is_busy else idle_interval_s
        self._deadlines[_Timer.WORK] = time.monotonic() + interval_s

    def _try_store_recovery(self) -> None:
        if self._restart_timer_if_due(_Timer.STORE_RECOVERY, STORE_RECOVERY_INTERVAL_S) and (
            self._store_guard.try_recovery()
        ):
            self._deadlines[_Timer.MAINTENANCE] = 0.0
            self._discovery.request_full_scan()

    def _run_maintenance(self) -> None:
        if not self._streams_recovered:
            rotate_captures(self._catalog, self._config, at_startup=True)
            finalize_interrupted_feeds(self._catalog)
            self._streams_recovered = True
        if self._restart_timer_if_due(_Timer.MAINTENANCE, MAINTENANCE_INTERVAL_S):
            self._discovery.start_retention()
            rotate_captures(self._catalog, self._config, at_startup=False)

    def _report_readiness(self) -> None:
        if self._monitor.is_ready and not self._readiness_reported:
            self._readiness_reported = True
            self._notifier.send_state("READY=1")
            log.info("ready, with %s kernels, in %s", self._monitor.kernel_mode, self._config.runtime_path)

    def _run_periodic_tasks(self) -> None:
        if self._restart_timer_if_due(_Timer.HEARTBEAT, protocol.HEARTBEAT_INTERVAL_S):
            self._server.publish_message(Heartbeat())
        watchdog_interval_s = self._notifier.watchdog_timeout_s / 4 or MAINTENANCE_INTERVAL_S
        is_watchdog_due = self._restart_timer_if_due(_Timer.WATCHDOG, watchdog_interval_s)
        if is_watchdog_due and self._monitor.is_healthy(has_jobs=self._scheduler.has_jobs):
            self._notifier.send_state("WATCHDOG=1")
        needs_sync = self._store_guard.needs_sync
        if needs_sync and self._restart_timer_if_due(_Timer.STORE_SYNC, STORE_SYNC_INTERVAL_S):
            self._store_guard.start_sync()

    def _restart_timer_if_due(self, timer: _Timer, interval_s: float) -> bool:
        """If `timer` has expired, set it to expire in `interval_s` and return True."""
        is_due = time.monotonic() >= self._deadlines[timer]
        if is_due:
            self._deadlines[timer] = time.monotonic() + interval_s
        return is_due

    def _call_on_main_thread(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the main thread, and block the calling scanner thread until it returns."""
        completed = threading.Event()
        self._pending_calls.put((callback, completed))
        self._wakeup.notify()
        completed.wait()

    def _handle_request(self, request: protocol.AnyRequest) -> Any:
        if isinstance(request, protocol.Announcement):
            self._wakeup.notify()  # An announcement may change the catalog, so scheduling must follow.
        with self._store_guard.catch_store_errors():
            return self._dispatcher.handle_request(request)
        raise RequestRefusedError("unavailable", self._store_guard.fault_message)

    def _is_reachable(self, entry: CatalogEntry) -> bool:
        """Return True for a capture, or for a file whose watched directory is mounted and responding."""
        if not entry.fingerprint:
            return entry.is_capture
        return self._discovery.is_readable(entry)

    def _get_status(self) -> DaemonStatus:
        store_guard, monitor = self._store_guard, self._monitor
        problems = [store_guard.fault_message, store_guard.corruption_notice, monitor.startup_error]
        problems += self._integrations.list_problems()
        problems += self._discovery.list_problems()
        if not (
            self._discovery.roots or self._config.capture or any(self._catalog.iterate_paths(FEED_PREFIX))
        ):
            problems.append(
                "nothing to analyse: no directory is watched, no device is captured and no feed has connected"
            )
        return DaemonStatus(
            version=__version__,
            pid=os.getpid(),
            worker_pid=monitor.worker.pid if monitor.worker else None,
            ready=monitor.is_ready,
            scanned=self._discovery.is_scanned,
            kernels=monitor.kernel_mode,
            method=self._config.analysis.method,
            load=self._scheduler.load,
            dropped_s=self._scheduler.dropped_s,
            watching=[Path(os.fsdecode(root)) for root in self._discovery.roots],
            problems=[make_printable(problem) for problem in problems if problem],
        )
