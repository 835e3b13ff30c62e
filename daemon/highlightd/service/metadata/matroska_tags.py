"""Read the title, channel, date and genre from a Matroska file's segment information and tags (RFC 9559)."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from highlightd.container_elements import find_matroska_segment, iterate_ebml_elements
from highlightd.service.metadata.recording_metadata import MAX_GENRE_COUNT, RecordingMetadata, sanitize_text

MAX_ELEMENT_BYTES = 256 * 1024

_SEEK_HEAD, _INFO, _TAGS, _CLUSTER = 0x114D9B74, 0x1549A966, 0x1254C367, 0x1F43B675
_SEEK, _SEEK_ID, _SEEK_POSITION, _TITLE = 0x4DBB, 0x53AB, 0x53AC, 0x7BA9
_TAG, _TARGETS, _SIMPLE_TAG, _TAG_NAME, _TAG_STRING = 0x7373, 0x63C0, 0x67C8, 0x45A3, 0x4487
_TARGET_UIDS = (0x63C4, 0x63C5, 0x63C6)
"""A tag with one of these describes only a chapter, a track or an attachment."""


def read_matroska_metadata(descriptor: int) -> RecordingMetadata:
    """Return the metadata of the Matroska file at `descriptor`. A damaged element is ignored."""
    elements = _read_metadata_elements(descriptor)
    tags = list(_iterate_global_tags(elements.get(_TAGS, b"")))

    def list_values(*names: bytes) -> list[str]:
        return [value for name in names for tag_name, value in tags if tag_name == name and value]

    segment_title = sanitize_text(dict(_iterate_children(elements.get(_INFO, b""))).get(_TITLE))
    return RecordingMetadata(
        title=segment_title or next(iter(list_values(b"TITLE")), ""),
        subtitle=next(iter(list_values(b"SUBTITLE")), ""),
        channel=next(iter(list_values(b"TVCHANNEL", b"SERVICE_NAME")), ""),
        start_time=next(
            filter(None, map(_parse_time, list_values(b"DATE_BROADCASTED", b"DATE_RECORDED"))), None
        ),
        genres=tuple(list_values(b"CONTENT_TYPE", b"GENRE")[:MAX_GENRE_COUNT]),
    )


def _read_metadata_elements(descriptor: int) -> dict[int, bytes]:
    """Return the content of Info and Tags, from before the first cluster or from where a SeekHead points."""
    file_size = os.fstat(descriptor).st_size

    def read_bytes(count: int, offset: int) -> bytes:
        return os.pread(descriptor, count, offset) if offset < file_size else b""

    if (segment := find_matroska_segment(read_bytes)) is None:
        return {}
    segment_offset = segment.start
    contents: dict[int, bytes] = {}
    # The list grows with each SeekHead. The first may only point to a second one at the end of the file.
    offsets = [segment_offset]
    for offset in islice(offsets, 8):
        elements = iterate_ebml_elements(read_bytes, offset)
        for element_id, start, end in elements if offset == segment_offset else islice(elements, 1):
            if element_id == _CLUSTER:
                break
            if element_id in (_INFO, _TAGS) and element_id not in contents:
                contents[element_id] = read_bytes(min(end - start, MAX_ELEMENT_BYTES), start)
            elif element_id == _SEEK_HEAD:
                positions = _iterate_seek_positions(read_bytes(min(end - start, 1024), start))
                offsets += sorted({segment_offset + position for position in positions} - set(offsets))
    return contents


def _iterate_seek_positions(seek_head: bytes) -> Iterator[int]:
    for element_id, content in _iterate_children(seek_head):
        fields = dict(_iterate_children(content))
        if element_id == _SEEK and int.from_bytes(fields.get(_SEEK_ID, b"")) in (_INFO, _TAGS, _SEEK_HEAD):
            yield int.from_bytes(fields.get(_SEEK_POSITION, b""))


def _iterate_global_tags(tags: bytes) -> Iterator[tuple[bytes, str]]:
    """Yield the upper-case name and the value of each tag that describes the whole file."""
    for element_id, content in _iterate_children(tags):
        children = list(_iterate_children(content)) if element_id == _TAG else []
        targets = _iterate_children(dict(children).get(_TARGETS, b""))
        if any(target_id in _TARGET_UIDS and any(uid) for target_id, uid in targets):
            continue
        for child_id, child in children:
            if child_id == _SIMPLE_TAG:
                fields = dict(_iterate_children(child))
                yield fields.get(_TAG_NAME, b"").rstrip(b"\0").upper(), sanitize_text(fields.get(_TAG_STRING))


def _iterate_children(data: bytes) -> Iterator[tuple[int, bytes]]:
    for element_id, start, end in iterate_ebml_elements(
        lambda count, offset: data[offset : offset + count], 0
    ):
        yield element_id, data[start:end]


def _parse_time(text: str) -> float | None:
    """Parse a date with a time of day. Without an offset it is local, as Tvheadend writes it."""
    with suppress(ValueError, OverflowError, OSError):
        if ":" in text and (unix_time := datetime.fromisoformat(text).timestamp()) > 0:
            return unix_time
    return None
