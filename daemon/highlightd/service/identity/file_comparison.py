"""Decide whether a file is the one that a catalog entry describes, after any rename, touch or growth.

Neither a path nor an inode number suffices, because both are reused. Every function may raise OSError.
"""

import os

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.recording_files import (
    MAX_INT64,
    MIN_SAMPLED_FILE_BYTES,
    FileFingerprint,
    has_sampled_content,
    read_generation,
)
from highlightd.temporary_names import strip_temporary_suffix


def find_matching_entry(
    catalog: RecordingCatalog, path: bytes, fingerprint: FileFingerprint, listed_entry: CatalogEntry | None
) -> CatalogEntry | None:
    """Return the entry of the file at `path`: `listed_entry`, which has that path, or one that moved there."""
    if listed_entry and is_same_file(listed_entry, path, fingerprint):
        return listed_entry
    entries = catalog.find_entries_by_inode(fingerprint.inode)
    if not listed_entry and (removed_entry := catalog.by_path.get(path)):
        entries.append(removed_entry)
    for entry in sorted(entries, key=lambda entry: (entry.removed_at is None, entry.id), reverse=True):
        is_hard_link = entry.path != path and _has_inode(entry.path, fingerprint)
        if not is_hard_link and not entry.has_heir and is_same_file(entry, path, fingerprint):
            return entry
    return None


def is_same_file(entry: CatalogEntry, path: bytes, new: FileFingerprint) -> bool:
    """Return True if the file at `path`, whose fingerprint is `new`, starts with the content of `entry`."""
    if not (old := entry.fingerprint):
        return False
    has_same_inode, is_unmodified = old.inode == new.inode, old.has_same_size_and_mtime(new)
    if has_same_inode and is_unmodified and (entry.path, old.ctime_ns) == (path, new.ctime_ns):
        return True
    # A writer truncates a preallocated file to its written size.
    if not is_unmodified and not (has_same_inode and (new.extent >= old.extent or old.unwritten_mask)):
        return False
    if not old.has_content_evidence and has_same_inode:
        if old.generation:
            if read_generation(path) != old.generation:
                return False
        elif not is_unmodified and (entry.missing or not _has_same_final_path(entry.path, path)):
            return False
    # A muxer rewrites its header, which is all that the samples of a small file cover.
    return (entry.live and old.size < MIN_SAMPLED_FILE_BYTES) or has_sampled_content(path, old)


def _has_same_final_path(first: bytes, second: bytes) -> bool:
    return strip_temporary_suffix(first) == strip_temporary_suffix(second)


def _has_inode(path: bytes, fingerprint: FileFingerprint) -> bool:
    try:
        return os.lstat(path).st_ino & MAX_INT64 == fingerprint.inode
    except OSError:
        return False
