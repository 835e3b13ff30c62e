"""Pair orphans, which are entries with user data whose files are gone, with the files that may replace them."""

import heapq
import os
from collections.abc import Iterator, Sequence
from itertools import batched

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import ORPHAN_KEY_PREFIX, CatalogEntry
from highlightd.service.identity.inheritance import is_exact_copy, select_latest_sources
from highlightd.service.identity.signatures import select_sources
from highlightd.temporary_names import strip_temporary_suffix

ORPHAN_BATCH_SIZE = 500
RECENT_CANDIDATE_COUNT = 16


def find_sources(catalog: RecordingCatalog, entry: CatalogEntry) -> list[CatalogEntry]:
    """Return the entries whose user data belongs to the content of `entry` too. Raises OSError."""
    copies = catalog.find_entries(entry.content_key) if entry.content_key else []
    if sources := select_latest_sources(entry, [copy for copy in copies if copy.missing]):
        return sources
    for batch in batched(_iterate_possible_sources(catalog, entry), ORPHAN_BATCH_SIZE, strict=False):
        sources += select_sources(entry, batch)
    return select_latest_sources(entry, sources)


def find_same_stem_sources(catalog: RecordingCatalog, entry: CatalogEntry) -> list[CatalogEntry]:
    """Return the possible sources of `entry` that have its name apart from the suffix."""
    stem = _get_stem(entry.path)
    return [source for source in _iterate_possible_sources(catalog, entry) if _get_stem(source.path) == stem]


def find_possible_heirs(
    catalog: RecordingCatalog, root: bytes, orphans: Sequence[CatalogEntry], first_undated_id: int | None
) -> list[bytes]:
    """Return the paths below `root` that may have been copied or derived from `orphans` before they vanished.

    Entries from `first_undated_id` appeared while the daemon was stopped, so their order means nothing.
    """
    stems = {_get_stem(orphan.path) for orphan in orphans}
    first_id_by_key = {orphan.content_key: _get_first_id(orphan) for orphan in orphans if orphan.content_key}
    first_id = min((_get_first_id(orphan) for orphan in orphans if orphan.is_orphan), default=None)
    paths: list[bytes] = []
    recent: list[tuple[int, bytes]] = []
    for entry in catalog.iterate_entries(root.rstrip(b"/") + b"/"):
        if entry.missing:
            continue
        if _get_stem(entry.path) in stems or entry.id > first_id_by_key.get(
            entry.content_key or b"", entry.id
        ):
            paths.append(entry.path)
        elif first_id is not None and entry.id > first_id and not _has_announced_title(entry):
            if first_undated_id is not None and entry.id >= first_undated_id:
                paths.append(entry.path)
            else:
                heapq.heappush(recent, (entry.id, entry.path))
                if len(recent) > RECENT_CANDIDATE_COUNT + len(orphans):
                    heapq.heappop(recent)
    return paths + [path for _, path in sorted(recent, reverse=True)]


def _iterate_possible_sources(catalog: RecordingCatalog, entry: CatalogEntry) -> Iterator[CatalogEntry]:
    """Yield the orphans, and the announced recordings that differ from `entry` only in their suffix."""
    stem = _get_stem(entry.path)
    # A DVR announces its own recordings, so they need not be read to look for another's audio.
    is_original = _has_announced_title(entry)
    for orphan in catalog.iterate_entries_by_key(ORPHAN_KEY_PREFIX):
        if orphan.id not in entry.ancestor_ids and (not is_original or _get_stem(orphan.path) == stem):
            yield orphan
    if not entry.announced_metadata:
        for sibling in catalog.iterate_entries(os.path.join(os.path.dirname(entry.path), stem + b".")):
            is_remux = _get_stem(sibling.path) == stem and not is_exact_copy(entry, sibling)
            if is_remux and sibling.announced_metadata and not sibling.missing:
                yield sibling


def _get_first_id(entry: CatalogEntry) -> int:
    return entry.signature.first_id if entry.signature else entry.id


def _has_announced_title(entry: CatalogEntry) -> bool:
    return bool(entry.announced_metadata and entry.announced_metadata.title)


def _get_stem(path: bytes) -> bytes:
    return os.path.splitext(strip_temporary_suffix(os.path.basename(path)))[0]
