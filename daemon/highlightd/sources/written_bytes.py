"""Read only the bytes of a recording that have been written.

A preallocated file, or one that is written out of order, reads as zeros where its writer has not been yet.
"""

import errno
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from highlightd.errors import HighlightdError
from highlightd.sources.file_reader import RecordingFileReader
from highlightd_kernels.loader import kernels

_TRANSIENT_ERRNOS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EHOSTDOWN, errno.EAGAIN)
_MIN_HOLE_BYTES = 4096
_SCAN_BYTES = 1024 * 1024


class ZeroRunPolicy(NamedTuple):
    """Which runs of zeros a format's own data can contain."""

    min_unwritten_bytes: int
    """A shorter run is data, unless it is a hole or nothing follows it."""
    timeout_s: float
    """A longer run is data if it is not a hole, and stays for this long while the file grows beyond it."""
    max_trailing_bytes: int
    """How many of the zeros that end a complete file are read."""


TRANSPORT_STREAM_POLICY = ZeroRunPolicy(256, 15.0, 187)
CONTAINER_POLICY = ZeroRunPolicy(16_384, 15.0, 65_536)
PCM_POLICY = ZeroRunPolicy(16_384, 0.0, 32 * 1024 * 1024)


class _Wait(NamedTuple):
    offset: int
    started_at: float
    file_size: int


class WrittenBytesReader:
    """A `ByteReader` that ends at the first unwritten byte, and omits a complete file's unused tail."""

    def __init__(self, file_reader: RecordingFileReader) -> None:
        self.policy = CONTAINER_POLICY
        self.transient_error = ""
        """Why the last read of an incomplete recording failed, such as an unreachable network share."""
        self.is_complete = False
        """True once `scan_tail` has found the end of the data."""
        self._file_reader = file_reader
        self._max_read_offset = 0
        self._wait: _Wait | None = None
        self._accepted_size = 0
        """Zeros before this offset are data, unless they are in a hole."""
        self._data_end: int | None = None
        """Only zeros follow this offset. `scan_tail` lowers it."""

    def scan_tail(self) -> None:
        """Take one short step towards the last non-zero byte. Call it once the writer has finished."""
        end = self.get_size() if self._data_end is None else self._data_end
        start = max(0, end - (_MIN_HOLE_BYTES if self._data_end is None else _SCAN_BYTES))
        data = np.zeros(end - start, np.uint8)
        self._file_reader.read_into(data, start)
        if data.any():
            self._data_end, self.is_complete = end - int(np.argmax(data[::-1] != 0)), True
            return
        # Double the step while it is all holes. Later steps close in on the start of the hole.
        step = end - start
        while start and self._file_reader.find_data(next_start := max(0, start - step)) >= start:
            start, step = next_start, 2 * step
        self._data_end, self.is_complete = start, not start

    def read_into(self, buffer: NDArray[np.uint8], offset: int) -> int:
        """Fill `buffer` with the written bytes from `offset`, and return their count.

        While the recording is incomplete, a transient I/O error sets `transient_error` and returns 0.
        """
        self.transient_error = ""
        try:
            count = (self._read_complete if self.is_complete else self._read_growing)(buffer, offset)
            if count:
                self._max_read_offset = max(self._max_read_offset, offset + count)
            elif (size := self.get_size()) < self._max_read_offset:
                raise HighlightdError(
                    "the file was truncated while being read: "
                    f"its size is {size} bytes; expected at least {self._max_read_offset}"
                )
        except OSError as error:
            if self.is_complete or error.errno not in _TRANSIENT_ERRNOS:
                raise
            self.transient_error = f"the file cannot be read at present: {error.strerror}"
            return 0
        return count

    def read(self, offset: int, count: int) -> bytes:
        """Return up to `count` written bytes from `offset`."""
        buffer = np.empty(count, np.uint8)
        return buffer[: self.read_into(buffer, offset)].tobytes()

    def get_size(self) -> int:
        """Return the size of the recording, including unwritten bytes."""
        return self._file_reader.get_size()

    def _read_complete(self, buffer: NDArray[np.uint8], offset: int) -> int:
        if self._data_end is not None:
            buffer = buffer[: max(0, self._data_end + self.policy.max_trailing_bytes - offset)]
        return self._file_reader.read_into(buffer, offset)

    def _read_growing(self, buffer: NDArray[np.uint8], offset: int) -> int:
        data = buffer[: self._file_reader.read_into(buffer, offset)]
        min_length = min(self.policy.min_unwritten_bytes, _MIN_HOLE_BYTES)
        index = 0
        while index < len(data) and (index := index + kernels.find_zero_run(data[index:], min_length)) < len(
            data
        ):
            if self._is_unwritten(offset + index):
                # A concurrent write may have overtaken the first read, and left zeros before `index`.
                return self._file_reader.read_into(buffer[:index], offset)
            self._file_reader.read_into(data[index:], offset + index)  # the run may just have been written
            index += int(np.argmax(data[index:] != 0)) or (1 if data[index] else len(data))
        return len(data)

    def _is_unwritten(self, offset: int) -> bool:
        """Return True if the run of zeros that starts at `offset` has to be waited for."""
        # A hole starts at a block boundary, which may lie inside the run.
        boundary = offset + -offset % _MIN_HOLE_BYTES
        lookahead = self._file_reader.read(offset, self.policy.min_unwritten_bytes)
        run_end = offset + len(lookahead) - len(lookahead.lstrip(b"\0"))
        if boundary < run_end and self._file_reader.find_data(boundary) > boundary:
            return True
        if run_end < offset + len(lookahead) or offset + len(lookahead) <= self._accepted_size:
            return False
        size, now = self.get_size(), time.monotonic()
        if self._wait is None or self._wait.offset != offset:
            self._wait = _Wait(offset, now, size)
        if size == self._wait.file_size or now - self._wait.started_at < self.policy.timeout_s:
            return True
        # The writer appends, so it has left these zeros on purpose.
        self._accepted_size, self._wait = self._wait.file_size, None
        return offset + len(lookahead) > self._accepted_size
