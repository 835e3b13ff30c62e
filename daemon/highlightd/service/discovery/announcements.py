"""Attach announcements to catalog entries, and hold those whose recordings have not appeared yet."""

import logging
import time
from collections import deque
from collections.abc import Sequence

from msgspec import Struct

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry, build_announcement_key
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.discovery.title_matching import assign_announcements
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.temporary_names import strip_temporary_suffix
from highlightd.text import make_printable

ANNOUNCEMENT_TTL_S = 900
UNMATCHED_NOTICE_DELAY_S = 120
"""A DVR announces a start while it tunes, so a shorter wait is not a problem."""
DISCARDED_NOTICE_DURATION_S = 3600
MAX_PENDING_ANNOUNCEMENTS = 64
MAX_DISCARDED_NOTICES = 10
STORED_VALUE_NAME = "pending-announcements"

log = logging.getLogger(__name__)


class _PendingAnnouncement(Struct, frozen=True):
    """The field names are persisted."""

    id: int
    path: bytes | None
    metadata: RecordingMetadata
    is_start: bool
    received_at: float
    """Unix time, which dates it only across a restart."""

    def describe_mismatch(self) -> str:
        if self.path:
            return f"no recording has appeared at the announced path {make_printable(self.path)}"
        return f'no live recording is named after the announced title "{self.metadata.title}"'


class AnnouncementRegistry:
    """Only the main thread may use it.

    A start without a path stays pending after it is matched, because a better match may still appear.
    """

    def __init__(self, catalog: RecordingCatalog, classifier: EntryClassifier) -> None:
        self._catalog = catalog
        self._classifier = classifier
        stored = catalog.user_values.get(STORED_VALUE_NAME, list[_PendingAnnouncement]) or []
        self._pending: dict[_PendingAnnouncement, float] = {
            item: time.monotonic() - max(time.time() - item.received_at, 0) for item in stored
        }
        """The values are the monotonic times of receipt."""
        self._discarded_notices: deque[tuple[float, str]] = deque(maxlen=MAX_DISCARDED_NOTICES)

    def list_problems(self) -> list[str]:
        """Describe the announcements that have found no recording."""
        now = time.monotonic()
        notices = list(self._discarded_notices) + [
            (received_at, item.describe_mismatch())
            for item, received_at in self._pending.items()
            if now - received_at >= UNMATCHED_NOTICE_DELAY_S and not self._find_holder(item)
        ]
        return [text for received_at, text in notices if now - received_at < DISCARDED_NOTICE_DURATION_S]

    def attach_announcement(
        self, entry: CatalogEntry, metadata: RecordingMetadata, *, is_start: bool
    ) -> None:
        """Add `metadata` to `entry`. That makes any start that was matched to it by title final."""
        merged = metadata.with_defaults_from(entry.announced_metadata or RecordingMetadata())
        announced_entry = entry.with_changes(
            announced_metadata=None if merged == RecordingMetadata() else merged,
            announcement_id=0,
            awaits_end=is_start,
            failure_count=0,
        )
        self._catalog.save_entries(self._classifier.classify_entry(announced_entry))
        self._remove_pending([item for item in self._pending if item.id == entry.announcement_id])

    def defer_announcement(self, path: bytes | None, metadata: RecordingMetadata, *, is_start: bool) -> None:
        """Apply `metadata` to the recording that is next seen at `path`, or without one to the best match."""
        self._discard_expired_announcements(room=1)
        item = _PendingAnnouncement(self._catalog.allocate_id(), path, metadata, is_start, time.time())
        self._pending[item] = time.monotonic()
        self._catalog.user_values.put(STORED_VALUE_NAME, list(self._pending), sync=True)
        self._match_titles()

    def handle_scanned_entries(self, entries: Sequence[CatalogEntry], *, has_new_names: bool) -> None:
        """Apply the pending announcements that are for `entries`, whose files have just been inspected."""
        self._discard_expired_announcements()
        for item in [item for item in self._pending if item.path]:
            for entry in entries:
                is_target = item.path in (entry.path, strip_temporary_suffix(entry.path))
                if is_target and entry.fingerprint and (current := self._catalog.find_by_id(entry.id)):
                    self.attach_announcement(current, item.metadata, is_start=item.is_start)
                    self._remove_pending([item])
                    break
        if has_new_names:
            self._match_titles()

    def _match_titles(self) -> None:
        announcements: dict[int, RecordingMetadata] = {}
        entries = {
            entry.id: entry
            for entry in self._catalog.list_live_entries()
            if entry.fingerprint and not (entry.announced_metadata or entry.missing)
        }
        for item in self._pending:
            holder = self._find_holder(item)
            if not item.path and not (holder and holder.missing):
                announcements[item.id] = item.metadata
                entries |= {holder.id: holder} if holder else {}
        assignment = assign_announcements(announcements, list(entries.values()))
        changed_entries = [
            self._classifier.classify_entry(
                entry.with_changes(
                    announced_metadata=announcements.get(announcement_id),
                    announcement_id=announcement_id,
                    awaits_end=entry.live and announcement_id != 0,
                )
            )
            for entry in entries.values()
            if (announcement_id := assignment.get(entry.id, 0)) != entry.announcement_id
        ]
        if changed_entries:
            self._catalog.save_entries(*changed_entries)

    def _find_holder(self, item: _PendingAnnouncement) -> CatalogEntry | None:
        return next(iter(self._catalog.find_entries(build_announcement_key(item.id))), None)

    def _discard_expired_announcements(self, room: int = 0) -> None:
        """Discard the oldest too, until `room` more fit."""
        excess_count = len(self._pending) + room - MAX_PENDING_ANNOUNCEMENTS
        expired_items = [
            item
            for index, (item, received_at) in enumerate(self._pending.items())
            if index < excess_count or time.monotonic() - received_at >= ANNOUNCEMENT_TTL_S
        ]
        for item in expired_items:
            if not self._find_holder(item):
                notice = f"{item.describe_mismatch()}; the announcement was discarded"
                log.warning("%s", notice)
                self._discarded_notices.append((self._pending[item], notice))
        self._remove_pending(expired_items)

    def _remove_pending(self, items: Sequence[_PendingAnnouncement]) -> None:
        if items:
            for item in items:
                del self._pending[item]
            self._catalog.user_values.put(STORED_VALUE_NAME, list(self._pending) or None, sync=True)
