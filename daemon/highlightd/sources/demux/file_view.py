"""The file object through which libavformat reads a recording."""

import io
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from highlightd.sources.demux.thread_coroutine import ThreadCoroutine
from highlightd.sources.written_bytes import WrittenBytesReader

_MAX_BYTES_PER_RESUME = 4 * 1024 * 1024
_SEARCH_WINDOW_BYTES = 256 * 1024
_MAX_SEARCH_WINDOWS = 128
# A Matroska cluster header: the ID, a size of one to eight bytes, and a Timestamp or CRC-32 element ID.
_CLUSTER_PATTERN = re.compile(
    rb"\x1f\x43\xb6\x75(?:[\x80-\xff]|[\x40-\x7f].|[\x20-\x3f]..|[\x10-\x1f].{3}"
    rb"|[\x08-\x0f].{4}|[\x04-\x07].{5}|[\x02\x03].{6}|\x01.{7})[\xe7\xbf]",
    re.DOTALL,
)
_CLUSTER_HEADER_BYTES = 13


class RecordingFileView(io.RawIOBase):
    """Presents a recording to libavformat, optionally with one byte range skipped."""

    def __init__(
        self, reader: WrittenBytesReader, coroutine: ThreadCoroutine[Any], *, seekable: bool
    ) -> None:
        self.waits_for_data = True
        """Whether a read at the end of a growing file suspends the coroutine instead of returning EOF."""
        self.limit_read: Callable[[int, int], int | None] = lambda _offset, count: count
        """Given the offset and size of a read, returns how many bytes may be read now, or None at the end."""
        self._reader = reader
        self._coroutine = coroutine
        self._is_seekable = seekable
        self._view_offset = 0
        self._bytes_since_resume = 0
        self._skip_start = self._skip_length = 0

    def skip_clusters_before(self, file_offset: int) -> None:
        """Make the Matroska cluster that contains `file_offset` follow the header directly.

        This replaces seeking, because an incomplete Matroska file has no index.
        """
        window = _SEARCH_WINDOW_BYTES
        forward_starts = range(0, min(file_offset, _MAX_SEARCH_WINDOWS * window), window)
        backward_starts = range(file_offset - window, -window, -window)[:_MAX_SEARCH_WINDOWS]
        first_clusters = self._find_clusters(forward_starts)
        last_clusters = self._find_clusters(backward_starts)
        if first_clusters and last_clusters:
            self.skip_range(first_clusters[0], last_clusters[-1])

    def skip_range(self, start_offset: int, end_offset: int) -> None:
        """Omit the bytes from `start_offset` up to `end_offset` from this view."""
        self._skip_start, self._skip_length = start_offset, end_offset - start_offset

    def to_file_offset(self, view_offset: int) -> int:
        """Convert an offset in this view to an offset in the recording."""
        return view_offset + self._skip_length if view_offset >= self._skip_start else view_offset

    def readinto(self, buffer: Any) -> int:
        count = len(buffer)
        if self._view_offset < self._skip_start:
            count = min(count, self._skip_start - self._view_offset)
        while not self._coroutine.is_closing:
            file_offset = self.to_file_offset(self._view_offset)
            if (max_count := self.limit_read(file_offset, count)) is None:
                break
            read_count = self._reader.read_into(np.frombuffer(buffer, np.uint8)[:max_count], file_offset)
            if read_count or self._reader.is_complete or not self.waits_for_data:
                self._view_offset += read_count
                self._bytes_since_resume += read_count
                if self._bytes_since_resume > _MAX_BYTES_PER_RESUME:
                    self._bytes_since_resume = 0
                    self._coroutine.suspend_producer(needs_data=False)
                return read_count
            self._coroutine.suspend_producer(needs_data=True)
        return 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._is_seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        base_offset = {os.SEEK_CUR: self._view_offset, os.SEEK_END: self._reader.get_size()}.get(whence, 0)
        if not 0 <= base_offset + offset < 2**62:
            return -1
        self._view_offset = base_offset + offset
        return self._view_offset

    def tell(self) -> int:
        return self._view_offset

    def _find_clusters(self, window_starts: Iterable[int]) -> list[int]:
        """Return the file offsets of the clusters in the first search window that has any."""
        for window_start in window_starts:
            start, end = max(0, window_start), window_start + _SEARCH_WINDOW_BYTES
            data = self._reader.read(start, end - start + _CLUSTER_HEADER_BYTES)
            offsets = (start + match.start() for match in _CLUSTER_PATTERN.finditer(data))
            if cluster_offsets := [offset for offset in offsets if offset < end]:
                return cluster_offsets
        return []
