"""Parse an event of DVB's event information table (EIT), per ETSI EN 300 468."""

from contextlib import suppress

from highlightd.broadcast_text import decode_dvb_text_pair
from highlightd.errors import HighlightdError
from highlightd.mpegts_sections import iterate_descriptors, iterate_entries, read_uint
from highlightd.service.metadata.recording_metadata import MAX_GENRE_COUNT, RecordingMetadata, sanitize_text

EIT_PID = 0x12
EIT_PRESENT_FOLLOWING_TABLE_ID = 0x4E

_SHORT_EVENT_TAG, _CONTENT_TAG, _ISDB_AUDIO_COMPONENT_TAG = 0x4D, 0x54, 0xC4
_EVENT_HEADER_BYTES = 12
_UNIX_EPOCH_MJD = 40_587


class IsdbEventError(HighlightdError):
    """The event follows ISDB, which shares DVB's table syntax but not its character tables or genres."""


def parse_event(data: bytes) -> RecordingMetadata | None:
    """Return the first event of an EIT's event loop, or None if there is none. Raises IsdbEventError."""
    for header, descriptor_loop in iterate_entries(data, header_bytes=_EVENT_HEADER_BYTES):
        descriptors = list(iterate_descriptors(descriptor_loop))
        if any(tag == _ISDB_AUDIO_COMPONENT_TAG for tag, _ in descriptors):
            raise IsdbEventError("it is an ISDB event; expected DVB")
        # There is one short event descriptor for each language.
        texts = (decode_dvb_text_pair(body[3:]) for tag, body in descriptors if tag == _SHORT_EVENT_TAG)
        title, subtitle = next((pair for pair in texts if pair[0]), ("", ""))
        # A content descriptor has two bytes per genre: the content code and a user byte.
        codes = b"".join(body[::2] for tag, body in descriptors if tag == _CONTENT_TAG)
        return RecordingMetadata(
            title=sanitize_text(title),
            subtitle=sanitize_text(subtitle),
            start_time=_parse_utc_time(header[2:7]),
            content_codes=tuple(codes[:MAX_GENRE_COUNT]),
        )
    return None


def _parse_utc_time(field: bytes) -> float | None:
    """Convert a modified Julian date and six BCD digits to Unix time. An undefined time gives None."""
    with suppress(ValueError):
        hours, minutes, seconds = (int(f"{byte:x}") for byte in field[2:])
        # The 16-bit date wraps in April 2038.
        days = (read_uint(field, 0, 16) - _UNIX_EPOCH_MJD) % 65_536
        if any(field[:2]) and hours < 24 and minutes < 60 and seconds <= 60:
            return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    return None
