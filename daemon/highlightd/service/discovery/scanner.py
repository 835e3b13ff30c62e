"""The thread that scans one watched directory.

In the supervisor, the main thread never accesses the recordings' disks, so a stalled mount blocks no request.
A scanner detects changes in three ways: inotify events, polls of directory versions, and full scans.
"""

import logging
import math
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from highlightd.errors import HighlightdError
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.catalog_updater import CatalogUpdater
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.discovery.directory_tree import DirectoryTree, describe_external_link
from highlightd.service.discovery.inotify_watcher import InotifyWatcher, WatchEvent
from highlightd.service.discovery.inspector import RecordingInspector
from highlightd.service.discovery.liveness import LivenessEvent, LivenessTracker
from highlightd.service.discovery.missing_recordings import MissingRecordingTracker
from highlightd.service.discovery.mounts import MountTable
from highlightd.service.discovery.result_queue import ResultQueue
from highlightd.service.discovery.watch_changes import collect_watch_changes, is_write_to
from highlightd.service.recording_files import is_within_directory, stat_recording
from highlightd.service.wakeup import WakeupPipe
from highlightd.text import make_printable

LIVE_INSPECTION_INTERVAL_S = 1.0
GROWTH_INSPECTION_INTERVAL_S = 4.0
"""Replaces that interval while the only events are writes to live recordings, which the worker follows itself."""
EVENT_DEBOUNCE_S = 0.1
STALL_TIMEOUT_S = 10.0
MAX_QUEUED_REQUESTS = 1024
MAX_REPORTED_PROBLEMS = 10
# The fraction of one core that each periodic task may use, so intervals grow with the number of recordings.
SCAN_CPU_FRACTION = 0.0001
RELIST_CPU_FRACTION = 0.002
MIN_POLLS_PER_FULL_SCAN = 30
MAX_POLL_INTERVAL_S = 60.0
ERROR_RETRY_DELAY_S = 60.0


