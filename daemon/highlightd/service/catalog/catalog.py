"""The catalog of known recordings. A change is journaled if it is user data, then stored, then published."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from highlightd.corrections import FIRST_MARKED_ID, Correction, apply_corrections
from highlightd.markers import Event, Marker, sort_by_start
from highlightd.protocol import MarkerChanged, Message, RecordingChanged, RecordingRemoved
from highlightd.rating import compute_rating
from highlightd.service.catalog.backlog import Backlog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_reader import EntryReader
from highlightd.service.catalog.entry_table import KeyKind
from highlightd.service.catalog.journal import JOURNAL_FILE_NAME, UserDataJournal
from highlightd.service.catalog.progress import AnalysisProgress
from highlightd.service.catalog.store import CatalogStore
from highlightd.service.catalog.user_data import EntryChange, reconcile_entries, write_changes
from highlightd.service.catalog.user_values import UserValues

BACKFILL_DURATION_TOLERANCE_S = 2.0


class RecordingCatalog(EntryReader):
    """Only the main thread may modify the catalog. Methods raise StoreCorruptError or StoreUnavailableError."""

    def __init__(self, store: CatalogStore, publish: Callable[[Message], None]) -> None:
        super().__init__(store)
        self.journal = UserDataJournal(store.database.path.with_name(JOURNAL_FILE_NAME))
        self.user_values = UserValues(self.journal)
        self.journal_notice = ""
        """Describes the last recovery of a damaged journal; otherwise empty."""
        self.change_listeners: list[Callable[[CatalogEntry], None]] = []
        """Called with each entry after it is stored."""
        self._publish = publish
        self._last_id = 0
        self.load_store(store)

    def load_store(self, store: CatalogStore) -> None:
        """Switch to `store`, and restore the user data that it lacks. Nothing is published."""
        self.store, self._backlog = store, Backlog(self)
        self._entries_in_memory.clear()
        self.live_ids.clear()
        self.reconcile_user_data()
        self._last_id = max(self._last_id, store.entries.get_highest_id())
        for entry in store.entries.find_entries(KeyKind.ACTIVE, b""):
            was_interrupted = entry.state == "analysing"
            self._hold_in_memory(entry.with_changes(state="waiting", lag_s=0.0) if was_interrupted else entry)

    def reconcile_user_data(self) -> None:
        """Recover a damaged journal, and complete the journal and the store from each other."""
        index = self.journal.load_index()
        if index.damaged_count:
            backup_path = self.journal.remove_damage(index)
            self.journal_notice = (
                f"{self.journal.path} had {index.damaged_count} damaged records; the rest were kept and"
                f" completed from the store, and the original was copied to {backup_path.name}"
            )
            logging.error("%s", self.journal_notice)
        # The journal may still hold the markers of a deleted entry, so its id must not be reused.
        journaled_ids = (key for key in index.sequences if isinstance(key, int))
        self._last_id = max(self._last_id, max(journaled_ids, default=0))
        self.user_values.load_journal(index)
        reconcile_entries(self.store, self.journal, index)

    def allocate_id(self) -> int:
        """Return an id above every stored one.

        It is at least the Unix time in milliseconds, so it does not repeat an id from a lost store.
        """
        self._last_id = max(self._last_id + 1, time.time_ns() // 1_000_000)
        return self._last_id

    def create_reset_entry(self, entry: CatalogEntry) -> CatalogEntry:
        """Return an entry with a new id, the same user data and no results. Saving it deletes `entry`."""
        return entry.without_results().with_changes(
            id=self.allocate_id(),
            state="waiting",
            missing=False,
            removed_at=None,
            revision=entry.next_revision if entry.corrections else 0,
        )

    def save_entries(self, *entries: CatalogEntry) -> None:
        """Store and publish `entries`.

        Another entry at one of their paths is deleted, or only soft-deleted if its user data would be lost.
        """
        saved_ids = {entry.id for entry in entries}
        deleted_entries, removed_entries = [], []
        for entry in entries:
            if entry.removed_at is not None:
                continue
            for other in self._find_entries(KeyKind.LISTED_PATH, entry.path):
                if other.id in saved_ids:
                    continue
                if other.has_user_data and not other.is_stream and other.user_input != entry.user_input:
                    removed_entries.append(other.to_removed())
                else:
                    deleted_entries.append(other)
        with self._commit_entries([*removed_entries, *entries], deleted_entries):
            pass

    def delete_entries(self, entries: Sequence[CatalogEntry]) -> None:
        """Permanently delete `entries` with their results and user data, and publish their removal."""
        if entries:
            with self._commit_entries([], entries):
                pass

    def discard_results(self, entries: Sequence[CatalogEntry]) -> None:
        """Delete the markers, series and checkpoints of soft-deleted `entries`. Their ids and user data remain."""
        # The markers that corrections add remain, so the revision does too.
        with self._commit_entries(
            [entry.without_results().with_changes(revision=entry.revision) for entry in entries]
        ):
            for entry in entries:
                self.store.delete_results(entry.id)

    def update_in_memory(self, entry: CatalogEntry) -> None:
        """Publish a change to a stored entry that does not justify a write, and that no lookup depends on."""
        old_entry = self.by_id[entry.id]
        is_held = isinstance(self._entries_in_memory.get(entry.id), CatalogEntry)
        if not is_held and entry == old_entry.with_changes(missing=entry.missing):
            self._entries_in_memory[entry.id] = entry.missing
        else:
            self._hold_in_memory(entry)
        self._publish_entry(old_entry, entry)

    @property
    def has_unexamined_backlog(self) -> bool:
        """True if `find_backlog_entry` should be called again although nothing has changed."""
        return self._backlog.is_sweeping

    def find_backlog_entry(self, is_startable: Callable[[CatalogEntry], bool]) -> CatalogEntry | None:
        """Return a finished recording to analyse: the fewest failures first, and then the newest."""
        return self._backlog.find_entry(is_startable)

    def get_markers(self, entry: CatalogEntry, after_revision: int = 0) -> list[Marker]:
        """Return the corrected markers by start, omitting detected ones unchanged since `after_revision`."""
        changed_markers = self.store.get_markers(entry.id, after_revision)
        if not entry.corrections:
            return sort_by_start(changed_markers)
        if not after_revision:
            return apply_corrections(changed_markers, entry.corrections)
        changed_ids = {marker.id for marker in changed_markers}
        return [
            marker
            for marker in self.get_markers(entry)
            if marker.id in changed_ids or (marker.id >= FIRST_MARKED_ID and after_revision < entry.revision)
        ]

    def get_events(self, entry: CatalogEntry) -> list[Event] | None:
        """Return the detected events by start, or None if the stored results include none."""
        if entry.lacks_events:
            return None
        return sorted(self.store.get_events(entry.id), key=lambda event: event.start)

    def set_corrections(self, entry: CatalogEntry, corrections: Iterable[Correction]) -> None:
        """Durably replace the corrections of `entry`, and publish the markers that change."""
        corrected_entry = entry.with_changes(corrections=tuple(corrections), revision=entry.next_revision)
        self._commit_markers(entry, corrected_entry, [], None)

    def record_progress(self, entry: CatalogEntry, progress: AnalysisProgress) -> None:
        """Store the markers, series and checkpoint of `progress` atomically, then publish."""
        if entry.is_event_backfill:
            self._record_backfill_progress(entry, progress)
            return
        # After resuming from a checkpoint, the worker replays audio whose results are already stored.
        is_replay = progress.position_s <= entry.duration_s and not progress.done
        markers = [marker for marker in progress.markers if self._is_marker_update(entry, marker, is_replay)]
        new_entry = entry.with_changes(lag_s=round(progress.lag_s, 1), faults=tuple(progress.faults))
        if not is_replay:
            # A marker caused only by a premature end of file gets a score of 0 until its id is reused.
            stale_markers = self.store.get_markers_after_id(entry.id, progress.last_marker_id)
            markers += [replace(marker, score=0.0, cues={}) for marker in stale_markers if marker.score]
            new_entry = new_entry.with_changes(
                state="done" if progress.done else "analysing",
                failure_reason="",
                failure_count=0,
                duration_s=progress.position_s,
                origin_s=progress.origin_s,
                lacks_events=False,
            )
        if markers:
            new_entry = new_entry.with_changes(revision=entry.next_revision)
        self._commit_markers(entry, new_entry, markers, progress)

    def abandon_event_backfill(self, entry: CatalogEntry) -> None:
        """Stop trying to detect the events that `entry` lacks. Its markers remain."""
        self.save_entries(entry.with_changes(failure_count=1))

    def finalize_recording(self, entry: CatalogEntry) -> None:
        """Mark a recording as done and its stored markers as final, when its audio cannot be read again."""
        markers = [replace(marker, final=True) for marker in self.store.get_markers(entry.id)]
        last_marker_id = max((marker.id for marker in markers), default=0)
        progress = AnalysisProgress(
            entry.duration_s,
            markers,
            last_marker_id,
            faults=list(entry.faults),
            origin_s=entry.origin_s,
            done=True,
        )
        self.record_progress(entry.with_changes(live=False), progress)

    def _record_backfill_progress(self, entry: CatalogEntry, progress: AnalysisProgress) -> None:
        """Store only the events. If the stored results are evidently from other audio, discard them all."""
        if progress.done and (
            abs(progress.position_s - entry.duration_s) > BACKFILL_DURATION_TOLERANCE_S
            or len(progress.faults) > len(entry.faults)
            or (progress.last_marker_id and not self.store.get_markers(entry.id))
        ):
            self.save_entries(self.create_reset_entry(entry))
            return
        with self._commit_entries([entry.with_changes(lacks_events=not progress.done)]):
            self.store.extend_events(entry.id, progress.events_start_index, progress.events)

    def _commit_markers(
        self, old: CatalogEntry, new: CatalogEntry, markers: list[Marker], progress: AnalysisProgress | None
    ) -> None:
        """Store `new`, its changed uncorrected `markers` and `progress`, and publish the corrected changes."""
        store, published_markers = self.store, markers
        if new.state == "done" or (new.revision != old.revision and (old.corrections or new.corrections)):
            stored_markers = store.get_markers(new.id)
            old_markers = {marker.id: marker for marker in apply_corrections(stored_markers, old.corrections)}
            new_markers = apply_corrections([*stored_markers, *markers], new.corrections)
            published_markers = [marker for marker in new_markers if marker != old_markers.get(marker.id)]
            new = new.with_changes(rating=compute_rating(new_markers, new.duration_s))
        # An open marker changes twice a second, so only its first and final versions are journaled.
        journaled_markers = [
            marker for marker in markers if marker.final or not store.get_marker(new.id, marker.id)
        ]
        with self._commit_entries([new], [], journaled_markers, published_markers):
            for marker in markers:
                store.put_marker(new.id, new.revision, marker)
            for marker in published_markers if new.corrections else ():
                store.set_marker_revision(new.id, marker.id, new.revision)
            if progress:
                store.extend_curve(new.id, progress.curve_start_index, progress.curve)
                store.extend_anchors(new.id, progress.anchors_start_index, progress.anchors)
                store.extend_events(new.id, progress.events_start_index, progress.events)
                if progress.checkpoint:
                    store.put_checkpoint(new, progress.checkpoint)
                if progress.done:
                    store.compact_finished_recording(new, self.allocate_id())

    @contextmanager
    def _commit_entries(
        self,
        entries: Sequence[CatalogEntry],
        deleted_entries: Sequence[CatalogEntry] = (),
        journaled_markers: Sequence[Marker] = (),
        published_markers: Sequence[Marker] = (),
    ) -> Iterator[None]:
        """Commit the changes with the block's writes, then publish. The markers belong to a single entry."""
        get_stored_entry = self.store.entries.get_entry
        changes = [EntryChange(get_stored_entry(entry.id), None) for entry in deleted_entries]
        changes += [EntryChange(get_stored_entry(entry.id), entry, journaled_markers) for entry in entries]
        with write_changes(self.store, self.journal, changes):
            yield
        for change in changes:
            old_entry = self._apply_unsaved_changes(change.old) if change.old else None
            if change.new and change.new.is_active:
                self._hold_in_memory(change.new)
            elif old_entry:
                self._entries_in_memory.pop(old_entry.id, None)
                self.live_ids.discard(old_entry.id)
            self._publish_entry(old_entry, change.new, published_markers)
        for entry in entries:
            for listener in self.change_listeners:
                listener(entry)

    def _hold_in_memory(self, entry: CatalogEntry) -> None:
        self._entries_in_memory[entry.id] = entry
        if entry.live and entry.is_active:
            self.live_ids.add(entry.id)
        else:
            self.live_ids.discard(entry.id)

    def _is_marker_update(self, entry: CatalogEntry, marker: Marker, is_replay: bool) -> bool:
        """Return True if `marker` differs from the stored one, unless a replay would reopen that."""
        stored_marker = self.store.get_marker(entry.id, marker.id)
        return marker != stored_marker and not (stored_marker and is_replay and not marker.final)

    def _publish_entry(
        self, old: CatalogEntry | None, new: CatalogEntry | None, markers: Sequence[Marker] = ()
    ) -> None:
        old_recording = old.to_recording() if old and old.removed_at is None else None
        if not new or new.removed_at is not None:
            if old_recording:
                self._publish(RecordingRemoved(recording_id=old_recording.id, path=old_recording.path))
            return
        if not old_recording and new.revision:
            # Subscribers discard the markers on a soft delete, and a reset entry keeps its corrections.
            markers = self.get_markers(new)
        path: Any = new.path  # The protocol encodes a Path as bytes, so no conversion is needed.
        for marker in markers:
            self._publish(MarkerChanged(recording_id=new.id, path=path, marker=marker))
        if (recording := new.to_recording()) != old_recording:
            self._publish(RecordingChanged(recording=recording))
