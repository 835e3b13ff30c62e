"""List the directories below a watched root and the recordings in them, without following symbolic links."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from highlightd.once_logger import OnceLogger
from highlightd.recording_paths import is_vdr_directory, parse_part_name
from highlightd.service.discovery.watched_names import IGNORED_DIRECTORY_SUFFIXES, MAX_DEPTH, is_hidden_name
from highlightd.service.metadata.reader import SIDECAR_SUFFIXES, list_sidecar_candidates
from highlightd.service.recording_files import is_media_file, is_within_directory
from highlightd.text import make_printable

type DirectoryVersion = int
"""A hash of a directory's device, inode number and ctime."""


class ListedRecording(NamedTuple):
    """A recording, or a symbolic link that leads out of the watched directories."""

    path: bytes
    sidecar_count: int = 0
    link_target: bytes = b""


class DirectoryTree:
    """Walks one watched root and caches each directory's version, to detect changes without listing."""

    def __init__(
        self, root: bytes, all_roots: Sequence[bytes], on_directory: Callable[[bytes], None]
    ) -> None:
        """`on_directory` is called before each directory is listed."""
        self.problems: dict[bytes, str] = {}
        """An error message for each directory that exists but cannot be listed completely."""
        self._root = root
        self._all_roots = all_roots
        self._on_directory = on_directory
        self._versions: dict[bytes, DirectoryVersion] = {}
        self._error_logger = OnceLogger("directory access errors")

    def find_changed_directories(self) -> list[bytes]:
        """Return the known directories that were modified or deleted since they were listed."""
        return [
            directory
            for directory, version in self._versions.items()
            if self._read_version(directory) != version
        ]

    def has_directory(self, directory: bytes) -> bool:
        """Return True if a walk has reached `directory`."""
        return directory in self._versions

    def find_known_ancestor(self, path: bytes) -> bytes:
        """Return the innermost directory above `path` that a walk has reached, or else the root."""
        while is_within_directory(path := os.path.dirname(path), self._root) and path != self._root:
            if path in self._versions:
                return path
        return self._root

    def clear(self) -> None:
        """Make the next walk list every directory."""
        self._versions.clear()
        self.problems.clear()

    def walk(self, top: bytes) -> Iterator[ListedRecording]:
        """Yield the recordings in `top`, and in the new or changed directories below it."""
        pending = [top]
        while pending:
            directory = pending.pop()
            subdirectories: list[bytes] = []
            self._on_directory(directory)
            version = self._read_version(directory)
            try:
                if version is None:
                    raise FileNotFoundError(directory)
                self._versions[directory] = version
                yield from self._list_directory(directory, subdirectories)
                self.problems.pop(directory, None)
            except FileNotFoundError, NotADirectoryError:
                self._evict_directory(directory)
                continue
            except OSError as error:
                self.problems[directory] = f"cannot read {make_printable(directory)}: {error.strerror}"
                continue
            if directory.count(b"/") - self._root.count(b"/") < MAX_DEPTH:
                pending += [
                    path for path in subdirectories if self._read_version(path) != self._versions.get(path)
                ]
            elif subdirectories:
                self.problems[directory] = (
                    f"directories below {make_printable(directory)} exceed the maximum depth of {MAX_DEPTH}"
                    " and are not watched"
                )

    def _evict_directory(self, directory: bytes) -> None:
        """Remove a deleted directory and its descendants from the cache, so all are listed if it returns."""
        if self._versions.pop(directory, None) is not None:
            for descendant in [path for path in self._versions if is_within_directory(path, directory)]:
                del self._versions[descendant]
        self.problems.pop(directory, None)

    def _list_directory(self, directory: bytes, subdirectories: list[bytes]) -> Iterator[ListedRecording]:
        """Yield the recordings in `directory`, and append the directories to descend into."""
        # Two passes and hashes keep memory small in a directory of tens of thousands of files.
        sidecar_hashes = {
            hash(child.path)
            for child in _iterate_children(directory)
            if child.name.endswith(SIDECAR_SUFFIXES)
        }
        if is_vdr_directory(directory) and directory != self._root:
            parts = [
                child for child in _iterate_children(directory) if parse_part_name(child.name) is not None
            ]
            if link_paths := [part.path for part in parts if part.is_symlink()]:
                yield ListedRecording(directory, link_target=os.path.realpath(link_paths[0]))
            elif parts:
                yield ListedRecording(directory, _count_sidecars(directory, sidecar_hashes))
            if parts:
                return
        for child in _iterate_children(directory):
            if child.is_symlink():
                target = os.path.realpath(child.path)
                is_watched = any(is_within_directory(target + b"/", root) for root in self._all_roots)
                if not is_watched and (is_media_file(child.name) or os.path.isdir(target)):
                    yield ListedRecording(child.path, link_target=target)
            elif child.is_dir():
                if not child.name.endswith(IGNORED_DIRECTORY_SUFFIXES):
                    subdirectories.append(child.path)
            elif is_media_file(child.name):
                yield ListedRecording(child.path, _count_sidecars(child.path, sidecar_hashes))

    def _read_version(self, directory: bytes) -> DirectoryVersion | None:
        """Return None if `directory` is missing, inaccessible or not a directory."""
        try:
            directory_stat = os.lstat(directory)
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError as error:
            self._error_logger.log_warning(
                directory,
                "cannot stat %s: %s; treating it as missing",
                make_printable(directory),
                error.strerror,
            )
            return None
        if not stat.S_ISDIR(directory_stat.st_mode):
            return None
        return hash((directory_stat.st_dev, directory_stat.st_ino, directory_stat.st_ctime_ns))


def describe_external_link(target: bytes) -> str:
    """Return the error message for a link to `target`. The link's path is its implied subject."""
    return f"links out of the watched directories, to {make_printable(target)}; watch that directory too"


def _iterate_children(directory: bytes) -> Iterator[os.DirEntry[bytes]]:
    with os.scandir(directory) as children:
        yield from (child for child in children if not is_hidden_name(child.name))


def _count_sidecars(path: bytes, sidecar_hashes: set[int]) -> int:
    candidates = list_sidecar_candidates(path) if sidecar_hashes else []
    return sum(hash(sidecar_path) in sidecar_hashes for sidecar_path, _ in candidates)
