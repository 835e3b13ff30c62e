"""Demux one audio track from an MPEG transport stream, across changes of PID, codec and track."""

import math
from collections import Counter
from typing import Any, cast

import msgspec
import numpy as np

from highlightd.mpegts_sections import PAT_PID, SDT_PID
from highlightd.sources.demux.base import MAX_REPLAY_FRAMES, ByteReader, DemuxerSink, Track
from highlightd.sources.demux.program_tables import ProgramTables
from highlightd.sources.demux.transport_scanner import PTS_CLOCK_HZ, ScannerState, TransportScanner
from highlightd.sources.faults import FaultLog
from highlightd_kernels.mpegts import layout

_SYNC_PROBE_BYTES = 256 * 1024
_TABLE_PROBE_BYTES = 16 * 1024 * 1024
_MAX_HISTORY_BYTES = 64 * 1024 * 1024
# The kernel emits a tick for every 0.5 s of timestamps on the video PID and on unselected audio PIDs.
_TICKS_BEFORE_FLUSH = 2
_TICKS_TO_AWAIT_TABLES = 3
_STREAM_ID_INDEX = 3


class TransportDemuxerState(msgspec.Struct):
    """The state from which a `TransportDemuxer` resumes."""

    step_count: int
    tables: ProgramTables
    track: Track | None
    video_tick_count: int
    is_scrambled: bool
    scanner: ScannerState


