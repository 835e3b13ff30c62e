"""List a transport stream's audio tracks from its program tables (PAT, PMT) and service names (SDT)."""

import msgspec

from highlightd.broadcast_text import parse_service_names
from highlightd.mpegts_sections import (
    PAT_PID,
    PAT_TABLE_ID,
    PMT_TABLE_ID,
    SDT_PID,
    SDT_TABLE_ID,
    assemble_sections,
    iterate_descriptors,
    iterate_pmt_streams,
    parse_pat,
    read_uint,
)
from highlightd.sources.demux.base import NARRATION_LANGUAGES, Track

# PMT stream types.
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33, 0x42, 0xEA}
_AUDIO_TYPES = {0x03, 0x04, 0x0F, 0x11, 0x81, 0x84, 0x87, 0xA1}
_DTS_TYPES = {0x82, 0x85, 0x86, 0x8A}  # ATSC uses 0x82 for subtitles and 0x86 for splice cues
_BLU_RAY_AUDIO_TYPES = {0x80, 0x83}
_PRIVATE_TYPE = 0x06
# Descriptor tags, from ISO/IEC 13818-1, ETSI EN 300 468 and ATSC A/52.
_REGISTRATION, _LANGUAGE, _AC3, _EAC3, _DTS, _AAC, _EXTENSION, _ATSC_AC3 = 5, 10, 106, 122, 123, 124, 127, 129
_TEXT_TAGS = {0x45, 0x46, 0x56, 0x59}
# Tags of extension descriptors.
_SUPPLEMENTARY_AUDIO, _AC4 = 0x06, 0x15
# PES stream ids.
_AUDIO_STREAM_IDS = {0xBD, *range(0xC0, 0xE0), 0xFD}
_VIDEO_STREAM_IDS = range(0xE0, 0xF0)
_MAX_UNLISTED_TRACKS = 32
_MAX_PROGRAMS = 253  # the capacity of a PAT section

type Descriptors = dict[int, bytes]


class ProgramMap(msgspec.Struct):
    """The streams that one PMT declares."""

    video_pid: int | None = None
    tracks: list[Track] = msgspec.field(default_factory=list)
    """The streams that are, or may be, audio in a codec that the kernel frames."""
    pids: list[int] = msgspec.field(default_factory=list)
    """Of every stream."""
    has_other_audio: bool = False
    """Whether there is a track that only libavformat can demux, such as LPCM or Opus."""
    unsupported_codec: str = ""
    """The description of a stream that may be audio but has no decoder."""


class ProgramTables(msgspec.Struct):
    """The current programs, and the streams that occur although no program lists them."""

    pmt_pids: dict[int, int] = msgspec.field(default_factory=dict)
    """By program number, in the PAT's order."""
    programs: dict[int, ProgramMap] = msgspec.field(default_factory=dict)
    names: dict[int, str] = msgspec.field(default_factory=dict)
    unlisted_audio_pids: list[int] = msgspec.field(default_factory=list)
    unlisted_video_pid: int | None = None
    partial_sections: dict[int, bytes] = msgspec.field(default_factory=dict)
    """By PID."""

    def add_payload(self, pid: int, payload: bytes, *, starts_section: bool) -> bool:
        """Process the payload of one table packet. Return True if that changes a table."""
        previous_tables = self.pmt_pids, self.programs, self.names
        for section in assemble_sections(self.partial_sections, pid, payload, starts_section=starts_section):
            if (pid, section[0]) == (PAT_PID, PAT_TABLE_ID):
                self.pmt_pids = parse_pat(section)
            elif (pid, section[0]) == (SDT_PID, SDT_TABLE_ID):
                names = self.names | parse_service_names(section)
                self.names = dict(list(names.items())[-_MAX_PROGRAMS:])
            elif section[0] == PMT_TABLE_ID:
                # A program that has left the PAT is kept until here, so that its last audio is still read.
                programs = {
                    number: self.programs[number] for number in self.pmt_pids if number in self.programs
                }
                self.programs = programs | {read_uint(section, 3, 16): _parse_pmt(section)}
        return (self.pmt_pids, self.programs, self.names) != previous_tables

    def add_unlisted_stream(self, pid: int, stream_id: int) -> bool:
        """Register a PID that no PMT lists, as after a stale PMT. Return True if it is new and of use."""
        if stream_id in _VIDEO_STREAM_IDS and self.unlisted_video_pid is None:
            self.unlisted_video_pid = pid
            return True
        pids = self.unlisted_audio_pids
        is_new = stream_id in _AUDIO_STREAM_IDS and pid not in pids and len(pids) < _MAX_UNLISTED_TRACKS
        if is_new:
            pids.append(pid)
        return is_new

    def list_declared_pids(self) -> list[int]:
        return [pid for program in self.programs.values() for pid in program.pids]

    def list_tracks(self) -> list[Track]:
        """Return the tracks of each program in the PAT's order, and then those that no program lists."""
        tracks = [
            msgspec.structs.replace(
                track,
                programme=number,
                programme_name=self.names.get(number, ""),
                has_video=program.video_pid is not None,
            )
            for number in self.pmt_pids | self.programs
            if (program := self.programs.get(number))
            for track in program.tracks
        ]
        declared_pids = self.list_declared_pids()
        unlisted_pids = [pid for pid in self.unlisted_audio_pids if pid not in declared_pids]
        return tracks + [
            Track(id=pid, number=number, is_declared=False) for number, pid in enumerate(unlisted_pids, 1)
        ]

    def get_video_pid(self, track: Track | None) -> int | None:
        """Return the PID of the video that accompanies `track`, or of the first video if that is None."""
        if track is None:
            return next((program.video_pid for program in self.programs.values() if program.video_pid), None)
        program = None if track.programme is None else self.programs.get(track.programme)
        return program.video_pid if program else self.unlisted_video_pid


