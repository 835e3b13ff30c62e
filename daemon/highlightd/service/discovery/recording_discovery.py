"""The supervisor's interface to the scanners, the identity trackers and announcements."""

import logging
import threading
from collections.abc import Callable, Sequence

from highlightd.errors import HighlightdError
from highlightd.protocol import RequestRefusedError
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.catalog_updater import CatalogUpdater
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.config import DaemonConfig
from highlightd.service.directories import resolve_watched_roots
from highlightd.service.discovery.announced_files import inspect_announced_file
from highlightd.service.discovery.announcements import AnnouncementRegistry
from highlightd.service.discovery.liveness import EndAnnounced, StartAnnounced
from highlightd.service.discovery.retention import apply_retention
from highlightd.service.discovery.scanner import DirectoryScanner
from highlightd.service.discovery.watched_names import explain_ignored_path
from highlightd.service.identity.tracker import IdentityTracker
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.text import make_printable


class RecordingDiscovery:
    """Keeps the catalog consistent with the watched directories. Only the main thread may use it."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        config: DaemonConfig,
        call_on_main_thread: Callable[[Callable[[], object]], None],
    ) -> None:
        """`call_on_main_thread` must block its calling thread until its argument has run."""
        self.roots = resolve_watched_roots(config.watch)
        self._catalog = catalog
        self._call_on_main_thread = call_on_main_thread
        self._classifier = classifier = EntryClassifier(config, self.roots)
        self._updater = CatalogUpdater(catalog, classifier)
        self._announcements = AnnouncementRegistry(catalog, classifier)
        self._first_id = catalog.allocate_id()
        self.scanners = {
            root: DirectoryScanner(root, catalog, classifier, self._apply_scan_results, call_on_main_thread)
            for root in self.roots
        }
        self.trackers = {
            root: IdentityTracker(root, catalog, classifier, call_on_main_thread, self._get_first_undated_id)
            for root in self.roots
        }
        catalog.change_listeners += [tracker.handle_entry for tracker in self.trackers.values()]

    @property
    def is_scanned(self) -> bool:
        """True once every watched directory has been scanned, or has been found to be unavailable."""
        return all(scanner.initial_scan_done for scanner in self.scanners.values())

    def start(self) -> None:
        """Start the threads."""
        for thread in (*self.scanners.values(), *self.trackers.values()):
            thread.start()

    def list_problems(self) -> list[str]:
        """Describe the unavailable directories and the unmatched announcements."""
        problems = [problem for scanner in self.scanners.values() for problem in scanner.problems]
        return problems + self._announcements.list_problems()

    def is_watched(self, path: bytes) -> bool:
        """Return True if `path` is below a watched directory."""
        return self._classifier.find_watched_root(path) is not None

    def is_readable(self, entry: CatalogEntry) -> bool:
        """Return True if the file of `entry` has been inspected, and its directory is responding."""
        root = self._classifier.find_watched_root(entry.path)
        return root is not None and self.scanners[root].is_readable(entry)

    def request_full_scan(self) -> None:
        """Make the scanners list every directory again."""
        for scanner in self.scanners.values():
            scanner.request_full_scan()

    def start_retention(self) -> None:
        """Unlist unwatched recordings and purge deleted ones, in the background."""
        threading.Thread(target=self.apply_retention, name="retention", daemon=True).start()

    def apply_retention(self) -> None:
        """Do the work of `start_retention` on the calling thread."""
        try:
            apply_retention(self._catalog, self._classifier, self._call_on_main_thread)
        except HighlightdError as error:
            logging.warning("cannot purge deleted recordings: %s", error)

    def apply_announcement(self, path: bytes | None, metadata: RecordingMetadata, *, is_start: bool) -> None:
        """Attach `metadata` to the recording at `path`, or to the live one that its title fits best.

        Raises RequestRefusedError if no recording at `path` could be analysed.
        """
        if path is None:
            self._announcements.defer_announcement(None, metadata, is_start=is_start)
            return
        root = self._classifier.find_watched_root(path)
        if root is None:
            raise RequestRefusedError(
                "forbidden", f"{make_printable(path)} is outside the watched directories"
            )
        if reason := explain_ignored_path(path, root):
            raise RequestRefusedError("invalid", f"{make_printable(path)} {reason}")
        scanner = self.scanners[root]
        result = (
            None if scanner.is_stalled else inspect_announced_file(self._catalog, path, is_start=is_start)
        )
        if result:
            entry = result.matching_entry or self._apply_scan_results([result])[0]
            self._announcements.attach_announcement(
                self._catalog.by_id[entry.id], metadata, is_start=is_start
            )
        else:
            self._announcements.defer_announcement(path, metadata, is_start=is_start)
        scanner.request_inspection(
            result.path if result else path, StartAnnounced() if is_start else EndAnnounced()
        )

    def _apply_scan_results(self, results: Sequence[ScanResult]) -> list[CatalogEntry]:
        entries = self._updater.apply_scan_results(results)
        applied_paths = {entry.path for entry in entries}
        has_new_names = False
        for result in results:
            root, old = self._classifier.find_watched_root(result.path) or b"", result.matching_entry
            if result.path not in applied_paths:
                self.scanners[root].request_inspection(result.path)
            elif not old or (old.path, old.live) != (result.path, result.live):
                has_new_names |= result.live
                self.trackers[root].queue_new_content(result.path)
        self._announcements.handle_scanned_entries(entries, has_new_names=has_new_names)
        return entries

    def _get_first_undated_id(self) -> int | None:
        return None if self.is_scanned else self._first_id
