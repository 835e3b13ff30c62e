"""Collect the services and their current events from a stretch of a transport stream."""

import re
from collections import defaultdict
from typing import NamedTuple

from highlightd import mpegts_sections
from highlightd.broadcast_text import parse_service_names
from highlightd.mpegts_sections import PAT_PID, PAT_TABLE_ID, PMT_TABLE_ID, SDT_PID, SDT_TABLE_ID, read_uint
from highlightd.service.metadata import atsc_tables, dvb_tables
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text

PACKET_BYTES = 188
MAX_TABLE_PACKETS = 8192
"""Bounds the time and memory spent on a stream that consists of tables."""

# The next packet follows directly, or after an M2TS timestamp or 16 bytes of error correction.
_PACKET_PATTERN = re.compile(rb"G(..)(.{185})(?=G|.{4}G|.{16}G|.{0,16}\Z)", re.DOTALL)
_GUIDE_HEADER_PATTERN = re.compile(rb"G(?:[\x00\x20\x40\x60]\x12|[\x1f\x3f\x5f\x7f]\xfb)")
_SDT_HEADER_PATTERN = re.compile(rb"G[\x00\x20\x40\x60]\x11")
_UNIT_START_BIT, _TRANSPORT_ERROR_BIT = 0x4000, 0x8000
_SCRAMBLING_BITS, _ADAPTATION_BIT, _PAYLOAD_BIT = 0xC0, 0x20, 0x10
_PID_MASK = 0x1FFF
_GUIDE_PIDS = (dvb_tables.EIT_PID, atsc_tables.BASE_PID)


class ServiceGuide(NamedTuple):
    """What the tables say about one service at one point of the stream."""

    channel: str
    present: RecordingMetadata | None
    following: RecordingMetadata | None


