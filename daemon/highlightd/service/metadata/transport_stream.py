"""Read a transport stream's programme guide at a few offsets, and select the event that it is a recording of."""

import os
import time
import zlib
from collections import Counter, deque
from collections.abc import Sequence

from msgspec import structs

from highlightd.service.metadata.guide_tables import PACKET_BYTES, GuideTables, ServiceGuide
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import is_non_sport
from highlightd.text import contains_name, fold_text

CHUNK_BYTES = 128 * 1024
PROBE_BYTES = 6 << 20
"""A stream without any guide packet in this many bytes has no guide."""
MAX_SAMPLE_BYTES = 12 << 20
"""The tables repeat at least every 2 s, which is this many bytes of a whole multiplex at 50 Mbit/s."""
SAMPLE_FRACTIONS = (0.25, 0.5, 0.75)
MAX_START_PADDING_S = 30 * 60

# A live recording's metadata is read repeatedly, and probing is the largest cost of that.
_streams_without_guide: deque[tuple[int, int, int]] = deque(maxlen=64)


def read_transport_metadata(
    descriptor: int, name: str, *, programme: int | None, live: bool
) -> RecordingMetadata:
    """Return the channel and the recorded event, or empty metadata if the file has no tables.

    `name` is the DVR's name for the recording, such as its file name. `programme` is a service id; None
    selects the first service that is recorded.
    """
    if live and _identify_stream(descriptor) in _streams_without_guide:
        return RecordingMetadata()
    tables, service_ids = _read_tables(descriptor, 0, programme)
    # A preallocated file has its size before its content, so the probed range must have been written.
    if live and not tables.has_guide_packets and any(os.pread(descriptor, PACKET_BYTES, PROBE_BYTES)):
        _streams_without_guide.append(_identify_stream(descriptor))
    if not service_ids:
        return RecordingMetadata()
    service_id, *other_service_ids = service_ids
    guides = [tables.get_guide(service_id)]
    event = _find_named_event(guides, name)
    if (guides[0].present or guides[0].following) and (not event or is_non_sport(event)):
        size = os.fstat(descriptor).st_size
        for fraction in SAMPLE_FRACTIONS:
            guides.append(_read_tables(descriptor, int(size * fraction), service_id)[0].get_guide(service_id))
        event = _find_named_event(guides, name) or _select_main_event(guides, live=live)
    event = event or RecordingMetadata()
    other_events = (tables.get_guide(other_id).present for other_id in other_service_ids)
    if is_non_sport(event) and not all(other and is_non_sport(other) for other in other_events):
        event = structs.replace(event, content_codes=())  # Another recorded service may be the subject.
    channel = next((guide.channel for guide in guides if guide.channel), "")
    return structs.replace(event, channel=channel, is_inferred_event=bool(event.title or event.content_codes))


def _identify_stream(descriptor: int) -> tuple[int, int, int]:
    """Return the device, the inode, and a checksum that distinguishes a later file with that inode."""
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino, zlib.crc32(os.pread(descriptor, CHUNK_BYTES, 0))


def _read_tables(descriptor: int, offset: int, programme: int | None) -> tuple[GuideTables, list[int]]:
    """Read from `offset` until the guide is complete. Return it with the ids of the candidate services."""
    tables = GuideTables()
    service_ids = [programme] if programme else []
    for read_bytes in range(0, MAX_SAMPLE_BYTES, CHUNK_BYTES):
        can_continue = tables.add_chunk(os.pread(descriptor, CHUNK_BYTES, offset + read_bytes))
        if not programme:
            service_ids = tables.list_recorded_services()
        is_complete = bool(service_ids) and all(map(tables.has_complete_guide, service_ids))
        lacks_guide = read_bytes + CHUNK_BYTES >= PROBE_BYTES and not tables.has_guide_packets
        if is_complete or lacks_guide or not can_continue:
            break
    if not service_ids and len(described_ids := tables.list_described_services()) == 1:
        service_ids = described_ids
    return tables, service_ids


def _find_named_event(guides: Sequence[ServiceGuide], name: str) -> RecordingMetadata | None:
    """Return the event whose title is in `name`. The longest title wins, then possible sport."""
    named_events = [
        event
        for guide in guides
        for event in (guide.present, guide.following)
        # A name may contain the channel's, as in "Sky News - Final", without naming the event "News".
        if event and contains_name(name, event.title) and not contains_name(guide.channel, event.title)
    ]
    return max(
        named_events, key=lambda event: (len(fold_text(event.title)), not is_non_sport(event)), default=None
    )


def _select_main_event(guides: Sequence[ServiceGuide], *, live: bool) -> RecordingMetadata:
    """Return the event that fills most of the recording after its start, preferring one that may be sport."""
    first_guide, *later_guides = guides
    sample_counts = Counter(guide.present for guide in reversed(later_guides) if guide.present)
    candidates = [event for event, _ in sample_counts.most_common()] or [
        first_guide.present or RecordingMetadata()
    ]
    if live and (following := first_guide.following):
        # The recording may still be within its start padding.
        wait_s = (following.start_time or 0.0) - time.time()
        if wait_s <= MAX_START_PADDING_S:
            candidates.append(following)
    return next((event for event in candidates if not is_non_sport(event)), candidates[0])
