"""The names under which recorders and download tools write a file until it is complete."""

import os

TEMPORARY_SUFFIXES = (b".part", b".partial", b".filepart", b".tmp", b".temp", b".crdownload", b".!qb")
PLEX_GRAB_DIRECTORY_NAME = b".grab"


def strip_temporary_suffix(path: bytes) -> bytes:
    """Return `path` without one of `TEMPORARY_SUFFIXES`, in any letter case."""
    return os.path.splitext(path)[0] if path.lower().endswith(TEMPORARY_SUFFIXES) else path


def is_temporary_path(path: bytes) -> bool:
    """Return True if the writer of `path` is expected to rename or move it."""
    return strip_temporary_suffix(path) != path or PLEX_GRAB_DIRECTORY_NAME in path.split(b"/")
