"""Read a recording as one byte stream, whether it is a single file or a series of part files."""

import errno
import logging
import os
import stat
from bisect import bisect_right
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from highlightd.errors import HighlightdError
from highlightd.recording_paths import (
    format_part_name,
    get_part_path,
    is_continuable,
    is_vdr_directory,
    list_continuation_numbers,
    list_part_numbers,
)

log = logging.getLogger(__name__)


class RecordingFileReader:
    """Random access to a recording that may still be growing.

    The directory and the first file are kept open, so a rename has no effect. OSError propagates to the caller.
    """

    def __init__(self, path: Path) -> None:
        self._first_name: bytes | None = None
        """The base name of the first file; None for a VDR directory."""
        self._descriptors: dict[int, int] = {}
        """By part index: the first part and the most recently used one."""
        self._part_numbers: list[int] = []
        self._part_offsets: list[int] = []
        """The offset in the concatenated stream at which each of `_part_numbers` starts."""
        self._directory_fd: int | None = None
        with ExitStack() as on_error:
            on_error.callback(self.close)
            if stat.S_ISDIR(path.stat().st_mode):
                self._directory_fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
                if not self._list_new_part_numbers() and not is_vdr_directory(path):
                    raise HighlightdError(
                        f"it is a directory without VDR part files ({format_part_name(1)}, ...)"
                    )
            else:
                self._descriptors[0] = _open_regular_file(path)
                self._first_name, self._part_numbers, self._part_offsets = os.fsencode(path.name), [1], [0]
                if is_continuable(path):
                    self._directory_fd = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
            on_error.pop_all()

    def read_into(self, buffer: NDArray[np.uint8] | memoryview, offset: int) -> int:
        """Fill `buffer` from `offset` up to the current end of the recording, and return the byte count."""
        view = memoryview(buffer)
        total_count = self._read_from_part(view, offset)
        while self._directory_fd is not None and total_count < len(view):
            count = self._read_from_part(view[total_count:], offset + total_count)
            if not count and not self._add_next_part():
                break
            total_count += count
        return total_count

    def read(self, offset: int, count: int) -> bytes:
        """Return up to `count` bytes from `offset`."""
        buffer = memoryview(bytearray(count))
        return bytes(buffer[: self.read_into(buffer, offset)])

    def get_size(self) -> int:
        """Return the current total size of all parts, in bytes."""
        last_offset = self._part_offsets[-1] if self._part_offsets else 0
        part_numbers = self._part_numbers[-1:] + self._list_new_part_numbers()
        return last_offset + sum(map(self._get_part_size, part_numbers))

    def find_data(self, offset: int) -> int:
        """Return the first offset from `offset` that is not in a hole, or else the end of its part.

        `offset` must have been read. A file system that does not report holes has none.
        """
        part_index = bisect_right(self._part_offsets, offset) - 1
        descriptor, part_offset = self._open_part(part_index), self._part_offsets[part_index]
        try:
            return part_offset + os.lseek(descriptor, offset - part_offset, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return max(offset, part_offset + os.fstat(descriptor).st_size)

    def locate_offset(self, offset: int) -> tuple[int, int]:
        """Return (part number, offset within that part) for an `offset` that has already been read."""
        part_index = bisect_right(self._part_offsets, offset) - 1
        return self._part_numbers[part_index], offset - self._part_offsets[part_index]

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])
        if self._directory_fd is not None:
            os.close(self._directory_fd)
            self._directory_fd = None

    def _read_from_part(self, buffer: memoryview, offset: int) -> int:
        if not self._part_offsets:
            return 0
        part_index = bisect_right(self._part_offsets, offset) - 1
        if part_index + 1 < len(self._part_offsets):
            buffer = buffer[: self._part_offsets[part_index + 1] - offset]
        return os.preadv(self._open_part(part_index), [buffer], offset - self._part_offsets[part_index])

    def _open_part(self, part_index: int) -> int:
        if part_index not in self._descriptors:
            if self._directory_fd is None:
                raise ValueError("the recording is closed")
            for open_index in self._descriptors.keys() - {0} if part_index else ():
                os.close(self._descriptors.pop(open_index))
            part_name = self._get_part_name(self._part_numbers[part_index])
            self._descriptors[part_index] = _open_regular_file(part_name, self._directory_fd)
        return self._descriptors[part_index]

    def _add_next_part(self) -> bool:
        """Append the next part to the stream. Return False if it does not exist yet."""
        new_numbers = self._list_new_part_numbers()
        if not new_numbers:
            return False
        offset = 0
        if self._part_offsets:
            # A part's size is final only once the next part exists, so the stat must follow the listing.
            offset = self._part_offsets[-1] + self._get_part_size(self._part_numbers[-1])
        self._part_offsets.append(offset)
        self._part_numbers.append(new_numbers[0])
        return True

    def _list_new_part_numbers(self) -> list[int]:
        if self._directory_fd is None:
            return []
        if self._first_name is None:
            part_numbers = list_part_numbers(self._directory_fd)
        else:
            part_numbers = list_continuation_numbers(self._first_name, self._directory_fd)
        last_number = self._part_numbers[-1] if self._part_numbers else 0
        return [number for number in part_numbers if number > last_number]

    def _get_part_name(self, part_number: int) -> str:
        if self._first_name is None:
            return format_part_name(part_number)
        return os.fsdecode(get_part_path(self._first_name, part_number))

    def _get_part_size(self, part_number: int) -> int:
        if 0 in self._descriptors and part_number == self._part_numbers[0]:
            return os.fstat(self._descriptors[0]).st_size
        return os.stat(self._get_part_name(part_number), dir_fd=self._directory_fd).st_size


def _open_regular_file(path: Path | str, directory_fd: int | None = None) -> int:
    """Open a regular file for reading. With `directory_fd`, `path` is the name of a part file."""
    # Check the type first, because opening a device can have side effects. O_NONBLOCK covers a FIFO that
    # replaces the file after the check. Only the caller's own path may be a symlink: a symlinked part could
    # point outside the recording.
    is_part = directory_fd is not None
    if not stat.S_ISREG(os.stat(path, dir_fd=directory_fd, follow_symlinks=not is_part).st_mode):
        raise HighlightdError(f"{path if is_part else 'it'} is not a regular file")
    flags = os.O_RDONLY | os.O_NONBLOCK | (os.O_NOFOLLOW if is_part else 0)
    descriptor = os.open(path, flags, dir_fd=directory_fd)
    # NOREUSE evicts these pages from the page cache first. DONTNEED would also evict them for a player that
    # reads the same file. The call is only a hint, and some Python builds lack it.
    try:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_NOREUSE)
    except (OSError, AttributeError) as error:
        log.debug("reading %r without POSIX_FADV_NOREUSE: %s", str(path), error)
    return descriptor
