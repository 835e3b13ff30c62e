"""Receive inotify events for watched directories.

Events only reduce latency. inotify misses writes by other machines, so polling remains authoritative,
and an inotify failure is logged once per cause instead of raised.
"""

import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from inotify_simple import INotify, flags

from highlightd.once_logger import OnceLogger
from highlightd.text import make_printable

_LISTING_MASK = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.ATTRIB
_WATCH_MASK = _LISTING_MASK | flags.MODIFY | flags.CLOSE_WRITE | flags.MOVE_SELF | flags.ONLYDIR
_LIMIT_BY_ERRNO: dict[int | None, str] = {
    errno.EMFILE: "fs.inotify.max_user_instances",
    errno.ENOSPC: "fs.inotify.max_user_watches",
}


class WatchEventKind(Enum):
    WRITTEN = auto()
    CLOSED = auto()
    """A writer closed the file."""
    ATTRIBUTES_CHANGED = auto()
    LISTING_CHANGED = auto()
    """A name was created, deleted or moved."""


@dataclass(frozen=True, slots=True)
class WatchEvent:
    """A change to `name` in `directory`. The name is empty if the directory itself changed."""

    directory: bytes
    name: bytes
    is_directory: bool
    kind: WatchEventKind


class InotifyWatcher:
    """One inotify instance for the watched directory `root`, which is used only in log messages."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._inotify: INotify | None = None
        self._directory_by_watch: dict[int, bytes] = {}
        self._error_logger = OnceLogger("inotify errors")
        try:
            self._inotify = INotify()
        except OSError as error:
            self._log_error("cannot create an inotify instance for", root, error)

    @property
    def descriptors(self) -> list[int]:
        """The file descriptors to pass to `select`; empty if inotify is unavailable."""
        return [self._inotify.fileno()] if self._inotify else []

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def add_watch(self, directory: bytes) -> None:
        """Watch `directory`, but not its subdirectories."""
        if not self._inotify:
            return
        try:
            self._directory_by_watch[self._inotify.add_watch(directory, _WATCH_MASK)] = directory
        except FileNotFoundError, NotADirectoryError:
            pass  # The directory was deleted, so there is nothing to watch. Listing it detects the deletion.
        except OSError as error:
            self._log_error("cannot add an inotify watch for", directory, error)

    def read_events(self) -> Iterator[WatchEvent]:
        """Yield the queued events without blocking. Of identical events, only the last is yielded."""
        events = self._inotify.read(timeout=0) if self._inotify else []
        for event in reversed(dict.fromkeys(reversed(events))):
            if event.mask & flags.Q_OVERFLOW:
                self._error_logger.log_warning(
                    "overflow",
                    "the inotify queue for %s overflowed (see fs.inotify.max_queued_events);"
                    " polling will find the lost changes",
                    make_printable(self._root),
                )
            elif event.mask & flags.IGNORED:
                self._directory_by_watch.pop(event.wd, None)
            elif directory := self._directory_by_watch.get(event.wd):
                is_directory = bool(event.mask & (flags.ISDIR | flags.MOVE_SELF))
                yield WatchEvent(directory, os.fsencode(event.name), is_directory, _decode_kind(event.mask))

    def _log_error(self, failure: str, directory: bytes, error: OSError) -> None:
        limit = _LIMIT_BY_ERRNO.get(error.errno)
        self._error_logger.log_warning(
            error.errno,
            "%s %s: %s%s; falling back to polling (logged once per cause)",
            failure,
            make_printable(directory),
            error.strerror,
            f" (see {limit})" if limit else "",
        )


def _decode_kind(mask: int) -> WatchEventKind:
    if mask & flags.CLOSE_WRITE:
        return WatchEventKind.CLOSED
    if mask & flags.ATTRIB:
        return WatchEventKind.ATTRIBUTES_CHANGED
    return WatchEventKind.WRITTEN if mask & flags.MODIFY else WatchEventKind.LISTING_CHANGED
