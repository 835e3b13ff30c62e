"""Apply the scanners' observations to the catalog."""

from collections.abc import Sequence

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.metadata.recording_metadata import RecordingMetadata

MAX_RECORDING_SPAN_S = 86_400
"""A file that grows this long after its `earliest_time` shows that the clock was wrong then."""


class CatalogUpdater:
    """Derives catalog entries from scan results. Only the main thread may call it."""

    def __init__(self, catalog: RecordingCatalog, classifier: EntryClassifier) -> None:
        self._catalog = catalog
        self._classifier = classifier

    def apply_scan_results(self, results: Sequence[ScanResult]) -> list[CatalogEntry]:
        """Create or update the entry for each result that is not stale, and return those entries."""
        catalog = self._catalog
        entries: list[CatalogEntry] = []
        unsaved_entries: dict[bytes, CatalogEntry] = {}
        rewritten_entries: list[CatalogEntry] = []
        claimed_ids: set[int] = set()
        for result in results:
            old = catalog.by_id.get(result.matching_entry.id) if result.matching_entry else None
            if (
                self._is_stale(result, old)
                or result.path in unsaved_entries
                or (old and old.id in claimed_ids)
            ):
                continue
            entry = self._update_entry(old, result) if old else self._create_entry(result)
            claimed_ids.add(entry.id)
            if old and result.is_rewritten:
                rewritten_entries.append(old)
                entry = self._classifier.classify_entry(catalog.create_reset_entry(entry))
            if old and _is_minor_growth(old, entry):
                catalog.update_in_memory(entry)
            else:
                unsaved_entries[entry.path] = entry
            entries.append(entry)
        if unsaved_entries:
            catalog.save_entries(*unsaved_entries.values())
        catalog.delete_entries([entry for entry in rewritten_entries if entry.id in catalog.by_id])
        return entries

    def mark_entries_missing(self, entries: Sequence[CatalogEntry], *, is_offline: bool) -> None:
        """Flag `entries` as missing, with `is_offline` because their disk is unavailable."""
        indexed_entries = []
        for entry in self._list_unmoved_entries(entries):
            if entry.has_user_data:
                indexed_entries.append(entry.with_changes(missing=True, is_offline=is_offline))
            else:
                self._catalog.update_in_memory(entry.with_changes(missing=True))
        if indexed_entries:
            self._catalog.save_entries(*indexed_entries)

    def remove_entries(self, entries: Sequence[CatalogEntry]) -> None:
        """Soft-delete `entries`."""
        if current_entries := self._list_unmoved_entries(entries):
            self._catalog.save_entries(*(entry.to_removed() for entry in current_entries))

    def _list_unmoved_entries(self, entries: Sequence[CatalogEntry]) -> list[CatalogEntry]:
        # The scanner of another watched directory may have found an entry at a new path in the meantime.
        return [
            current
            for entry in entries
            if (current := self._catalog.find_by_id(entry.id)) and current.path == entry.path
        ]

    def _is_stale(self, result: ScanResult, old: CatalogEntry | None) -> bool:
        """Return True if an entry that `result` was compared with has since been moved or replaced."""
        if result.matching_entry and (not old or old.path != result.matching_entry.path):
            return True
        listed_entry = self._catalog.find_by_path(result.path)
        return listed_entry is not None and listed_entry.id != (
            result.listed_entry and result.listed_entry.id
        )

    def _create_entry(self, result: ScanResult) -> CatalogEntry:
        entry = CatalogEntry(
            id=self._catalog.allocate_id(),
            path=result.path,
            fingerprint=result.fingerprint,
            file_metadata=result.metadata or RecordingMetadata(),
            sidecar_count=result.sidecar_count or 0,
            live=result.live,
            state="failed" if result.failure_reason else "waiting",
            failure_reason=result.failure_reason,
        )
        if entry.live:
            entry = entry.with_changes(earliest_time=entry.modified_at)
        return self._classifier.classify_entry(entry)

    def _update_entry(self, old: CatalogEntry, result: ScanResult) -> CatalogEntry:
        assert old.fingerprint and result.fingerprint
        entry = old.with_changes(
            path=result.path,
            fingerprint=result.fingerprint,
            live=result.live,
            awaits_end=old.awaits_end and (result.live or not old.live),
            missing=False,
            removed_at=None,
            is_offline=False,
        )
        if entry.path != old.path and old.sport != self._classifier.config.analysis.sport:
            entry = entry.with_changes(previous_sport=old.sport)
        if result.sidecar_count is not None:
            entry = entry.with_changes(sidecar_count=result.sidecar_count)
        has_grown = old.fingerprint.extent != result.fingerprint.extent
        if old.state == "done" and (has_grown or entry.live):
            entry = entry.with_changes(state="waiting")
        has_new_file_state = old.missing or old.path != entry.path or old.live != entry.live
        if old.state == "failed" and (has_new_file_state or (has_grown and not entry.live)):
            entry = entry.with_changes(failure_count=0)
        if result.metadata:
            # A renamed file may have lost metadata that the DVR's file name held, so the old values remain.
            entry = entry.with_changes(file_metadata=result.metadata.with_defaults_from(old.file_metadata))
        entry = entry.with_changes(earliest_time=_get_earliest_time(old, entry, has_grown=has_grown))
        return self._classifier.classify_entry(entry) if result.metadata or not old.live else entry


def _get_earliest_time(old: CatalogEntry, new: CatalogEntry, *, has_grown: bool) -> float | None:
    if has_grown and abs((new.modified_at or 0) - (old.earliest_time or 0)) > MAX_RECORDING_SPAN_S:
        return new.modified_at if new.live else None
    if not old.live and old.modified_at != new.modified_at:
        return old.file_start_time  # `touch` does not change the date of a recording.
    return old.earliest_time


def _is_minor_growth(old: CatalogEntry, new: CatalogEntry) -> bool:
    """Return True if only a live fingerprint changed, and its size has not passed a power of two.

    Such a change is stored with the next progress report.
    """
    if not (new.live and old.fingerprint and new.fingerprint):
        return False
    scales = {(file.inode, file.part, file.size.bit_length()) for file in (old.fingerprint, new.fingerprint)}
    return len(scales) == 1 and new == old.with_changes(fingerprint=new.fingerprint)
