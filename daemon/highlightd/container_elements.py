"""Iterate over the boxes of an MP4 file (ISO/IEC 14496-12) and the elements of a Matroska file (RFC 8794)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

MATROSKA_SIGNATURE = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT_ID = 0x18538067
MAX_MP4_HEADER_BYTES = 16
MAX_SIBLING_COUNT = 256
_MP4_HEADER_BYTES = 8
_MAX_EBML_HEADER_BYTES = 12

type ReadBytes = Callable[[int, int], bytes]
"""Takes a byte count and an offset, as `os.pread` does, and returns at most that many bytes."""


class Element[Id](NamedTuple):
    """A box or an element. The offsets are those of its content, as its header states them."""

    id: Id
    start: int
    end: int


def parse_mp4_header(header: bytes, offset: int) -> Element[bytes] | None:
    """Return the box at `offset`; None if `header` is truncated or malformed, or states no size."""
    size, header_size = int.from_bytes(header[:4]), _MP4_HEADER_BYTES
    if size == 1:  # A 64-bit size follows the box type.
        size, header_size = int.from_bytes(header[header_size:MAX_MP4_HEADER_BYTES]), MAX_MP4_HEADER_BYTES
    if min(size, len(header)) < header_size:
        return None
    return Element(header[4:_MP4_HEADER_BYTES], offset + header_size, offset + size)


def iterate_mp4_boxes(read_bytes: ReadBytes, offset: int, end: int) -> Iterator[Element[bytes]]:
    """Yield consecutive boxes from `offset`, until one is malformed or extends beyond `end`."""
    for _ in range(MAX_SIBLING_COUNT):
        box = parse_mp4_header(read_bytes(MAX_MP4_HEADER_BYTES, offset), offset)
        if box is None or box.end > end:
            return
        yield box
        offset = box.end


def iterate_ebml_elements(read_bytes: ReadBytes, offset: int) -> Iterator[Element[int]]:
    """Yield consecutive elements from `offset`, until one is malformed."""
    for _ in range(MAX_SIBLING_COUNT):
        header = read_bytes(_MAX_EBML_HEADER_BYTES, offset)
        # The number of leading zero bits gives the length of a variable-size integer.
        id_length = 9 - int.from_bytes(header[:1]).bit_length()
        size_length = 9 - int.from_bytes(header[id_length : id_length + 1]).bit_length()
        if id_length > 4 or size_length > 8 or id_length + size_length > len(header):
            return
        size = int.from_bytes(header[id_length : id_length + size_length]) & (1 << 7 * size_length) - 1
        start = offset + id_length + size_length
        offset = start + size
        yield Element(int.from_bytes(header[:id_length]), start, offset)


def find_matroska_segment(read_bytes: ReadBytes) -> Element[int] | None:
    """Return the first segment. A muxer writes its size only when it closes the file."""
    return next(
        (element for element in iterate_ebml_elements(read_bytes, 0) if element.id == MATROSKA_SEGMENT_ID),
        None,
    )
