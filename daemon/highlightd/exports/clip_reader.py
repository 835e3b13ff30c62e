"""Demultiplex the packets of one clip, starting at the preceding key frame, without decoding them."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from highlightd.anchors import Anchor, byte_at, to_container_s
from highlightd.exports.reel_streams import find_programme_starts_s, list_stream_sets
from highlightd.recording_paths import list_parts
from highlightd.sources.file_reader import RecordingFileReader
from highlightd.sources.tracks.excerpt import has_sound
from highlightd.sources.tracks.track import TrackChoice

KEY_FRAME_SEARCH_S = 12.0
MAX_INTERLEAVE_S = 3.0
"""The maximum timestamp difference between audio and video packets that are adjacent in a file."""
MIN_CLIP_DURATION_S = 0.5
TRANSPORT_TIMESTAMP_WRAP_S = 2**33 / 90_000
NO_EXTERNAL_ACCESS_OPTIONS = {"protocol_whitelist": "none"}
"""Prevents FFmpeg from opening other files or URLs that a container references."""

type TimedPacket = tuple[av.Packet, float]


@dataclass(frozen=True, slots=True)
class ReelClip:
    """A time span that contains no timestamp discontinuity."""

    start_s: float
    end_s: float
    segment_start: Anchor | None
    """The anchor just after the previous discontinuity, if there is one."""
    segment_end: Anchor | None
    """The anchor just before the next discontinuity, if there is one."""


def split_at_discontinuities(
    spans: Sequence[tuple[float, float]], anchors: Sequence[Anchor]
) -> list[ReelClip]:
    """Split each `(start_s, end_s)` into clips, omitting those shorter than `MIN_CLIP_DURATION_S`."""
    discontinuities = [
        (before, after)
        for before, after in pairwise(anchors)
        if (before.part, before.byte_offset) == (after.part, after.byte_offset)
    ]
    segment_starts = [None, *(after for _, after in discontinuities)]
    segment_ends = [*(before for before, _ in discontinuities), None]
    clips = [
        ReelClip(
            max(start_s, segment_start.position_s if segment_start else 0.0),
            min(end_s, segment_end.position_s if segment_end else math.inf),
            segment_start,
            segment_end,
        )
        for start_s, end_s in spans
        for segment_start, segment_end in zip(segment_starts, segment_ends, strict=True)
    ]
    return [clip for clip in clips if clip.end_s - clip.start_s >= MIN_CLIP_DURATION_S]


class ClipReader:
    """Reads clips from one recording, within the programme and the audio track that `choice` allows."""

    def __init__(self, recording: Path, anchors: Sequence[Anchor], choice: TrackChoice) -> None:
        self._recording, self._anchors, self._choice = recording, anchors, choice
        with self._open_byte_range(0, None, seekable=True) as container:
            self._is_transport_stream = container.format.name == "mpegts"
            self._container_start_s = (container.start_time or 0) / av.time_base
            self._start_s_by_stream_id = find_programme_starts_s(container)

    def find_analysed_track(self, clips: Sequence[ReelClip]) -> TrackChoice | None:
        """Return the preferred track among those that have sound in the most `clips`, as analysis selects it.

        The result is None if there is no alternative.
        """
        with self.open_clip(clips[0]) as container:
            tracks = [stream_set.track for stream_set in list_stream_sets(container, self._choice)]
        sound_counts: dict[TrackChoice, int] = {}
        for track in tracks if len(tracks) > 1 else ():
            sound_counts[track] = sum(self._has_sound(track, clip) for clip in clips)
            if sound_counts[track] == len(clips):
                break
        return max(sound_counts, key=sound_counts.__getitem__, default=None)

    def select_streams(self, container: InputContainer, track: TrackChoice | None) -> list[Stream]:
        """Return the video and then the audio streams of the set of `track`, or else of the preferred set."""
        if not (stream_sets := list_stream_sets(container, self._choice)):
            raise ValueError("it has no audio stream that can be copied")
        return next((each for each in stream_sets if each.track == track), stream_sets[0]).streams

    @contextmanager
    def open_clip(self, clip: ReelClip) -> Iterator[InputContainer]:
        """Yield a container that is positioned before the clip's first key frame."""
        if self._is_transport_stream:
            # Seek by byte offset, because a transport stream's timestamps may wrap or repeat.
            with self._open_byte_range(*self._compute_byte_range(clip), seekable=False) as container:
                yield container
            return
        with self._open_byte_range(0, None, seekable=True) as container:
            seek_target_s = to_container_s(self._anchors, clip.start_s) - MAX_INTERLEAVE_S
            if seek_target_s > 0:
                container.seek(round((seek_target_s + self._container_start_s) * av.time_base))
            yield container

    def read_packets(
        self, container: InputContainer, streams: list[Stream], clip: ReelClip
    ) -> Iterator[TimedPacket]:
        """Yield each packet of `clip` with its presentation time in seconds from the first key frame."""
        timed_packets = self._demux_packets(container, streams, clip)
        buffered_packets, key_frame_s = _find_start_key_frame(timed_packets, streams[0])
        for packets in (buffered_packets, timed_packets):
            for packet, time_s in packets:
                if packet.stream is streams[0] and packet.pts is not None and packet.dts is not None:
                    # Cut in decoding order, so that every frame keeps its reference frames.
                    decode_time_s = time_s - _convert_to_seconds(packet, packet.pts - packet.dts)
                else:
                    decode_time_s = time_s
                if key_frame_s <= time_s and decode_time_s < clip.end_s - clip.start_s:
                    yield packet, time_s - key_frame_s

    def _has_sound(self, track: TrackChoice, clip: ReelClip) -> bool:
        with self.open_clip(clip) as container:
            stream_sets = list_stream_sets(container, self._choice)
            if not (stream_set := next((each for each in stream_sets if each.track == track), None)):
                return False
            for packet, time_s in self._demux_packets(container, stream_set.streams, clip):
                if packet.stream is stream_set.audio_streams[0] and 0 <= time_s < clip.end_s - clip.start_s:
                    with suppress(av.FFmpegError):
                        if any(map(has_sound, packet.decode())):
                            return True
        return False

    def _demux_packets(
        self, container: InputContainer, streams: list[Stream], clip: ReelClip
    ) -> Iterator[TimedPacket]:
        """Yield packets with times relative to `clip.start_s`, until `MAX_INTERLEAVE_S` past its end."""
        origin_s = None
        wrap_s = TRANSPORT_TIMESTAMP_WRAP_S if self._is_transport_stream else math.inf
        for packet in container.demux(*streams):
            if packet.size and packet.pts is not None:
                timestamp_s = _convert_to_seconds(packet, packet.pts)
                if origin_s is None:
                    origin_s = self._find_clip_timestamp_s(clip, streams[0], timestamp_s)
                time_s = math.remainder(timestamp_s - origin_s, wrap_s)
                overshoot_s = time_s - (clip.end_s - clip.start_s)
                if MAX_INTERLEAVE_S < overshoot_s < 10 * MAX_INTERLEAVE_S:  # More means a corrupt timestamp.
                    return
                if overshoot_s <= MAX_INTERLEAVE_S:
                    yield packet, time_s

    def _find_clip_timestamp_s(self, clip: ReelClip, stream: Stream, nearby_timestamp_s: float) -> float:
        """Return the timestamp of `stream` at the start of `clip`.

        Each programme of a multiplex has its own clock, and anchors count from the start of the one that was
        analysed first. That is the programme of `stream`, unless only another start fits `nearby_timestamp_s`.
        """
        own_start_s = self._start_s_by_stream_id.get(stream.id, self._container_start_s)
        container_s = to_container_s(self._anchors, clip.start_s)
        for start_s in (own_start_s, *self._start_s_by_stream_id.values()):
            error_s = math.remainder(start_s + container_s - nearby_timestamp_s, TRANSPORT_TIMESTAMP_WRAP_S)
            if abs(error_s) < 2 * KEY_FRAME_SEARCH_S:
                return start_s + container_s
        return own_start_s + container_s

    def _compute_byte_range(self, clip: ReelClip) -> tuple[int, int | None]:
        """Return the start and end offsets of a transport stream clip; None is the end of the recording."""
        start_offset, end_offset = 0, None
        if clip.start_s > KEY_FRAME_SEARCH_S:
            start_offset = self._compute_offset(*byte_at(self._anchors, clip.start_s - KEY_FRAME_SEARCH_S))
        if anchor := clip.segment_start:
            start_offset = max(start_offset, self._compute_offset(anchor.part, anchor.byte_offset))
        if anchor := clip.segment_end:
            end_offset = self._compute_offset(anchor.part, anchor.byte_offset)
        # The timestamps of an absent programme, or of one with another clock, never reach the clip's end.
        if self._anchors and (limit_s := clip.end_s + KEY_FRAME_SEARCH_S) < self._anchors[-1].position_s:
            limit_offset = self._compute_offset(*byte_at(self._anchors, limit_s))
            end_offset = min(limit_offset, end_offset or limit_offset)
        return start_offset, end_offset

    def _compute_offset(self, part_number: int, byte_offset: int) -> int:
        """Convert an offset within one part file to an offset within the concatenated parts."""
        parts = list_parts(self._recording)
        return byte_offset + sum(
            path.stat().st_size for number, path in parts.items() if number < part_number
        )

    @contextmanager
    def _open_byte_range(
        self, start_offset: int, end_offset: int | None, *, seekable: bool
    ) -> Iterator[InputContainer]:
        with closing(RecordingFileReader(self._recording)) as reader:
            end_offset = reader.get_size() if end_offset is None else end_offset
            file: Any = _ByteRangeFile(reader, start_offset, end_offset, seekable)
            format_name = None if seekable else "mpegts"
            with av.open(file, "r", format_name, container_options=NO_EXTERNAL_ACCESS_OPTIONS) as container:
                yield container


