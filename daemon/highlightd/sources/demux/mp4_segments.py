"""Find where a fragmented MP4 file starts again with a new initialisation segment.

libavformat ignores a second `moov` box, and would apply the first one's codec and time scale to the rest.
"""

import math

from highlightd.container_elements import MAX_MP4_HEADER_BYTES, parse_mp4_header
from highlightd.sources.written_bytes import WrittenBytesReader

_FRAGMENT_PREFIX_BYTES = 512
_BASE_DATA_OFFSET_FLAG = 1
_MAX_INITIALISATION_BYTES = 1024 * 1024
_MAX_BOXES_PER_READ = 64


class Mp4SegmentLimiter:
    """Follows the top-level boxes from `start_offset`, just ahead of libavformat's reads."""

    def __init__(self, reader: WrittenBytesReader, start_offset: int) -> None:
        self.end_offset: int | None = None
        """The offset of the next initialisation segment. A mere repetition of the first does not count."""
        self._reader = reader
        self._box_offset: float = start_offset
        self._movie_box: bytes | None = None
        self._fragment_offset = start_offset

    def limit_read(self, offset: int, count: int) -> int | None:
        """Return how many of the `count` bytes from `offset` are known to be in this segment; None at its end."""
        for _ in range(_MAX_BOXES_PER_READ):
            if self._box_offset >= offset + count or self.end_offset is not None or not self._skip_box():
                break
        return None if offset == self.end_offset else int(min(count, self._box_offset - offset))

    def _skip_box(self) -> bool:
        """Advance past the next box. Return False if it ends the segment, or more data is needed."""
        start_offset = offset = int(self._box_offset)
        box = self._read_box_header(offset)
        if box is not None and box[0] == b"ftyp" and box[1] <= _MAX_INITIALISATION_BYTES:
            offset += int(box[1])  # it belongs to the segment of the `moov` box that follows it
            box = self._read_box_header(offset)
        if box is None:
            return False
        box_type, size = box
        if box_type == b"moov" and size <= _MAX_INITIALISATION_BYTES:
            data = self._reader.read(offset, int(size) + _FRAGMENT_PREFIX_BYTES)
            if len(data) < size + _FRAGMENT_PREFIX_BYTES and not self._reader.is_complete:
                return False
            movie_box, next_fragment = data[: int(size)], data[int(size) :]
            is_repetition = movie_box == self._movie_box and self._is_continued_by(next_fragment)
            if self._movie_box is not None and not is_repetition:
                self.end_offset = start_offset
                return False
            self._movie_box = movie_box
        elif box_type == b"moof":
            self._fragment_offset = offset
        self._box_offset = offset + size
        return True

    def _read_box_header(self, offset: int) -> tuple[bytes, float] | None:
        """Return the type and size of the box at `offset`, or None if more data is needed."""
        header = self._reader.read(offset, MAX_MP4_HEADER_BYTES)
        if len(header) < MAX_MP4_HEADER_BYTES:
            return None
        # A box without a valid size extends to the end of the file.
        return (box.id, box.end - offset) if (box := parse_mp4_header(header, offset)) else (b"", math.inf)

    def _is_continued_by(self, fragment: bytes) -> bool:
        """Return True if `fragment` is later than the last one, and does not address from a segment's start."""
        last_fragment = self._reader.read(self._fragment_offset, _FRAGMENT_PREFIX_BYTES)
        flags = int.from_bytes(fragment.partition(b"tfhd")[2][:4])
        return not flags & _BASE_DATA_OFFSET_FLAG and _parse_decode_time(fragment) > _parse_decode_time(
            last_fragment
        )


def _parse_decode_time(fragment: bytes) -> int:
    """Return the time in the first `tfdt` box, which has 64 bits in version 1; 0 if there is none."""
    body = fragment.partition(b"tfdt")[2]
    return int.from_bytes(body[4 : 12 if body.startswith(b"\1") else 8])
