"""Keep the user data of entries both in the journal and in the store, and restore each from the other."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import batched

import msgspec

from highlightd.corrections import apply_corrections
from highlightd.markers import Marker
from highlightd.rating import compute_rating
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_table import KeyKind
from highlightd.service.catalog.journal import JournalIndex, JournalRecord, UserDataJournal
from highlightd.service.catalog.store import CatalogStore

BATCH_SIZE = 200
"""Entries or markers per transaction or record. It bounds the WAL and the length of a line."""


@dataclass(frozen=True, slots=True)
class EntryChange:
    """The creation, update or deletion of one entry."""

    old: CatalogEntry | None
    """The stored entry."""
    new: CatalogEntry | None
    markers: Sequence[Marker] = ()
    """The markers to journal, if the entry is a stream."""

    @property
    def changes_user_input(self) -> bool:
        """True if the change adds or modifies an announcement or a correction."""
        if self.old and self.new:
            return self.old.user_input != self.new.user_input
        return self.new is not None and any(self.new.user_input)


@contextmanager
def write_changes(
    store: CatalogStore, journal: UserDataJournal, changes: Sequence[EntryChange]
) -> Iterator[None]:
    """Journal the user data in `changes`, then store them in one transaction with the block's writes.

    A changed announcement or correction is durable before the block starts.
    """
    # Deletions come last, so that a torn write duplicates user data instead of losing it.
    ordered_changes = sorted(changes, key=lambda change: change.new is None)
    records = [record for change in ordered_changes for record in _create_records(journal, change)]
    sync = any(change.changes_user_input for change in changes)
    with journal.append_records(records, sync=sync), store.database.transaction():
        for change in changes:
            if change.new:
                store.entries.put_entry(change.new)
            elif change.old:
                store.entries.delete_entry(change.old.id)
        _store_sequences(store, records)
        yield


def reconcile_entries(store: CatalogStore, journal: UserDataJournal, index: JournalIndex) -> None:
    """Copy each entry's user data from whichever of `store` and `journal` is newer. Consumes `index`."""
    unjournaled_ids, deleted_ids = [], []
    for entry_id, stored_sequence in store.iterate_journal_sequences():
        journal.last_sequence = max(journal.last_sequence, stored_sequence)
        sequence = index.sequences.get(entry_id, 0)
        if abs(sequence) <= stored_sequence:
            index.sequences.pop(entry_id, None)
            if sequence != stored_sequence or index.damaged_count:
                unjournaled_ids.append(entry_id)
        elif sequence < 0:
            deleted_ids.append(entry_id)
    with store.database.transaction():
        for entry_id in deleted_ids:
            store.entries.delete_entry(entry_id)
    if any(isinstance(key, int) and sequence > 0 for key, sequence in index.sequences.items()):
        _restore_entries(store, journal, index)
    if unjournaled_ids:
        logging.info("copying the user data of %d recordings to %s", len(unjournaled_ids), journal.path)
        _journal_entries(store, journal, unjournaled_ids)


def _create_records(journal: UserDataJournal, change: EntryChange) -> Iterator[JournalRecord]:
    old, new = change.old, change.new
    was_journaled = old is not None and old.has_user_data
    if new and (new.has_user_data or was_journaled):
        markers = change.markers if new.is_stream else ()
        for batch in batched(markers, BATCH_SIZE, strict=False):
            yield journal.create_record("markers", new.id, batch)
        if markers or not (old and was_journaled) or _needs_new_record(old, new):
            yield journal.create_record("entry", new.id, _extract_user_data(new))
    elif old and was_journaled:
        yield journal.create_record("entry", old.id, None)


def _needs_new_record(old: CatalogEntry, new: CatalogEntry) -> bool:
    """Compare the user data. The growth of a live file counts only when its size passes a power of two."""
    size_bit_lengths = {entry.fingerprint and entry.fingerprint.size.bit_length() for entry in (old, new)}
    if new.live and len(size_bit_lengths) == 1:
        old = old.with_changes(fingerprint=new.fingerprint)
    return old.without_results() != new.without_results()


