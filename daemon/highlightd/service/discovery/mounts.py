"""Tell a file that was deleted from one whose file system is no longer mounted."""

import os
import re
from functools import lru_cache
from pathlib import Path

from highlightd.service.recording_files import MAX_INT64, FileFingerprint

MOUNT_TABLE_PATH = Path("/proc/self/mountinfo")
MOUNT_POINT_FIELD_INDEX = 4

type Volume = tuple[int, int]
"""A device number and the number of components in its mount point. A bind mount shows only in the second."""


class MountTable:
    """A snapshot of the mount points, and the volumes on which recordings were found. It is not thread-safe."""

    def __init__(self) -> None:
        self._mount_points: frozenset[bytes] | None = None
        self._current_volumes: dict[Volume, Volume] = {}
        """By the volume in a stored fingerprint. Device numbers can change with each mount."""

    def refresh(self) -> None:
        """Read the mount points again when they are next needed."""
        self._mount_points = None

    def get_depth(self, path: bytes) -> int:
        """Return the number of components in the innermost mount point above `path`."""
        if self._mount_points is None:
            self._mount_points = _parse_mount_points(MOUNT_TABLE_PATH.read_bytes())
        while path := path.rpartition(b"/")[0]:
            if path in self._mount_points:
                break
        return path.count(b"/")

    def record_presence(self, path: bytes, stored: FileFingerprint, current: FileFingerprint) -> None:
        """Note that the recording with the fingerprint `stored` is still at `path`. Raises OSError."""
        volumes = {(stored.device, stored.mount_depth), (current.device, current.mount_depth)}
        if len(volumes) > 1 or volumes.isdisjoint(self._current_volumes.keys()):
            # On overlayfs, a file's device number differs from that of its directory.
            current_volume = _find_existing_ancestor(path)[1], current.mount_depth
            self._current_volumes |= dict.fromkeys(volumes, current_volume)

    def find_unmounted_directory(self, path: bytes, stored: FileFingerprint) -> bytes | None:
        """Return the directory on which the volume of the missing `path` is not mounted. Raises OSError."""
        ancestor, device = _find_existing_ancestor(path)
        depth = self.get_depth(path)
        volume = stored.device, stored.mount_depth
        # Schema 1 stored neither a ctime nor a mount depth.
        is_hidden_by_mount = depth > stored.mount_depth and stored.ctime_ns != 0
        is_same_volume = device == stored.device and depth >= stored.mount_depth
        if is_hidden_by_mount or is_same_volume or self._current_volumes.get(volume) == (device, depth):
            return None
        return b"/".join(path.split(b"/")[: stored.mount_depth + 1]) or ancestor


@lru_cache(maxsize=1)
def _parse_mount_points(table: bytes) -> frozenset[bytes]:
    """proc(5) escapes white space and backslashes in a mount point as octal."""
    fields = (line.split(b" ")[MOUNT_POINT_FIELD_INDEX] for line in table.split(b"\n") if line)
    return frozenset(
        re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field) for field in fields
    )


def _find_existing_ancestor(path: bytes) -> tuple[bytes, int]:
    """Return the innermost directory above `path` that exists, and its device number."""
    directory = os.path.dirname(path)
    try:
        return directory, os.lstat(directory).st_dev & MAX_INT64
    except FileNotFoundError, NotADirectoryError:
        return _find_existing_ancestor(directory)