class TransportDemuxer:
    """A `Demuxer` that handles the events of the `read_transport_event` kernel. `step_count` counts the events.

    A history mark is a byte offset, and a replay reads the bytes again.
    """

    wrap_period_s = 2**33 / PTS_CLOCK_HZ
    can_add_tracks = True
    max_interleave_s = 0.0

    def __init__(
        self, reader: ByteReader, fault_log: FaultLog, saved_state: dict[str, Any] | None = None
    ) -> None:
        self.step_count = 0
        self.has_ended = False
        self.tracks: list[Track] = []
        self._reader = reader
        self._fault_log = fault_log
        self._scanner = TransportScanner(reader, fault_log)
        self._tables = ProgramTables()
        self._track: Track | None = None
        self._video_pid: int | None = None
        self._video_tick_count = 0
        """Since the selected track last yielded a frame."""
        self._is_scrambled = self._is_flushing = self._has_unreported_tracks = False
        self._probe_tick_counts: Counter[int] = Counter()
        self._history_start = math.inf
        self._replay: tuple[int, int, TransportScanner] | None = None
        """The PID, the step count and the scanner of the last replay."""
        if saved_state is None:
            self._assign_pid_roles()
        else:
            self._restore_state(msgspec.convert(saved_state, TransportDemuxerState, str_keys=True))

    @property
    def byte_offset(self) -> int:
        return self._scanner.state[layout.CURSOR]

    @property
    def history_offset(self) -> int:
        """The lowest byte offset that may be read again."""
        return int(min(self.byte_offset, max(self._history_start, self.byte_offset - _MAX_HISTORY_BYTES)))

    def probe_stream(self) -> bool | None:
        """Scan for the PMTs, and return whether this demuxer supports the file; None if more data is needed."""
        scanner, tables = self._scanner, self._tables
        while not tables.programs or tables.pmt_pids.keys() - tables.programs.keys():
            event = scanner.read_event()
            has_synced = scanner.state[layout.STRIDE] or scanner.pid_cache[PAT_PID]
            if self.byte_offset > (_TABLE_PROBE_BYTES if has_synced else _SYNC_PROBE_BYTES):
                break
            if event == layout.TABLE_CHANGED:
                self._handle_table_packet()
            elif event == layout.TICK and tables.programs:
                # A recorder may keep the whole multiplex's PAT but only one PMT.
                self._probe_tick_counts[scanner.state[layout.EVENT_PID]] += 1
                if max(self._probe_tick_counts.values()) >= _TICKS_TO_AWAIT_TABLES:
                    break
            elif event == layout.NEEDS_DATA and not scanner.refill_buffer():
                if not self._reader.is_complete:
                    return None
                break
        self._scanner = TransportScanner(self._reader, self._fault_log)
        self._assign_pid_roles()
        has_other_audio = any(program.has_other_audio for program in tables.programs.values())
        return bool(tables.programs) and (
            any(track.is_declared for track in self.tracks) or not has_other_audio
        )

    def run_step(self, sink: DemuxerSink) -> bool:
        if self._has_unreported_tracks:
            self._has_unreported_tracks = False
            sink.on_tracks_changed()
        scanner = self._scanner
        event = scanner.read_event()
        while event == layout.FRAMES:
            self._video_tick_count = 0
            self.step_count += 1
            if not scanner.decode_frames(sink):
                return True
            if (event := scanner.read_event()) == layout.NEEDS_DATA:
                if not scanner.refill_buffer():
                    scanner.flush_batch(sink)
                    return self._handle_end_of_data()
                event = scanner.read_event()
        scanner.flush_batch(sink)
        if event == layout.NEEDS_DATA:
            return scanner.refill_buffer() or self._handle_end_of_data()
        if event == layout.TICK:
            self._handle_tick(sink)
        elif event == layout.TABLE_CHANGED:
            self._handle_table_packet()
        elif event == layout.SCRAMBLED:
            self._is_scrambled = True
            self._fault_log.record_fault("the audio is scrambled")
        else:
            self._fault_log.record_fault("unreadable bytes were skipped")
        self.step_count += 1
        return True

    def select_track(self, track: Track | None) -> None:
        pid, replay = track and track.id, self._replay
        if replay is not None and replay[:2] == (pid, self.step_count):
            self._scanner.adopt_track(replay[2])
            self._is_flushing = self.has_ended = False
        elif pid != (self._track and self._track.id):
            self._scanner.state[layout.WAS_SCRAMBLED] = 0
            self._scanner.terminate_payload()
        self._track, self._replay = track, None
        self._assign_pid_roles()

    def get_history_mark(self) -> float:
        return self.byte_offset

    def set_history_start(self, mark: float) -> None:
        self._history_start, self._replay = mark, None

    def replay_track(self, track: Track, sink: DemuxerSink) -> None:
        scanner = TransportScanner(self._reader, FaultLog(), self.history_offset)
        if (video_pid := self._tables.get_video_pid(track)) is not None:
            scanner.pid_roles[video_pid] = layout.TIMESTAMP_ONLY
        scanner.pid_roles[track.id] = layout.AUDIO
        frame_count = 0
        while (event := scanner.read_event()) != layout.NEEDS_DATA or scanner.refill_buffer(self.byte_offset):
            if event == layout.FRAMES and frame_count < MAX_REPLAY_FRAMES:
                frame_count += scanner.state[layout.EVENT_FRAMES]
                scanner.decode_frames(sink)
            elif event == layout.TICK:
                scanner.forward_video_tick(sink)
        self._replay = track.id, self.step_count, scanner

    def save_state(self) -> dict[str, Any]:
        state = TransportDemuxerState(
            step_count=self.step_count,
            tables=self._tables,
            track=self._track,
            video_tick_count=self._video_tick_count,
            is_scrambled=self._is_scrambled,
            scanner=self._scanner.save_state(),
        )
        return cast(dict[str, Any], msgspec.to_builtins(state, str_keys=True))

    def describe_missing_audio(self) -> str:
        if self._is_scrambled:
            return "its audio is scrambled"
        codecs = (program.unsupported_codec for program in self._tables.programs.values())
        if not any(track.is_declared for track in self.tracks) and (codec := next(filter(None, codecs), "")):
            return f"it has no audio track that can be decoded ({codec} is not supported)"
        return "its audio track is empty or cannot be decoded" if self.tracks else "it has no audio track"

    def close(self) -> None:
        self._replay = None
        self._scanner.close()

    def _restore_state(self, state: TransportDemuxerState) -> None:
        self.step_count, self._tables, self._track = state.step_count, state.tables, state.track
        self._video_tick_count, self._is_scrambled = state.video_tick_count, state.is_scrambled
        self._update_tracks()
        self._scanner.restore_state(state.scanner)

    def _handle_end_of_data(self) -> bool:
        """At the end of a complete file, return True once so that the kernel flushes an unterminated PES."""
        if self._reader.is_complete:
            self.has_ended, self._is_flushing = self._is_flushing, True
            self._scanner.terminate_payload()
        return self._is_flushing and not self.has_ended

    def _handle_tick(self, sink: DemuxerSink) -> None:
        scanner = self._scanner
        pid = scanner.state[layout.EVENT_PID]
        if pid == self._video_pid:
            self._video_tick_count += 1
            # Otherwise a truncated PES would stay buffered until the audio resumes.
            if self._video_tick_count == _TICKS_BEFORE_FLUSH:
                scanner.state[layout.FRAMING] = 1
            scanner.forward_video_tick(sink)
        elif any(track.id == pid for track in self.tracks):
            sink.on_track_tick(pid)
        elif self._tables.programs and self._tables.add_unlisted_stream(
            pid, scanner.get_packet_body()[0][_STREAM_ID_INDEX]
        ):
            self._update_tracks()

    def _handle_table_packet(self) -> None:
        scanner, old_pmt_pids = self._scanner, self._tables.pmt_pids
        payload, starts_section = scanner.get_packet_body()
        if self._tables.add_payload(scanner.state[layout.EVENT_PID], payload, starts_section=starts_section):
            if self._tables.pmt_pids != old_pmt_pids:
                # Have each PMT reported again, since its program may have left the PAT and returned.
                scanner.pid_cache[list(self._tables.pmt_pids.values())] = 0
            self._update_tracks()

    def _update_tracks(self) -> None:
        self.tracks, self._has_unreported_tracks = self._tables.list_tracks(), True
        self._assign_pid_roles()

    def _assign_pid_roles(self) -> None:
        scanner, tables = self._scanner, self._tables
        self._video_pid = tables.get_video_pid(self._track)
        roles = np.full_like(scanner.pid_roles, layout.TIMESTAMP_ONLY)
        roles[tables.list_declared_pids()] = layout.IGNORED
        roles[[PAT_PID, SDT_PID, *tables.pmt_pids.values()]] = layout.TABLE
        roles[[track.id for track in self.tracks]] = layout.TIMESTAMP_ONLY
        if self._video_pid:
            roles[self._video_pid] = layout.TIMESTAMP_ONLY
        if self._track is not None:
            roles[self._track.id] = layout.AUDIO
        scanner.pid_cache[roles != scanner.pid_roles] = 0
        scanner.pid_roles = roles
