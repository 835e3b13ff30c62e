"""Detect from a container's structure that its muxer has finalized it, so no more data will follow."""

import os
from itertools import islice

from highlightd.container_elements import (
    MATROSKA_SIGNATURE,
    ReadBytes,
    find_matroska_segment,
    iterate_mp4_boxes,
)
from highlightd.service.recording_files import open_without_following

MAX_MP4_BOX_COUNT = 32
MAX_OGG_PAGE_BYTES = 65_307
OGG_HEADER_BYTES = 27
OGG_END_OF_STREAM_FLAG = 0x04


def is_container_complete(path: bytes, size: int) -> bool:
    """Return True for a finalized RIFF, Matroska, Ogg or MP4 file of `size` bytes.

    A transport stream or an elementary stream has no end marker, and is never complete.
    """
    descriptor = open_without_following(path)

    def read_at(byte_count: int, offset: int) -> bytes:
        return os.pread(descriptor, byte_count, offset) if offset < size else b""

    try:
        header = read_at(8, 0)
        if header.startswith(b"RIFF"):
            return int.from_bytes(header[4:], "little") + 8 == size
        if header.startswith(MATROSKA_SIGNATURE):
            return (segment := find_matroska_segment(read_at)) is not None and segment.end == size
        if header.startswith(b"OggS"):
            return _has_final_ogg_page(read_at(MAX_OGG_PAGE_BYTES, max(size - MAX_OGG_PAGE_BYTES, 0)))
        return header[4:] == b"ftyp" and _is_mp4_complete(read_at, size)
    finally:
        os.close(descriptor)


def _has_final_ogg_page(tail: bytes) -> bool:
    """Return True if `tail` ends with a complete page that has the end-of-stream flag."""
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    if len(page) < OGG_HEADER_BYTES or not page[5] & OGG_END_OF_STREAM_FLAG:
        return False
    body_offset = OGG_HEADER_BYTES + page[OGG_HEADER_BYTES - 1]
    return body_offset + sum(page[OGG_HEADER_BYTES:body_offset]) == len(page)


def _is_mp4_complete(read_at: ReadBytes, size: int) -> bool:
    boxes = list(islice(iterate_mp4_boxes(read_at, 0, size), MAX_MP4_BOX_COUNT))
    box_types = {box.id for box in boxes}
    # In a fragmented file (moof), another fragment can always follow.
    return {b"moov", b"mdat"} <= box_types and b"moof" not in box_types and boxes[-1].end == size
