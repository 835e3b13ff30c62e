"""Locate bytes of compressed audio in a container, without demultiplexing it.

Video is avoided because a remux often re-encodes or drops it, whereas the audio is usually copied.
"""

import os
import re
import struct
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from highlightd.container_elements import MATROSKA_SIGNATURE, iterate_mp4_boxes

type Region = tuple[int, int, int]
"""A track number, and the start and end index of some of its payload in a window."""
type RegionFinder = Callable[[bytes, int], Iterator[Region]]
"""Takes a window of a file and its byte offset."""

HEADER_BYTES = 4096
TS_PACKET_BYTES = 188
MAX_TS_CONTINUATION_COUNT = 16
MAX_MP4_BOX_COUNT = 64
MAX_MP4_CHUNK_COUNT = 250_000
MP4_REGION_BYTES = 192
"""The size of an MP4 chunk is not read, so only this much of its start is used."""

_TS_SYNC_PATTERN = re.compile(rb"\x47(?:(?:.{187}\x47){4}|(?:.{191}\x47){4}|(?:.{203}\x47){4})", re.DOTALL)
_AUDIO_PES_PATTERN = re.compile(rb"\x00\x00\x01[\xbd\xc0-\xdf\xfd]")
_PRIVATE_STREAM_ID = 0xBD
_TELETEXT_AND_SUBTITLE_IDENTIFIERS = range(0x10, 0x21)
# A SimpleBlock under 16 KiB: its size, its track, a timestamp, and flags whose top bit marks a keyframe.
_SIMPLE_BLOCK_PATTERN = re.compile(
    rb"\xa3(?=([\x40-\x7f].|[\x90-\xfe])([\x81-\x9f])..([\x00\x01\x80-\x86]))", re.DOTALL
)
_CLUSTER_CHILD_IDS = (b"\xa3", b"\xa0", b"\x1f")


def select_region_finder(descriptor: int) -> RegionFinder:
    """Return the finder for the container of the open file."""
    header = os.pread(descriptor, HEADER_BYTES, 0)
    if header.startswith(MATROSKA_SIGNATURE):
        return _find_matroska_regions
    if header[4:8] == b"ftyp" and (chunk_offsets := _read_mp4_audio_chunk_offsets(descriptor)):
        return partial(_find_mp4_regions, chunk_offsets)
    return _find_transport_regions if _TS_SYNC_PATTERN.search(header) else _find_any_region


def _find_any_region(window: bytes, _offset: int) -> Iterator[Region]:
    yield 0, 0, len(window)


def _find_transport_regions(window: bytes, _offset: int) -> Iterator[Region]:
    """Yield the first payloads of each PID that starts an audio PES packet, and then those starts."""
    if not (sync := _TS_SYNC_PATTERN.search(window, 0, HEADER_BYTES)):
        return
    stride = (len(sync[0]) - 1) // 4
    audio_pids = set()
    for match in _AUDIO_PES_PATTERN.finditer(window, sync.start(), len(window) - 2 * stride):
        packet = match.start() - (match.start() - sync.start()) % stride
        payload = match.start() + 9 + window[match.start() + 8]
        if window[packet] != 0x47 or not window[packet + 1] & 0x40 or payload >= packet + TS_PACKET_BYTES:
            continue
        if match[0][3] == _PRIVATE_STREAM_ID and window[payload] in _TELETEXT_AND_SUBTITLE_IDENTIFIERS:
            continue
        pid = int.from_bytes(window[packet + 1 : packet + 3]) & 0x1FFF
        if pid not in audio_pids:
            audio_pids.add(pid)
            continuations = re.finditer(re.escape(b"\x47" + pid.to_bytes(2)), window)
            for start in islice((header.start() for header in continuations), MAX_TS_CONTINUATION_COUNT):
                if (start - packet) % stride == 0:
                    yield pid, start + 4, start + TS_PACKET_BYTES
        yield pid, payload, packet + TS_PACKET_BYTES


def _find_matroska_regions(window: bytes, offset: int) -> Iterator[Region]:
    """Yield the blocks of the tracks that have only keyframes, or else the whole window."""
    regions, video_tracks = [], set()
    for match in _SIMPLE_BLOCK_PATTERN.finditer(window):
        size_field, track, flags = match[1], match[2][0], match[3][0]
        end = match.start(2) + int.from_bytes(size_field) - (1 << 7 * len(size_field))
        if window[end : end + 1] in _CLUSTER_CHILD_IDS:
            regions.append((track, match.end(3), end))
            if flags < 0x80:
                video_tracks.add(track)
    audio_regions = [region for region in regions if region[0] not in video_tracks]
    yield from audio_regions or _find_any_region(window, offset)


def _find_mp4_regions(chunk_offsets: Sequence[int], window: bytes, offset: int) -> Iterator[Region]:
    first, last = (bisect_left(chunk_offsets, limit) for limit in (offset, offset + len(window)))
    for chunk_offset in chunk_offsets[first:last]:
        yield 0, chunk_offset - offset, chunk_offset - offset + MP4_REGION_BYTES


def _read_mp4_audio_chunk_offsets(descriptor: int) -> Sequence[int]:
    """Return the chunk offsets of the first sound track. A fragmented file has none."""
    find_boxes = partial(_find_mp4_boxes, descriptor)
    for media in find_boxes((0, os.fstat(descriptor).st_size), b"moov", b"trak", b"mdia"):
        if any(os.pread(descriptor, 4, start + 8) == b"soun" for start, _ in find_boxes(media, b"hdlr")):
            for box_type, item in ((b"stco", struct.Struct(">I")), (b"co64", struct.Struct(">Q"))):
                for start, end in find_boxes(media, b"minf", b"stbl", box_type):
                    byte_count = min(max(end - start - 8, 0), MAX_MP4_CHUNK_COUNT * item.size)
                    table = os.pread(descriptor, byte_count, start + 8)
                    values = item.iter_unpack(table[: len(table) - len(table) % item.size])
                    return array("Q", (value for (value,) in values))
    return ()


def _find_mp4_boxes(descriptor: int, parent: tuple[int, int], *types: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end offset of the body of each box at the path `types` below `parent`."""
    boxes = iterate_mp4_boxes(partial(os.pread, descriptor), *parent)
    for box_type, start, end in islice(boxes, MAX_MP4_BOX_COUNT):
        if box_type == types[0]:
            yield from _find_mp4_boxes(descriptor, (start, end), *types[1:]) if types[1:] else [(start, end)]
