"""Look up entries in the store, with the changes that are held only in memory. Any thread may read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from highlightd.protocol import STREAM_SCHEMES, GetRecordings
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_table import KeyKind, encode_inode
from highlightd.service.catalog.listing import encode_listing
from highlightd.service.catalog.store import CatalogStore

_STREAM_PREFIXES = tuple(scheme.encode() for scheme in STREAM_SCHEMES)


@dataclass(frozen=True, slots=True)
class EntryView[Key]:
    """A read-only mapping to entries, including soft-deleted ones. It cannot be iterated."""

    get: Callable[[Key], CatalogEntry | None]

    def __contains__(self, key: Key) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: Key) -> CatalogEntry:
        if entry := self.get(key):
            return entry
        raise KeyError(key)


class EntryReader:
    """The catalog's queries. Memory holds only the active entries and those with unsaved changes."""

    def __init__(self, store: CatalogStore) -> None:
        self.store = store
        self.by_id = EntryView(self._get_by_id)
        self.by_path = EntryView(self._get_by_path)
        """Prefers the listed entry to soft-deleted ones."""
        self.live_ids: set[int] = set()
        self._entries_in_memory: dict[int, CatalogEntry | bool] = {}
        """A boolean overrides only the stored entry's `missing`, which keeps the outage of a disk cheap."""

    def find_by_id(self, recording_id: int) -> CatalogEntry | None:
        """Return the listed entry with this id."""
        entry = self._get_by_id(recording_id)
        return entry if entry and entry.removed_at is None else None

    def find_by_path(self, path: bytes) -> CatalogEntry | None:
        """Return the listed entry at `path`. `capture:DEVICE` denotes the latest `capture:DEVICE@TIME`."""
        entries = self._find_entries(KeyKind.LISTED_PATH, path)
        if not entries and path.startswith(_STREAM_PREFIXES):
            entries = list(self.iterate_entries(path + b"@"))
        return max(entries, key=lambda entry: entry.id, default=None)

    def find_entries(self, lookup_key: bytes) -> list[CatalogEntry]:
        """Return the entries, including soft-deleted ones, that have `lookup_key` among their `lookup_keys`."""
        return self._find_entries(KeyKind.LOOKUP, lookup_key)

    def iterate_entries_by_key(self, key_prefix: bytes) -> Iterator[CatalogEntry]:
        """Yield the entries with a lookup key that starts with `key_prefix`, by key. Writes may intervene."""
        keys = self.store.entries.iterate_keys(KeyKind.LOOKUP, key_prefix)
        return filter(None, (self._get_by_id(entry_id) for _, entry_id in keys))

    def find_entries_by_inode(self, inode: int) -> list[CatalogEntry]:
        """Return the entries, including soft-deleted ones, with this inode number on any device."""
        return self._find_entries(KeyKind.INODE, encode_inode(inode))

    def iterate_paths(self, path_prefix: bytes = b"") -> Iterator[bytes]:
        """Yield the paths of the listed entries that start with `path_prefix`, in order."""
        return (path for path, _ in self.store.entries.iterate_keys(KeyKind.LISTED_PATH, path_prefix))

    def iterate_entries(self, path_prefix: bytes = b"") -> Iterator[CatalogEntry]:
        """Yield the listed entries whose paths start with `path_prefix`, by path. Writes may intervene."""
        keys = self.store.entries.iterate_keys(KeyKind.LISTED_PATH, path_prefix)
        return filter(None, (self.find_by_id(entry_id) for _, entry_id in keys))

    def iterate_removed_entries(self) -> Iterator[CatalogEntry]:
        """Yield the soft-deleted entries. Writes may intervene."""
        keys = self.store.entries.iterate_keys(KeyKind.REMOVED_PATH)
        entries = (self._get_by_id(entry_id) for _, entry_id in keys)
        return (entry for entry in entries if entry and entry.removed_at is not None)

    def list_live_entries(self) -> list[CatalogEntry]:
        """Return the listed entries that are live."""
        return list(filter(None, map(self.find_by_id, list(self.live_ids))))

    def encode_recordings(self, request: GetRecordings) -> bytearray:
        """Return the result of `request`, already encoded as msgpack."""
        return encode_listing(
            self.store.database, request, self._entries_in_memory.keys(), self.by_id.__getitem__
        )

    def _get_by_id(self, entry_id: int) -> CatalogEntry | None:
        if isinstance(entry := self._entries_in_memory.get(entry_id), CatalogEntry):
            return entry
        stored_entry = self.store.entries.get_entry(entry_id)
        return self._apply_unsaved_changes(stored_entry) if stored_entry else None

    def _get_by_path(self, path: bytes) -> CatalogEntry | None:
        entries = self._find_entries(KeyKind.LISTED_PATH, path) or self._find_entries(
            KeyKind.REMOVED_PATH, path
        )
        return next(iter(entries), None)

    def _find_entries(self, kind: KeyKind, key: bytes) -> list[CatalogEntry]:
        return [self._apply_unsaved_changes(entry) for entry in self.store.entries.find_entries(kind, key)]

    def _apply_unsaved_changes(self, stored_entry: CatalogEntry) -> CatalogEntry:
        entry = self._entries_in_memory.get(stored_entry.id, stored_entry)
        return stored_entry.with_changes(missing=entry) if isinstance(entry, bool) else entry
