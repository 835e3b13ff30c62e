"""Demux one audio track with libavformat, for every format that `TransportDemuxer` does not read."""

import math
from collections import defaultdict, deque
from typing import Any, NamedTuple, cast

import av
import msgspec

from highlightd.errors import HighlightdError
from highlightd.sources.demux.base import MAX_REPLAY_FRAMES, TICK_INTERVAL_S, DemuxerSink, Track
from highlightd.sources.demux.decoder import AudioDecoder
from highlightd.sources.demux.packet_source import PacketLocation, PacketSource
from highlightd.sources.faults import FaultLog
from highlightd.sources.written_bytes import WrittenBytesReader

# A fragment stores its tracks one after another. Encoders start one at least every 10 s by default.
_MAX_FRAGMENT_S = 12.0
_MIN_UNACCOMPANIED_VIDEO_S = 5.0
_MIN_LATER_BYTES_RATIO = 0.05


class ContainerDemuxerState(msgspec.Struct):
    """The state from which a `ContainerDemuxer` resumes."""

    step_count: int
    segment_offset: int
    last_packet: PacketLocation
    track_times_s: dict[int, float]


class _StoredPacket(NamedTuple):
    time_s: float
    packet: av.Packet


class ContainerDemuxer:
    """A `Demuxer` that decodes the packets of a `PacketSource`. `step_count` counts the selected packets.

    A history mark is a timestamp, and the other tracks' packets since then are stored, undecoded, for replays.
    """

    wrap_period_s = math.inf  # libavformat unwraps timestamps itself
    can_add_tracks = False

    def __init__(
        self, reader: WrittenBytesReader, fault_log: FaultLog, saved_state: dict[str, Any] | None = None
    ) -> None:
        state = saved_state and msgspec.convert(saved_state, ContainerDemuxerState, str_keys=True)
        resume_after = state.last_packet if state else None
        self.step_count = state.step_count if state else 0
        self.byte_offset = resume_after.byte_offset if resume_after else 0
        self.has_ended = False
        self.tracks: list[Track] = []
        self._reader = reader
        self._fault_log = fault_log
        self._packet_count = resume_after.packet_count if resume_after else 0
        self._selected_id = resume_after.stream_index if resume_after else None
        self._track_times_s = state.track_times_s if state else {}
        """By the id of an unselected track: the time of its last packet."""
        self._history: defaultdict[int, deque[_StoredPacket]] = defaultdict(
            lambda: deque(maxlen=MAX_REPLAY_FRAMES)
        )
        self._history_start_s = math.inf
        self._packets: deque[av.Packet] = deque()
        self._last_packet: av.Packet | None = None
        self._decoders: dict[int, AudioDecoder] = {}
        """By track id. Empty until the current segment has been opened."""
        self._source = PacketSource(reader, fault_log, state.segment_offset if state else 0, resume_after)

    @property
    def max_interleave_s(self) -> float:
        return 0.0 if self._source.segment_limiter is None else _MAX_FRAGMENT_S

    def run_step(self, sink: DemuxerSink) -> bool:
        if not self._packets:
            return self._read_batch(sink)
        packets, selected_id = self._packets, self._selected_id
        decoder = None if selected_id is None else self._decoders[selected_id]
        continues_batch = True
        while packets and continues_batch:
            packet = self._last_packet = packets.popleft()
            self._packet_count += 1
            if decoder is not None and packet.stream_index == selected_id:
                self.step_count += 1
                self.byte_offset = self._locate_packet(packet)
                continues_batch = decoder.decode_packet(packet, sink, self.byte_offset)
            elif packet.size and self._store_packet(packet):
                self._flush_batch(sink)
                sink.on_track_tick(packet.stream_index)
                return True
        self._flush_batch(sink)
        return True

    def select_track(self, track: Track | None) -> None:
        self._selected_id = track.id if track else None
        if track is not None:
            self._decoders[track.id].fault_log = self._fault_log
            self._history.pop(track.id, None)

    def get_history_mark(self) -> float:
        return -math.inf if self._last_packet is None else _get_time_s(self._last_packet, -math.inf)

    def set_history_start(self, mark: float) -> None:
        self._history_start_s = mark
        for packets in self._history.values():
            while packets and packets[0].time_s < mark:
                packets.popleft()

    def replay_track(self, track: Track, sink: DemuxerSink) -> None:
        decoder = self._decoders[track.id]
        decoder.reset_state()
        decoder.fault_log = FaultLog()
        for _, packet in self._history[track.id]:
            decoder.decode_packet(packet, sink, self._locate_packet(packet))

    def save_state(self) -> dict[str, Any] | None:
        packet = self._last_packet
        if packet is None or packet.stream_index != self._selected_id:
            return None
        location = PacketLocation(
            self._packet_count, packet.stream_index, packet.pts, packet.size, self._locate_packet(packet)
        )
        state = ContainerDemuxerState(
            self.step_count, self._source.segment_offset, location, self._track_times_s
        )
        return cast(dict[str, Any], msgspec.to_builtins(state, str_keys=True))

    def has_video_after_audio(self, end_s: float) -> bool:
        """Return True if the file, which has been read to its end, goes on well beyond the container time `end_s`."""
        container = self._source.container
        if container is None or not container.streams.video or container.duration is None:
            return False
        # A truncated file also states a longer duration, but it ends with its audio.
        has_later_bytes = (
            self._source.view.tell() - self.byte_offset > self.byte_offset * _MIN_LATER_BYTES_RATIO
        )
        return has_later_bytes and container.duration / av.time_base > end_s + _MIN_UNACCOMPANIED_VIDEO_S

    def describe_missing_audio(self) -> str:
        return "its audio track is empty or cannot be decoded"

    def close(self) -> None:
        self._decoders.clear()
        self._history.clear()
        self._source.close()

    def _locate_packet(self, packet: av.Packet) -> int:
        """Return the packet's offset in the recording, or the current one if the container gives none."""
        return self.byte_offset if packet.pos is None else self._source.view.to_file_offset(packet.pos)

    def _flush_batch(self, sink: DemuxerSink) -> None:
        if self._selected_id is not None:
            self._decoders[self._selected_id].batch.flush(sink)

    def _read_batch(self, sink: DemuxerSink) -> bool:
        source = self._source
        try:
            packets = source.coroutine.read_batch()
        except HighlightdError:
            if not source.segment_offset or source.tracks:
                raise
            self._fault_log.record_fault("the rest of the file is unreadable")
            self.has_ended = True
            return False
        is_done = packets is None and source.coroutine.is_done
        if (packets or is_done) and not self._decoders:
            self._start_segment(sink)
        self._packets.extend(packets or ())
        if is_done and source.segment_limiter and source.segment_limiter.end_offset is not None:
            self.close()
            self._packet_count, self._last_packet = 0, None
            self._source = PacketSource(self._reader, self._fault_log, source.segment_limiter.end_offset)
            return True
        self.has_ended = is_done
        return packets is not None

    def _start_segment(self, sink: DemuxerSink) -> None:
        container = self._source.container
        assert container is not None
        self.tracks = self._source.tracks
        for track in self.tracks:
            context = cast(av.AudioCodecContext, container.streams[track.id].codec_context)
            self._decoders[track.id] = AudioDecoder(context, self._fault_log)
        if not self.step_count and container.start_time is not None:
            sink.on_video_timestamp(container.start_time / av.time_base, 0)
        sink.on_tracks_changed()

    def _store_packet(self, packet: av.Packet) -> bool:
        """Add an unselected track's packet to the history. Return True if it is a tick of that track."""
        track_id = packet.stream_index
        previous_s = self._track_times_s.get(track_id, 0.0)
        time_s = self._track_times_s[track_id] = _get_time_s(packet, previous_s)
        if time_s < previous_s - TICK_INTERVAL_S:
            self._history.pop(track_id, None)
        if self._history_start_s < math.inf:
            self._history[track_id].append(_StoredPacket(time_s, packet))
        return time_s // TICK_INTERVAL_S != previous_s // TICK_INTERVAL_S


def _get_time_s(packet: av.Packet, default_s: float) -> float:
    if (pts := packet.pts) is None or not (time_base := packet.time_base):
        return default_s
    return pts * time_base.numerator / time_base.denominator