def _find_start_key_frame(
    timed_packets: Iterator[TimedPacket], primary_stream: Stream
) -> tuple[list[TimedPacket], float]:
    """Consume packets to find the last key frame at or before time 0, or else the first after it.

    Return the consumed packets that the clip needs, and the key frame's time (infinity if there is none).
    """
    buffered_packets: list[TimedPacket] = []
    key_frame_s = None
    for packet, time_s in timed_packets:
        is_primary = packet.stream is primary_stream
        if is_primary and packet.is_keyframe and (time_s <= 0 or key_frame_s is None):
            key_frame_s = time_s
            buffered_packets = [
                (buffered, buffered_s)
                for buffered, buffered_s in buffered_packets
                if buffered.stream is not primary_stream and buffered_s >= time_s
            ]
        if not is_primary or key_frame_s is not None:
            buffered_packets.append((packet, time_s))
        if is_primary and key_frame_s is not None and time_s > 0:
            break
    return buffered_packets, math.inf if key_frame_s is None else key_frame_s


def _convert_to_seconds(packet: av.Packet, ticks: int) -> float:
    return float(ticks * packet.time_base)


class _ByteRangeFile(io.RawIOBase):
    """A read-only file object over a byte range of a recording's concatenated parts."""

    def __init__(
        self, reader: RecordingFileReader, start_offset: int, end_offset: int, seekable: bool
    ) -> None:
        self._reader, self._seekable = reader, seekable
        self._offset, self._end_offset = start_offset, end_offset

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._end_offset)[whence]
        return self._offset

    def read(self, size: int = -1) -> bytes:
        data = self._reader.read(self._offset, max(0, min(size, self._end_offset - self._offset)))
        self._offset += len(data)
        return data
