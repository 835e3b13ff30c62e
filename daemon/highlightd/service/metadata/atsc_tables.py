"""Parse the ATSC tables that name channels and events (A/65, Program and System Information Protocol)."""

from typing import NamedTuple

from highlightd.broadcast_text import decode_atsc_text
from highlightd.mpegts_sections import iterate_entries, read_uint
from highlightd.service.metadata.recording_metadata import sanitize_text

BASE_PID = 0x1FFB
MGT_TABLE_ID, EIT_TABLE_ID, STT_TABLE_ID = 0xC7, 0xCB, 0xCD
VCT_TABLE_IDS = (0xC8, 0xC9)
"""The terrestrial and the cable virtual channel table."""
GPS_EPOCH_UNIX_S = 315_964_800
DEFAULT_LEAP_SECONDS = 18

_CURRENT_EIT_TABLE_TYPE = 0x0100


class VirtualChannel(NamedTuple):
    name: str
    source_id: int
    """Identifies the channel's events."""


class AtscEvent(NamedTuple):
    start_gps_s: int
    duration_s: int
    title: str


class SystemTime(NamedTuple):
    gps_s: int
    leap_seconds: int


def parse_current_eit_pid(section: bytes) -> int | None:
    """Return the PID of EIT-0, which covers the current three hours, from a master guide table."""
    for header, _ in list(iterate_entries(section[11:-4], header_bytes=11))[: read_uint(section, 9, 16)]:
        if read_uint(header, 0, 16) == _CURRENT_EIT_TABLE_TYPE:
            return read_uint(header, 2, 13)
    return None


def parse_virtual_channels(section: bytes) -> dict[int, VirtualChannel]:
    """Return the channels of this transport stream by program number. The table may list others too."""
    entries = list(iterate_entries(section[10:-4], header_bytes=32, length_bits=10))[: section[9]]
    return {
        read_uint(header, 24, 16): VirtualChannel(
            sanitize_text(header[:14].decode("utf-16-be", errors="replace").rstrip("\0")),
            read_uint(header, 28, 16),
        )
        for header, _ in sorted(entries, key=lambda entry: entry[0][22:24] == section[3:5])
    }


def parse_events(section: bytes) -> list[AtscEvent]:
    """Return the events of an EIT section, whose table id extension is their source id."""
    events = []
    data = section[10:-4]
    for _ in range(section[9]):
        if len(data) < 12:
            break
        title_end = 10 + data[9]
        title = sanitize_text(decode_atsc_text(data[10:title_end]))
        events.append(AtscEvent(read_uint(data, 2, 32), read_uint(data, 6, 20), title))
        data = data[title_end + 2 + read_uint(data, title_end, 12) :]
    return events


def parse_system_time(section: bytes) -> SystemTime:
    return SystemTime(read_uint(section, 9, 32), read_uint(section, 13, 8))
