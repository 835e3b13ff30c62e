"""The SQLite cache. A commit survives `kill -9` immediately, and a power failure after the next sync."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from highlightd.anchors import Anchor
from highlightd.errors import HighlightdError
from highlightd.markers import Event, Marker
from highlightd.rating import compute_rating
from highlightd.service.catalog.database import PRAGMAS, Database, translate_errors
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_table import PAGE_SIZE, EntryTable, iterate_stored_entries
from highlightd.service.catalog.schema import SCHEMA_UPGRADES, SCHEMA_VERSION

STORE_FILE_NAME = "store.db"
RETAINED_FINISHED_CHECKPOINT_COUNT = 16
DISCONTINUITY_THRESHOLD_S = 0.001
# The values of the column series.name.
_CURVE, _ANCHORS, _SPARSE_ANCHORS, _EVENTS = "curve", "anchors", "sparse", "events"
_SERIES_TYPES: dict[str, Any] = {
    _CURVE: list[float],
    _ANCHORS: list[Anchor],
    _SPARSE_ANCHORS: list[Anchor],
    _EVENTS: list[Event],
}
_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode


def check_schema_version(path: Path, connection: sqlite3.Connection) -> int:
    """Return the schema version, 0 for an empty database. Raises HighlightdError if it is too new."""
    with translate_errors(path):
        version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise HighlightdError(
            f"the store {path} has schema {version}, from a newer highlightd; expected at most"
            f" {SCHEMA_VERSION}: upgrade, or choose another --state-dir"
        )
    return version


class CatalogStore:
    """Persists entries, markers, series and checkpoints. Every write requires `database.transaction`.

    Methods raise StoreCorruptError or StoreUnavailableError.
    """

    def __init__(self, path: Path) -> None:
        """Open the store, creating or migrating it in one transaction, which an interruption rolls back."""
        self.database = Database(path)
        self.entries = EntryTable(self.database)
        try:
            with self.database as connection:
                version = check_schema_version(path, connection)
                connection.executescript(PRAGMAS)
            if version < SCHEMA_VERSION:
                with self.database.transaction():
                    self._migrate_schema(version)
                self.database.truncate_wal()  # `check` reads the version from the database file alone.
            self.entries.rebuild_outdated_indexes()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    def put_marker(self, recording_id: int, revision: int, marker: Marker) -> None:
        """Insert `marker`, or replace the one with its id."""
        self.database.execute(
            "REPLACE INTO markers VALUES (?, ?, ?, ?)", recording_id, marker.id, revision, _encode(marker)
        )

    def set_marker_revision(self, recording_id: int, marker_id: int, revision: int) -> None:
        """Record that a correction changed how a stored marker is served."""
        statement = "UPDATE markers SET revision = ? WHERE recording = ? AND id = ?"
        self.database.execute(statement, revision, recording_id, marker_id)

    def put_checkpoint(self, entry: CatalogEntry, checkpoint: bytes) -> None:
        """Insert or replace the recording's only checkpoint."""
        statement = "REPLACE INTO checkpoints VALUES (?, NULL, ?, ?)"
        self.database.execute(statement, entry.id, entry.is_stream, checkpoint)

    def put_journal_sequence(self, recording_id: int, sequence: int) -> None:
        """Record that the stored entry reflects the journal's record `sequence`."""
        self.database.execute("REPLACE INTO journal_sequences VALUES (?, ?)", recording_id, sequence)

    def extend_curve(self, recording_id: int, start_index: int, values: Sequence[float]) -> None:
        """Replace the curve from `start_index` onwards with `values`, unless that is empty."""
        self._extend_series(recording_id, _CURVE, start_index, values)

    def extend_events(self, recording_id: int, start_index: int, events: Sequence[Event]) -> None:
        """Replace the events from `start_index` onwards with `events`, unless that is empty."""
        self._extend_series(recording_id, _EVENTS, start_index, events)

    def extend_anchors(self, recording_id: int, start_index: int, anchors: Sequence[Anchor]) -> None:
        """Replace the anchors from `start_index` onwards with `anchors`, unless that is empty.

        The sparse series is updated too, so that a key press never requires reading every anchor.
        """
        if anchors:
            self._extend_series(recording_id, _ANCHORS, start_index, anchors)
            # A replay repeats anchors, and the two anchors around a discontinuity may have equal positions.
            start_s = anchors[0].position_s
            earlier_anchors = [
                anchor
                for anchor in self.get_anchors(recording_id, sparse=True)
                if anchor.position_s <= start_s and anchor not in anchors[:2]
            ]
            sparse_anchors = _select_sparse_anchors([*earlier_anchors, *anchors])
            self._extend_series(recording_id, _SPARSE_ANCHORS, 0, sparse_anchors)

    def compact_finished_recording(self, entry: CatalogEntry, revision: int) -> None:
        """Merge each series into one chunk, and delete the oldest checkpoints of finished recordings.

        The last `RETAINED_FINISHED_CHECKPOINT_COUNT` by `revision` remain, in case their files grow again,
        and as many of streams, in case their senders reconnect.
        """
        for name in (_CURVE, _ANCHORS, _EVENTS):
            self._extend_series(entry.id, name, 0, self._get_series(entry.id, name))
        statement = "UPDATE checkpoints SET finished_revision = ? WHERE recording = ?"
        self.database.execute(statement, revision, entry.id)
        self.database.execute(
            "DELETE FROM checkpoints WHERE recording IN (SELECT recording FROM checkpoints WHERE"
            " finished_revision NOT NULL AND is_stream = ? ORDER BY finished_revision DESC LIMIT -1 OFFSET ?)",
            entry.is_stream,
            RETAINED_FINISHED_CHECKPOINT_COUNT,
        )

    def delete_results(self, recording_id: int) -> None:
        """Delete the recording's markers, series and checkpoint."""
        for table in ("markers", "series", "checkpoints"):
            self.database.execute(f"DELETE FROM {table} WHERE recording = ?", recording_id)

    def get_markers(self, recording_id: int, after_revision: int = 0) -> list[Marker]:
        """Return the uncorrected markers that last changed at a revision greater than `after_revision`."""
        query = "SELECT marker FROM markers WHERE recording = ? AND revision > ?"
        return self.database.fetch_decoded(Marker, query, recording_id, after_revision)

    def get_markers_after_id(self, recording_id: int, marker_id: int) -> list[Marker]:
        """Return the markers whose id is greater than `marker_id`."""
        query = "SELECT marker FROM markers WHERE recording = ? AND id > ?"
        return self.database.fetch_decoded(Marker, query, recording_id, marker_id)

    def get_marker(self, recording_id: int, marker_id: int) -> Marker | None:
        query = "SELECT marker FROM markers WHERE recording = ? AND id = ?"
        return next(iter(self.database.fetch_decoded(Marker, query, recording_id, marker_id)), None)

    def get_checkpoint(self, recording_id: int) -> bytes | None:
        rows = self.database.execute("SELECT checkpoint FROM checkpoints WHERE recording = ?", recording_id)
        return rows[0][0] if rows else None

    def iterate_journal_sequences(self) -> Iterator[tuple[int, int]]:
        """Yield the id and the journal sequence number of each entry that has user data."""
        query = "SELECT recording, sequence FROM journal_sequences WHERE recording > ? ORDER BY 1 LIMIT ?"
        last_id = -1
        while rows := self.database.execute(query, last_id, PAGE_SIZE):
            yield from rows
            last_id = rows[-1][0]

    def get_curve(self, recording_id: int) -> list[float]:
        return self._get_series(recording_id, _CURVE)

    def get_events(self, recording_id: int) -> list[Event]:
        return self._get_series(recording_id, _EVENTS)

    def get_anchors(self, recording_id: int, *, sparse: bool = False) -> list[Anchor]:
        """Return every anchor, or with `sparse` the first, the last and those around discontinuities."""
        return self._get_series(recording_id, _SPARSE_ANCHORS if sparse else _ANCHORS)

    def _migrate_schema(self, version: int) -> None:
        for statement in ";".join(SCHEMA_UPGRADES[version:]).split(";"):
            self.database.execute(statement)
        for entry in iterate_stored_entries(self.database):
            rating = compute_rating(self.get_markers(entry.id), entry.duration_s)
            # A file that an earlier release could not read is tried again.
            self.entries.put_entry(
                entry.with_changes(lacks_events=entry.has_results, rating=rating, failure_count=0)
            )
            if entry.has_user_data:
                # The journal lacks this record, so the catalog copies the entry there.
                self.put_journal_sequence(entry.id, 1)
        self.database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _extend_series(self, recording_id: int, name: str, start_index: int, items: Sequence[Any]) -> None:
        if items:
            statement = "DELETE FROM series WHERE recording = ? AND name = ? AND first >= ?"
            self.database.execute(statement, recording_id, name, start_index)
            chunk = zlib.compress(_encode(items), level=1)
            self.database.execute(
                "INSERT INTO series VALUES (?, ?, ?, ?)", recording_id, name, start_index, chunk
            )

    def _get_series(self, recording_id: int, name: str) -> list[Any]:
        query = "SELECT first, items FROM series WHERE recording = ? AND name = ? ORDER BY first"
        items: list[Any] = []
        with self.database as connection:
            for start_index, chunk in connection.execute(query, (recording_id, name)).fetchall():
                if name == _CURVE:
                    items += [0.0] * (start_index - len(items))  # A feed may resume after the curve's end.
                items[start_index:] = _decode(zlib.decompress(chunk), type=_SERIES_TYPES[name])
        return items


def _select_sparse_anchors(anchors: Sequence[Anchor]) -> list[Anchor]:
    """Return the first and last anchors, and those on each side of a timestamp jump or a gap in the data."""
    selected_indexes = {0, len(anchors) - 1}
    for index, (before, after) in enumerate(pairwise(anchors)):
        jump_s = (after.container_s - after.position_s) - (before.container_s - before.position_s)
        is_gap = (before.part, before.byte_offset) == (after.part, after.byte_offset)
        if is_gap or abs(jump_s) > DISCONTINUITY_THRESHOLD_S:
            selected_indexes |= {index, index + 1}
    return [anchor for index, anchor in enumerate(anchors) if index in selected_indexes]