class GuideTables:
    """Accepts consecutive chunks of a stream, which need not start or end at a packet boundary."""

    def __init__(self) -> None:
        self._remainder = b""
        self._partial_sections: dict[int, bytes] = {}
        self._table_pids = {PAT_PID, SDT_PID, *_GUIDE_PIDS}
        self._table_packet_count = 0
        self._clear_pids: set[int] = set()
        self._pmt_pids: dict[int, int] = {}
        self._stream_pids: dict[int, set[int]] = {}
        self._service_names: dict[int, str] = {}
        self._dvb_event_loops: dict[int, dict[int, bytes]] = defaultdict(dict)
        self._virtual_channels: dict[int, atsc_tables.VirtualChannel] = {}
        self._atsc_eit_pid: int | None = None
        self._atsc_sections: dict[int, dict[int, bytes]] = defaultdict(dict)
        self._atsc_time: atsc_tables.SystemTime | None = None

    @property
    def has_guide_packets(self) -> bool:
        return not self._clear_pids.isdisjoint(_GUIDE_PIDS)

    def add_chunk(self, chunk: bytes) -> bool:
        """Parse `chunk`. Return False if further chunks are futile, as in a file of another format."""
        data = self._remainder + chunk
        if self._is_irrelevant(data):
            self._remainder = data[1 - PACKET_BYTES :]
            return bool(chunk)
        end = 0
        for packet in _PACKET_PATTERN.finditer(data):
            end = packet.end()
            flags_and_pid, body = int.from_bytes(packet[1]), packet[2]
            if flags_and_pid & _TRANSPORT_ERROR_BIT or body[0] & _SCRAMBLING_BITS:
                continue
            self._clear_pids.add(pid := flags_and_pid & _PID_MASK)
            if pid in self._table_pids and body[0] & _PAYLOAD_BIT:
                payload = body[2 + body[1] :] if body[0] & _ADAPTATION_BIT else body[1:]
                self._add_payload(pid, payload, starts_section=bool(flags_and_pid & _UNIT_START_BIT))
        self._remainder = data[max(end, len(data) - PACKET_BYTES + 1) :]
        return bool(end) and self._table_packet_count < MAX_TABLE_PACKETS

    def list_recorded_services(self) -> list[int]:
        """Return the ids of the services that have unscrambled packets, in the order of the PAT.

        A recording of one service often retains the PAT, SDT and EIT of its whole multiplex.
        """
        return [
            service_id
            for service_id in self._pmt_pids
            if self._stream_pids.get(service_id, set()) & self._clear_pids
        ]

    def list_described_services(self) -> list[int]:
        """Return the ids of the services that have a name or events, whether or not they are recorded."""
        return list({*self._service_names, *self._dvb_event_loops, *self._virtual_channels})

    def has_complete_guide(self, service_id: int) -> bool:
        """Return True if the channel's name and both the present and the following event have been read."""
        if channel := self._virtual_channels.get(service_id):
            sections = self._atsc_sections[channel.source_id].values()
            return bool(self._atsc_time) and any(len(sections) > section[7] for section in sections)
        return service_id in self._service_names and len(self._dvb_event_loops.get(service_id, ())) == 2

    def get_guide(self, service_id: int) -> ServiceGuide:
        if channel := self._virtual_channels.get(service_id):
            return ServiceGuide(channel.name, *self._find_atsc_events(channel.source_id))
        event_loops = self._dvb_event_loops.get(service_id, {})
        try:
            present, following = (dvb_tables.parse_event(event_loops.get(index, b"")) for index in (0, 1))
        except dvb_tables.IsdbEventError:
            return ServiceGuide("", None, None)
        return ServiceGuide(sanitize_text(self._service_names.get(service_id)), present, following)

    def _is_irrelevant(self, data: bytes) -> bool:
        """Search for a packet that is still awaited, which is several times faster than a loop over all."""
        if self.has_guide_packets or not self.list_recorded_services():
            return False
        has_awaited_sdt = not self._service_names and _SDT_HEADER_PATTERN.search(data)
        return not (has_awaited_sdt or _GUIDE_HEADER_PATTERN.search(data))

    def _add_payload(self, pid: int, payload: bytes, *, starts_section: bool) -> None:
        self._table_packet_count += 1
        for section in mpegts_sections.assemble_sections(
            self._partial_sections, pid, payload, starts_section=starts_section
        ):
            self._add_section(pid, section)

    def _add_section(self, pid: int, section: bytes) -> None:
        table_id, extension, section_number = section[0], read_uint(section, 3, 16), section[6]
        if (pid, table_id) == (PAT_PID, PAT_TABLE_ID):
            self._pmt_pids |= (pmt_pids := mpegts_sections.parse_pat(section))
            self._table_pids.update(pmt_pids.values())
        elif table_id == PMT_TABLE_ID:
            streams = mpegts_sections.iterate_pmt_streams(section)
            # Services may share a stream of private sections (types 5 and 11), so it does not identify one.
            self._stream_pids[extension] = {pid for kind, pid, _ in streams if kind not in (0x05, 0x0B)}
        elif (pid, table_id) == (SDT_PID, SDT_TABLE_ID):
            self._service_names |= parse_service_names(section)
        elif (pid, table_id) == (dvb_tables.EIT_PID, dvb_tables.EIT_PRESENT_FOLLOWING_TABLE_ID):
            # Tvheadend empties the sections of other services, and gives them the recorded service's id.
            if (event_loop := section[14:-4]) and section_number < 2:
                self._dvb_event_loops[extension][section_number] = event_loop
        elif (pid, table_id) == (self._atsc_eit_pid, atsc_tables.EIT_TABLE_ID):
            self._atsc_sections[extension][section_number] = section
        elif pid == atsc_tables.BASE_PID:
            self._add_atsc_base_section(section)

    def _add_atsc_base_section(self, section: bytes) -> None:
        if section[0] in atsc_tables.VCT_TABLE_IDS:
            self._virtual_channels |= atsc_tables.parse_virtual_channels(section)
        elif section[0] == atsc_tables.STT_TABLE_ID:
            self._atsc_time = atsc_tables.parse_system_time(section)
        elif section[0] == atsc_tables.MGT_TABLE_ID and (pid := atsc_tables.parse_current_eit_pid(section)):
            self._atsc_eit_pid = pid
            self._table_pids.add(pid)

    def _find_atsc_events(self, source_id: int) -> tuple[RecordingMetadata | None, RecordingMetadata | None]:
        """Return the first two events that have not ended at the stream's system time."""
        now_gps_s, leap_seconds = self._atsc_time or (0, atsc_tables.DEFAULT_LEAP_SECONDS)
        sections = self._atsc_sections[source_id].values()
        events = sorted(event for section in sections for event in atsc_tables.parse_events(section))
        epoch_s = float(atsc_tables.GPS_EPOCH_UNIX_S - leap_seconds)
        remaining_events = (
            RecordingMetadata(event.title, start_time=epoch_s + event.start_gps_s)
            for event in events
            if event.start_gps_s + event.duration_s > now_gps_s
        )
        return next(remaining_events, None), next(remaining_events, None)