def _parse_pmt(section: bytes) -> ProgramMap:
    program = ProgramMap()
    program_descriptors = _parse_descriptors(section[12 : 12 + read_uint(section, 10, 12)])
    is_blu_ray = program_descriptors.get(_REGISTRATION, b"").startswith(b"HDMV")
    audio_count, undeclared_streams = 0, []
    for stream_type, pid, descriptor_loop in iterate_pmt_streams(section):
        program.pids.append(pid)
        descriptors = _parse_descriptors(descriptor_loop)
        format_id = descriptors.get(_REGISTRATION, b"")[:4]
        is_private = stream_type == _PRIVATE_TYPE
        if stream_type in _VIDEO_TYPES:
            program.video_pid = program.video_pid or pid
        elif (
            stream_type in _AUDIO_TYPES
            or (is_private and descriptors.keys() & {_AC3, _EAC3, _AAC, _DTS})
            or (is_blu_ray and stream_type in _DTS_TYPES)
            or format_id.startswith(b"DTS")
        ):
            audio_count += 1
            program.tracks.append(_create_track(pid, audio_count, descriptors, is_declared=True))
        elif format_id == b"AC-4" or _EXTENSION << 8 | _AC4 in descriptors:
            audio_count += 1
            program.unsupported_codec = "AC-4"
        elif (is_blu_ray and stream_type in _BLU_RAY_AUDIO_TYPES) or format_id in (b"Opus", b"BSSD"):
            audio_count += 1
            program.has_other_audio = True
        elif (is_private and not descriptors.keys() & _TEXT_TAGS) or stream_type in _DTS_TYPES:
            # Some muxers declare audio as a private stream without a codec descriptor.
            undeclared_streams.append((pid, descriptors))
        elif not is_private:
            program.unsupported_codec = program.unsupported_codec or f"stream type 0x{stream_type:02X}"
    for number, (pid, descriptors) in enumerate(undeclared_streams, audio_count + 1):
        program.tracks.append(_create_track(pid, number, descriptors, is_declared=False))
    program.tracks = [track for track in program.tracks if track.id != PAT_PID]
    return program


def _create_track(pid: int, number: int, descriptors: Descriptors, *, is_declared: bool) -> Track:
    return Track(
        id=pid,
        number=number,
        language=descriptors.get(_LANGUAGE, b"")[:3].decode("latin-1"),
        is_auxiliary=_is_auxiliary_track(descriptors),
        is_declared=is_declared,
    )


def _parse_descriptors(data: bytes) -> Descriptors:
    """Return descriptor bodies by tag. An extension descriptor's key is `_EXTENSION << 8 | extension tag`."""
    return dict(
        (tag << 8 | body[0], body[1:]) if tag == _EXTENSION and body else (tag, body)
        for tag, body in iterate_descriptors(data)
    )


def _is_auxiliary_track(descriptors: Descriptors) -> bool:
    """Return True for audio description, or any other track that is not the program's main audio."""

    def get_padded_body(tag: int) -> bytes:
        return descriptors.get(tag, b"").ljust(4, b"\0")

    language = get_padded_body(_LANGUAGE)
    dvb_ac3 = get_padded_body(_AC3 if _AC3 in descriptors else _EAC3)
    return bool(
        language[:3].decode("latin-1").lower() in NARRATION_LANGUAGES
        or language[3] in (1, 2, 3)
        or get_padded_body(_EXTENSION << 8 | _SUPPLEMENTARY_AUDIO)[0] & 0x7C
        or (dvb_ac3[0] & 0x80 and dvb_ac3[1] & 0x38)
        or get_padded_body(_ATSC_AC3)[2] >> 5
    )