def _extract_user_data(entry: CatalogEntry) -> CatalogEntry:
    """Return what remains of `entry` if the store is lost. A stream cannot be analysed again, so it is done."""
    extracted = entry.without_results()
    if not entry.is_stream:
        return extracted
    return extracted.with_changes(
        state="done", live=False, duration_s=entry.duration_s, origin_s=entry.origin_s, lacks_events=True
    )


def _get_analysis_input(entry: CatalogEntry) -> tuple[object, ...]:
    return entry.fingerprint, entry.sport, entry.state == "skipped"


def _store_sequences(store: CatalogStore, records: Sequence[JournalRecord]) -> None:
    for record in records:
        if record.kind == "entry" and not record.is_deletion:
            store.put_journal_sequence(int(record.key), record.sequence)


def _journal_entries(store: CatalogStore, journal: UserDataJournal, entry_ids: Sequence[int]) -> None:
    for batch in batched(entry_ids, BATCH_SIZE, strict=False):
        records: list[JournalRecord] = []
        for entry in filter(None, map(store.entries.get_entry, batch)):
            markers = store.get_markers(entry.id) if entry.is_stream else ()
            records += _create_records(journal, EntryChange(None, entry, markers))
        with journal.append_records(records, sync=batch[-1] == entry_ids[-1]), store.database.transaction():
            _store_sequences(store, records)


def _restore_entries(store: CatalogStore, journal: UserDataJournal, index: JournalIndex) -> None:
    """Store the entries whose latest records are in `index`. A stream's markers precede its record."""
    markers_by_entry_id: dict[int | str, dict[int, Marker]] = {}
    records = (record for record in journal.iterate_records() if index.is_current(record))
    for batch in batched(records, BATCH_SIZE, strict=False):
        with store.database.transaction():
            for record in batch:
                try:
                    if record.kind == "markers":
                        markers = msgspec.json.decode(record.data, type=list[Marker])
                        markers_by_entry_id.setdefault(record.key, {}).update({m.id: m for m in markers})
                    elif record.kind == "entry":
                        entry = msgspec.json.decode(record.data, type=CatalogEntry)
                        _restore_entry(store, entry, [*markers_by_entry_id.pop(record.key, {}).values()])
                        store.put_journal_sequence(entry.id, record.sequence)
                except msgspec.ValidationError as error:
                    logging.error("ignoring record %d of %s: %s", record.sequence, journal.path, error)


def _restore_entry(store: CatalogStore, entry: CatalogEntry, markers: list[Marker]) -> None:
    """Store the journaled `entry`, keeping the stored results if they describe the same audio and sport."""
    stored_entry = store.entries.get_entry(entry.id)
    revision = (stored_entry or entry).next_revision
    if stored_entry and (entry.is_stream or _get_analysis_input(stored_entry) == _get_analysis_input(entry)):
        entry = entry.with_results_of(stored_entry)
    elif stored_entry:
        store.entries.delete_entry(entry.id)
    for other in store.entries.find_entries(KeyKind.LISTED_PATH, entry.path):
        if other.id != entry.id and entry.removed_at is None:
            if not other.has_user_data:
                store.entries.delete_entry(other.id)
            elif other.id < entry.id:
                store.entries.put_entry(other.to_removed())
            else:
                entry = entry.to_removed()
    store.entries.put_entry(entry)
    for marker in markers:
        store.put_marker(entry.id, revision, replace(marker, final=True))
    corrected_markers = apply_corrections(store.get_markers(entry.id), entry.corrections)
    if corrected_markers or entry.has_results:
        rating = compute_rating(corrected_markers, entry.duration_s)
        store.entries.put_entry(entry.with_changes(revision=revision, rating=rating))
        for marker in corrected_markers:
            store.set_marker_revision(entry.id, marker.id, revision)
