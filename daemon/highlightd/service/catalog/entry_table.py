"""The store's entries, with the keys by which they are found."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import batched

import msgspec

from highlightd import __version__
from highlightd.protocol import Recording
from highlightd.service.catalog.database import Database
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.listing import update_listing

PAGE_SIZE = 128
INDEX_VERSION = " ".join([__version__, *Recording.__struct_encode_fields__])
"""The keys and the listing are rebuilt when this differs from the stored value."""


class KeyKind(IntEnum):
    """The values of the column entry_keys.kind."""

    LISTED_PATH = 1
    REMOVED_PATH = 2
    INODE = 3
    LOOKUP = 4
    """One of `CatalogEntry.lookup_keys`."""
    ACTIVE = 5
    """An empty key for each entry that `is_active`."""
    BACKLOG = 6
    """Ascending keys give the order in which finished recordings are analysed."""


class EntryTable:
    """Reads and writes entries. `put_entry` and `delete_entry` require a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put_entry(self, entry: CatalogEntry) -> None:
        """Insert or update `entry`, keeping its results."""
        old_entry = self.get_entry(entry.id)
        self._database.execute(
            "INSERT INTO recordings VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET entry = excluded.entry",
            entry.id,
            msgspec.msgpack.encode(entry),
        )
        self._update_keys(entry.id, old_entry, entry)
        update_listing(self._database, old_entry, entry)

    def delete_entry(self, entry_id: int) -> None:
        """Delete an entry with its markers, series and checkpoint."""
        self._update_keys(entry_id, self.get_entry(entry_id), None)
        self._database.execute("DELETE FROM recordings WHERE id = ?", entry_id)

    def rebuild_outdated_indexes(self) -> None:
        """Derive the keys and the listing again, unless this release wrote them."""
        if self._database.execute("SELECT version FROM index_version") == [(INDEX_VERSION,)]:
            return
        with self._database.transaction():
            for table in ("index_version", "entry_keys", "listing"):
                self._database.execute(f"DELETE FROM {table}")
        # A transaction for each page keeps the WAL small. The version is written only after the last one.
        for entries in batched(iterate_stored_entries(self._database), PAGE_SIZE, strict=False):
            with self._database.transaction():
                for entry in entries:
                    self._update_keys(entry.id, None, entry)
                    update_listing(self._database, None, entry)
        self._database.execute("INSERT INTO index_version VALUES (?)", INDEX_VERSION)

    def get_entry(self, entry_id: int) -> CatalogEntry | None:
        query = "SELECT entry FROM recordings WHERE id = ?"
        return next(iter(self._database.fetch_decoded(CatalogEntry, query, entry_id)), None)

    def find_entries(self, kind: KeyKind, key: bytes) -> list[CatalogEntry]:
        """Return the entries that have `key`, by descending id."""
        query = (
            "SELECT entry FROM entry_keys JOIN recordings ON id = recording"
            " WHERE kind = ? AND key = ? ORDER BY recording DESC"
        )
        return self._database.fetch_decoded(CatalogEntry, query, kind, key)

    def iterate_keys(self, kind: KeyKind, prefix: bytes = b"") -> Iterator[tuple[bytes, int]]:
        """Yield each key that starts with `prefix`, and its entry's id, in order. Writes may intervene."""
        query = (
            "SELECT key, recording FROM entry_keys WHERE kind = ? AND (key, recording) > (?, ?)"
            " ORDER BY key, recording LIMIT ?"
        )
        last_row = (prefix, -1)
        while rows := self._database.execute(query, kind, *last_row, PAGE_SIZE):
            for last_row in rows:
                if not last_row[0].startswith(prefix):
                    return
                yield last_row

    def get_highest_id(self) -> int:
        """Return the highest entry id, or 0."""
        return self._database.execute("SELECT max(id) FROM recordings")[0][0] or 0

    def _update_keys(self, entry_id: int, old: CatalogEntry | None, new: CatalogEntry | None) -> None:
        old_keys, new_keys = _build_keys(old), _build_keys(new)
        for kind, key in old_keys - new_keys:
            statement = "DELETE FROM entry_keys WHERE kind = ? AND key = ? AND recording = ?"
            self._database.execute(statement, kind, key, entry_id)
        for kind, key in new_keys - old_keys:
            self._database.execute("REPLACE INTO entry_keys VALUES (?, ?, ?)", kind, key, entry_id)


def iterate_stored_entries(database: Database) -> Iterator[CatalogEntry]:
    """Yield every entry of a store of any schema, by id. Writes may intervene."""
    query, last_id = "SELECT entry FROM recordings WHERE id > ? ORDER BY id LIMIT ?", -1
    while entries := database.fetch_decoded(CatalogEntry, query, last_id, PAGE_SIZE):
        yield from entries
        last_id = entries[-1].id


def encode_inode(inode: int) -> bytes:
    return (inode % 2**64).to_bytes(8)


def _build_keys(entry: CatalogEntry | None) -> set[tuple[KeyKind, bytes]]:
    if not entry:
        return set()
    keys = {(KeyKind.LOOKUP, key) for key in entry.lookup_keys}
    keys.add((KeyKind.LISTED_PATH if entry.removed_at is None else KeyKind.REMOVED_PATH, entry.path))
    if entry.is_active:
        keys.add((KeyKind.ACTIVE, b""))
    if entry.fingerprint:
        keys.add((KeyKind.INODE, encode_inode(entry.fingerprint.inode)))
        if entry.needs_analysis and not entry.live:
            # Recordings without markers come first, then the fewest failures, then the newest.
            age_ns = min(max(2**63 - entry.fingerprint.mtime_ns, 0), 2**64 - 1)
            rank = bytes([entry.is_event_backfill, min(entry.failure_count, 255)])
            keys.add((KeyKind.BACKLOG, rank + age_ns.to_bytes(8)))
    return keys
