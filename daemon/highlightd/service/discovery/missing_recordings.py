"""Distinguish deleted recordings from those in a directory that is temporarily unavailable."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import batched

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.catalog_updater import CatalogUpdater
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.discovery.mounts import MountTable
from highlightd.text import make_printable

BATCH_SIZE = 100
MAX_OUTAGE_S = 30 * 86_400
"""After this much uptime a disk counts as retired, and its recordings as deleted. Their user data remains."""


@dataclass(slots=True)
class _Outage:
    message: str
    started_at: float
    witness_id: int
    """An affected entry. The outage lasts while that is missing."""


class MissingRecordingTracker:
    """Times the absence of recordings below one watched root. Only that root's scanner thread updates it."""

    def __init__(
        self,
        root: bytes,
        catalog: RecordingCatalog,
        updater: CatalogUpdater,
        mounts: MountTable,
        unreadable_directories: Mapping[bytes, str],
        removal_timeout_s: float,
        call_on_main_thread: Callable[[Callable[[], None]], None],
    ) -> None:
        self.root_error = ""
        """Why the root cannot be listed; otherwise empty."""
        self._root = root
        self._catalog = catalog
        self._updater = updater
        self._mounts = mounts
        self._unreadable_directories = unreadable_directories
        self._removal_timeout_s = removal_timeout_s
        self._call_on_main_thread = call_on_main_thread
        self._missing_since_by_id: dict[int, float] = {}
        self._outages: dict[bytes, _Outage] = {}

    @property
    def has_pending_removals(self) -> bool:
        """True while any removal timeout is running."""
        return bool(self._missing_since_by_id)

    @property
    def outage_messages(self) -> list[str]:
        """One message for each unavailable disk that holds known recordings."""
        return [outage.message for outage in list(self._outages.values())]

    def check_root(self) -> bool:
        """Return True if the root can be listed. Until it can, its entries are missing but never removed."""
        previous_error, self.root_error = self.root_error, self._detect_root_error()
        if self.root_error and self.root_error != previous_error:
            logging.warning("%s", self.root_error)
            self.track_missing_entries(self._catalog.iterate_entries(self._root.rstrip(b"/") + b"/"))
        return not self.root_error

    def track_missing_entries(self, entries: Iterable[CatalogEntry]) -> None:
        """Flag `entries` as missing, and start the removal timeouts of those that were deleted."""
        self._mounts.refresh()
        for batch in batched(entries, BATCH_SIZE, strict=False):
            unreported: dict[bool, list[CatalogEntry]] = {}
            for entry in batch:
                if is_offline := self._is_offline(entry):
                    self._missing_since_by_id.pop(entry.id, None)
                elif not (entry.missing and entry.id in self._missing_since_by_id):
                    self._missing_since_by_id[entry.id] = time.monotonic()
                if not entry.missing or (entry.has_user_data and entry.is_offline != is_offline):
                    unreported.setdefault(is_offline, []).append(entry)
            for is_offline, group in unreported.items():
                self._call_on_main_thread(
                    partial(self._updater.mark_entries_missing, group, is_offline=is_offline)
                )

    def remove_expired_entries(self) -> None:
        """Remove the entries that are still deleted after `removal_timeout_s`, and end finished outages."""
        for directory, outage in list(self._outages.items()):
            witness = self._catalog.find_by_id(outage.witness_id)
            if not (witness and witness.missing):
                del self._outages[directory]
        cutoff = time.monotonic() - self._removal_timeout_s
        expired_ids = [entry_id for entry_id, since in self._missing_since_by_id.items() if since <= cutoff]
        if not expired_ids or not self.check_root():
            return
        self._mounts.refresh()
        for batch in batched(expired_ids, BATCH_SIZE, strict=False):
            for entry_id in batch:
                del self._missing_since_by_id[entry_id]
            entries = [
                entry
                for entry in map(self._catalog.find_by_id, batch)
                if entry and entry.missing and not self._is_offline(entry)
            ]
            if entries:
                self._call_on_main_thread(partial(self._updater.remove_entries, entries))

    def _is_offline(self, entry: CatalogEntry) -> bool:
        """Return True if the file of the missing `entry` may still exist, and record the outage."""
        unreadable_prefixes = tuple(directory + b"/" for directory in self._unreadable_directories)
        if self.root_error or (entry.path + b"/").startswith(unreadable_prefixes):
            return True
        if not entry.fingerprint:
            return False
        try:
            if not (directory := self._mounts.find_unmounted_directory(entry.path, entry.fingerprint)):
                return False
            message = f"{make_printable(directory)} appears not to be mounted"
        except OSError as error:
            directory = self._root
            message = f"cannot read {make_printable(os.path.dirname(entry.path))}: {error.strerror}"
        if directory not in self._outages:
            logging.warning("%s", message)
            self._outages[directory] = _Outage(message, time.monotonic(), entry.id)
        return time.monotonic() - self._outages[directory].started_at < MAX_OUTAGE_S

    def _detect_root_error(self) -> str:
        root_name = make_printable(self._root)
        if os.path.islink(self._root):
            return f"{root_name} is a symbolic link; watch its target instead"
        try:
            with os.scandir(self._root):
                return ""
        except OSError as error:
            return f"cannot read {root_name}: {error.strerror}"