class DirectoryScanner(threading.Thread):
    """Keeps the catalog consistent with the recordings below `root`. Public members are for other threads."""

    def __init__(
        self,
        root: bytes,
        catalog: RecordingCatalog,
        classifier: EntryClassifier,
        apply_results: Callable[[Sequence[ScanResult]], object],
        call_on_main_thread: Callable[[Callable[[], object]], None],
    ) -> None:
        """`call_on_main_thread` must block until its argument has run. `apply_results` is passed to it."""
        super().__init__(name="scanner", daemon=True)
        self.root = root
        self._catalog = catalog
        self._limits = limits = classifier.config.limits
        self._call_on_main_thread = call_on_main_thread
        self._watcher = InotifyWatcher(root)
        self._tree = DirectoryTree(root, classifier.roots, self._watch_directory)
        self._mounts = MountTable()
        self._liveness = LivenessTracker(idle_s=limits.idle_s, stall_s=limits.stall_s)
        self._inspector = RecordingInspector(catalog, classifier, self._liveness, self._mounts)
        self._results = ResultQueue(
            catalog, self._inspector, lambda results: call_on_main_thread(partial(apply_results, results))
        )
        self._missing_tracker = MissingRecordingTracker(
            root,
            catalog,
            CatalogUpdater(catalog, classifier),
            self._mounts,
            self._tree.problems,
            limits.forget_s,
            call_on_main_thread,
        )
        self._wakeup = WakeupPipe()
        self._queued_events: list[WatchEvent] = []
        self._requests: deque[tuple[bytes, LivenessEvent | None]] = deque(maxlen=MAX_QUEUED_REQUESTS)
        self._changed_directories: set[bytes] = set()
        self._live_paths: set[bytes] = set()
        self._last_activity_at: float | None = None
        """The start of the current file system operation; None while the thread waits for events."""
        self._next_poll_at = self._next_full_scan_at = self._next_live_inspection_at = 0.0

    @property
    def initial_scan_done(self) -> bool:
        return not self._inspector.is_initial_scan

    @property
    def is_stalled(self) -> bool:
        """True if a file system operation has blocked for `STALL_TIMEOUT_S`."""
        last_activity_at = self._last_activity_at
        return last_activity_at is not None and time.monotonic() - last_activity_at > STALL_TIMEOUT_S

    @property
    def problems(self) -> list[str]:
        """The current error messages, for the daemon's status."""
        if self.is_stalled:
            return [f"{make_printable(self.root)} is not responding"]
        if root_error := self._missing_tracker.root_error:
            return [root_error]
        return [*self._missing_tracker.outage_messages, *self._tree.problems.values()][:MAX_REPORTED_PROBLEMS]

    def is_readable(self, entry: CatalogEntry) -> bool:
        """Return True if `entry` has been compared with its file, and the root is responding."""
        is_inspected = self.initial_scan_done or entry.path in self._live_paths
        return is_inspected and not self._missing_tracker.root_error and not self.is_stalled

    def request_inspection(self, path: bytes, announcement: LivenessEvent | None = None) -> None:
        """Make the scanner thread inspect `path` and read its metadata, after applying `announcement`."""
        self._requests.append((path, announcement))
        self._wakeup.notify()

    def request_full_scan(self) -> None:
        """Make the scanner thread list every directory again."""
        self._next_full_scan_at = 0.0
        self._wakeup.notify()

    def close(self) -> None:
        """Release the descriptors of a scanner whose thread is not running."""
        for descriptor in (self._wakeup.read_descriptor, self._wakeup.write_descriptor):
            os.close(descriptor)
        self._watcher.close()

    def run(self) -> None:
        while True:
            try:
                self.process_changes()
            except Exception as error:
                if isinstance(error, HighlightdError):
                    self._call_on_main_thread(partial(_raise_error, error))  # The store needs recovery.
                else:
                    logging.exception("scanning %s failed", make_printable(self.root))
                self._changed_directories.clear()
                self._next_poll_at = self._next_full_scan_at = time.monotonic() + ERROR_RETRY_DELAY_S
            self._last_activity_at = None
            self._wait_for_events()

    def process_changes(self) -> None:
        """Run one iteration: handle queued events, then any scan or poll that is due."""
        self._last_activity_at = time.monotonic()
        self._inspect_active_recordings()
        directories, self._changed_directories = self._changed_directories, set()
        if time.monotonic() >= self._next_full_scan_at:
            self._run_scheduled_full_scan()
        elif directories:
            self._relist_directories(directories)
        if time.monotonic() >= self._next_poll_at:
            self._poll_directories()
        self._live_paths = self._list_live_paths()
        self._inspector.expire_metadata_reads(self._live_paths)
        self._liveness.expire_states(time.monotonic())
        self._missing_tracker.remove_expired_entries()
        self._last_activity_at = None

    def _wait_for_events(self) -> None:
        has_pending_changes = self._changed_directories or self._missing_tracker.has_pending_removals
        if self._live_paths and not has_pending_changes:
            self._wait_while_recordings_grow()
            return
        timeout_s = max(min(self._next_poll_at, self._next_full_scan_at) - time.monotonic(), 0)
        if has_pending_changes:
            timeout_s = min(timeout_s, self._live_inspection_interval_s)
        inotify_descriptors = [] if self._live_paths else self._watcher.descriptors
        readable, _, _ = select.select(
            [self._wakeup.read_descriptor, *inotify_descriptors], [], [], timeout_s
        )
        if self._wakeup.read_descriptor in readable:
            self._wakeup.drain()
        elif readable:
            time.sleep(EVENT_DEBOUNCE_S)

    def _wait_while_recordings_grow(self) -> None:
        """A live recording generates inotify events continuously, so they are read at intervals, not awaited."""
        interval_s = self._live_inspection_interval_s
        for _ in range(round(min(GROWTH_INSPECTION_INTERVAL_S, self._limits.idle_s / 4) / interval_s)):
            if select.select([self._wakeup.read_descriptor], [], [], interval_s)[0]:
                self._wakeup.drain()
                return
            self._queued_events += (events := list(self._watcher.read_events()))
            if not all(is_write_to(event, self._live_paths) for event in events):
                return

    @property
    def _live_inspection_interval_s(self) -> float:
        return min(LIVE_INSPECTION_INTERVAL_S, self._limits.idle_s / 4)

    def _watch_directory(self, directory: bytes) -> None:
        self._last_activity_at = time.monotonic()
        self._watcher.add_watch(directory)

    def _list_live_paths(self) -> set[bytes]:
        return {
            entry.path
            for entry in self._catalog.list_live_entries()
            if not entry.missing and is_within_directory(entry.path, self.root)
        }

    def _inspect_active_recordings(self) -> None:
        """Inspect the live recordings, and those that an event or a request names. No directory is listed."""
        self._results.flush()
        self._mounts.refresh()
        events, self._queued_events = [*self._queued_events, *self._watcher.read_events()], []
        changes = collect_watch_changes(events, self.root, self._liveness)
        self._changed_directories |= changes.directories
        live_paths = self._list_live_paths()
        refreshed_paths = self._consume_requests() | {
            path for path in live_paths if {path, os.path.dirname(path)} & changes.sidecar_directories
        }
        for path in dict.fromkeys([*live_paths, *refreshed_paths, *changes.kinds_by_path]):
            self._last_activity_at = time.monotonic()
            if not self._results.inspect_recording(
                path, refresh_metadata=path in refreshed_paths, is_touched=changes.is_touched(path)
            ):
                self._changed_directories.add(os.path.dirname(path))
        self._results.flush()
        self._live_paths = self._list_live_paths()
        self._next_live_inspection_at = time.monotonic() + self._live_inspection_interval_s

    def _consume_requests(self) -> set[bytes]:
        """Return the requested paths in listed directories. Any other could lead through a symbolic link."""
        paths = set()
        while self._requests:
            path, announcement = self._requests.popleft()
            if announcement:
                self._liveness.handle_event(path, announcement, time.monotonic())
            if (directory := self._tree.find_known_ancestor(path)) == os.path.dirname(path):
                paths.add(path)
            else:
                self._changed_directories.add(directory)
        return paths

    def _run_scheduled_full_scan(self) -> None:
        # Infinity and the `min` below preserve a `request_full_scan` that arrives during the scan.
        self._next_full_scan_at = math.inf
        cpu_start_s = time.thread_time()
        self._scan_all_directories()
        cpu_time_s = time.thread_time() - cpu_start_s
        interval_s = max(cpu_time_s / SCAN_CPU_FRACTION, MIN_POLLS_PER_FULL_SCAN * self._limits.poll_s)
        self._next_full_scan_at = min(self._next_full_scan_at, time.monotonic() + interval_s)

    def _poll_directories(self) -> None:
        """List the directories whose version changed, look for resumed writers, and schedule the next poll."""
        cpu_start_s = time.thread_time()
        is_root_unreadable = bool(self._missing_tracker.root_error)
        directories = {self.root} if is_root_unreadable else set(self._tree.find_changed_directories())
        cpu_polled_s = time.thread_time()
        if directories:
            self._relist_directories(directories)
        for path in set(self._liveness.list_recently_grown_paths()) - self._list_live_paths():
            if self._catalog.find_by_path(path):
                self._results.inspect_recording(path)
        self._results.flush()
        poll_cpu_s, relist_cpu_s = cpu_polled_s - cpu_start_s, time.thread_time() - cpu_polled_s
        interval_s = poll_cpu_s / SCAN_CPU_FRACTION + relist_cpu_s / RELIST_CPU_FRACTION
        self._next_poll_at = time.monotonic() + max(min(interval_s, MAX_POLL_INTERVAL_S), self._limits.poll_s)

    def _scan_all_directories(self) -> None:
        if self._missing_tracker.check_root():
            self._tree.clear()
            self._list_directories([self.root])
        if not self.initial_scan_done:
            self._inspector.is_initial_scan = False
            # Wake the main thread, so that it schedules the recordings that have become readable.
            self._call_on_main_thread(lambda: None)

    def _relist_directories(self, directories: set[bytes]) -> None:
        if self._missing_tracker.root_error:
            self._scan_all_directories()
        elif self._missing_tracker.check_root():
            self._list_directories(sorted(directories))

    def _list_directories(self, directories: Iterable[bytes]) -> None:
        """Inspect the recordings in and below `directories`, and then track those that are gone."""
        self._mounts.refresh()
        # Hashes take a third of the memory of paths.
        found_hashes: set[int] = set()
        prefixes = []
        for directory in directories:
            prefixes.append(directory.rstrip(b"/") + b"/")
            for path, sidecar_count, link_target in self._tree.walk(directory):
                self._last_activity_at = time.monotonic()
                if self._last_activity_at >= self._next_live_inspection_at:
                    self._inspect_active_recordings()
                if link_target:
                    self._results.queue_failure(path, describe_external_link(link_target))
                if link_target or self._results.inspect_recording(path, sidecar_count):
                    found_hashes.add(hash(path))
        self._results.flush()
        self._missing_tracker.track_missing_entries(self._iterate_missing_entries(prefixes, found_hashes))

    def _iterate_missing_entries(
        self, prefixes: list[bytes], found_hashes: set[int]
    ) -> Iterator[CatalogEntry]:
        for prefix in prefixes:
            # The directory itself is a recording if it is VDR's.
            for path in chain([prefix[:-1]], self._catalog.iterate_paths(prefix)):
                self._last_activity_at = time.monotonic()
                if hash(path) in found_hashes:
                    continue
                is_known = self._tree.has_directory(os.path.dirname(path))
                if is_known and _is_recording(path):
                    continue
                entry = self._catalog.find_by_path(path)
                # An unreadable entry remains while its path holds anything at all.
                if entry and (entry.fingerprint or not is_known or not os.path.lexists(path)):
                    yield entry


def _is_recording(path: bytes) -> bool:
    try:
        stat_recording(path)
    except OSError:
        return False
    return True


def _raise_error(error: Exception) -> None:
    raise error
