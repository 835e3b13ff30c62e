"""Convert the timestamps of a feed's successive streams to the sender's clock."""

import math
from collections import deque
from typing import NamedTuple

from highlightd.sources.demux.base import DecodedAudio, DemuxerSink

# Video is multiplexed ahead of its audio, so a block's timestamp locates a transport stream only roughly.
_MULTIPLEX_TOLERANCE_S = 3.0
# A new transport stream continues the previous one if their timestamps are at most this far apart.
_MAX_RECONNECTION_STEP_S = 600.0
# A repetition may begin before the recording, if the first blocks were lost. An earlier time is a clock reset.
_REPETITION_MARGIN_S = 60.0


class ClockReference(NamedTuple):
    """One instant, as a stream's timestamp and on the sender's clock."""

    stream_s: float
    sender_s: float


class SenderClock(DemuxerSink):
    """Passes a decoder's output on to `sink` with the sender's timestamps.

    At the start of a connection, it discards audio from before `end_s`, which the sender is repeating.
    `reference` is that of an earlier transport stream, which the next one may continue.
    """

    def __init__(
        self,
        sink: DemuxerSink,
        end_s: float | None,
        reference: ClockReference | None,
        *,
        has_ended: bool,
    ) -> None:
        self.end_s = end_s
        """The time at the end of the last audio passed on."""
        self.origin_s = end_s
        """The time of the sink's position 0."""
        self.reference = reference
        self.is_set_by_sender = False
        """True once a sender's timestamp has moved the clock, so that jumps are the sender's intention."""
        self.passed_s = 0.0
        """The duration of the audio passed on, and of any video before it."""
        self.repeated_s = 0.0
        """The duration of the audio discarded."""
        self._sink = sink
        self._has_ended = has_ended
        self._wrap_period_s = math.inf
        self._is_first_timestamp = self._may_repeat = True
        self._max_repetition_s = 0.0
        self._sender_timestamps: deque[tuple[int, float]] = deque()

    @property
    def has_stream_timestamps(self) -> bool:
        """True if the current stream is a transport stream."""
        return math.isfinite(self._wrap_period_s)

    def begin_connection(self, duration_s: float) -> None:
        """Expect a sender that may repeat any part of the recording, whose duration is `duration_s`."""
        self._may_repeat, self._max_repetition_s = True, duration_s + _REPETITION_MARGIN_S

    def begin_stream(self, wrap_period_s: float) -> None:
        """Expect the output of a new decoder, whose timestamps wrap after `wrap_period_s`."""
        was_replaced = self._wrap_period_s != wrap_period_s and not self._is_first_timestamp
        self._wrap_period_s = wrap_period_s
        if was_replaced or not self.has_stream_timestamps:
            self.reference = None
        self._is_first_timestamp = True
        self._sender_timestamps.clear()

    def add_sender_timestamp(self, byte_offset: int, timestamp_s: float) -> None:
        """Set the time of the first frame at or after `byte_offset`."""
        # Bounded, since a stream that yields no frames consumes none.
        if len(self._sender_timestamps) > 64:
            self._sender_timestamps.popleft()
        self._sender_timestamps.append((byte_offset, timestamp_s))

    def on_audio(self, audio: DecodedAudio) -> None:
        if audio.timestamp_s is not None:
            start_s = audio.timestamp_s = self._convert_timestamp(audio.timestamp_s, audio.byte_offset)
        elif self._may_repeat or self.end_s is None:
            return
        else:
            start_s = self.end_s
        if self._may_repeat and self.end_s is not None and self.end_s - start_s <= self._max_repetition_s:
            frames = audio.frames = audio.frames.copy()  # The decoder counts its own list afterwards.
            while frames and start_s + (duration_s := frames[0].samples / frames[0].rate) / 2 < self.end_s:
                del frames[0]
                start_s = audio.timestamp_s = start_s + duration_s
                self.repeated_s += duration_s
            if not frames:
                return
        if self.end_s is None:
            self.passed_s = max(0.0, start_s - (self.origin_s or 0.0))
        duration_s = audio.compute_duration_s()
        self.end_s, self._may_repeat, self._has_ended = start_s + duration_s, False, False
        self.passed_s += duration_s
        self._sink.on_audio(audio)

    def on_video_timestamp(self, timestamp_s: float, byte_offset: int) -> None:
        sender_s = self._convert_timestamp(timestamp_s, byte_offset)
        if not self._may_repeat or self.end_s is None:
            self._sink.on_video_timestamp(sender_s, byte_offset)

    def on_data_loss(self) -> None:
        self._sink.on_data_loss()

    def on_track_end(self) -> None:
        self._sink.on_track_end()

    def on_clock_change(self, timestamp_s: float, byte_offset: int) -> None:
        self.reference = ClockReference(timestamp_s, self.end_s or self.origin_s or 0.0)

    def _convert_timestamp(self, stream_s: float, byte_offset: int) -> float:
        sender_s = self._extrapolate_reference(stream_s)
        stated_s = None
        while self._sender_timestamps and self._sender_timestamps[0][0] <= byte_offset:
            stated_s = self._sender_timestamps.popleft()[1]
        is_approximate = self.has_stream_timestamps and self.reference is not None
        if stated_s is not None and abs(stated_s - sender_s) > _MULTIPLEX_TOLERANCE_S * is_approximate:
            sender_s = stated_s
            self.is_set_by_sender |= self.origin_s is not None
        if self.origin_s is None:
            self.origin_s = sender_s
        self.reference, self._is_first_timestamp = ClockReference(stream_s, sender_s), False
        return sender_s

    def _extrapolate_reference(self, stream_s: float) -> float:
        end_s = self.end_s or self.origin_s or 0.0
        if self.reference is None:
            return end_s
        step_s = math.remainder(stream_s - self.reference.stream_s, self._wrap_period_s)
        # A sender that ended its stream has nothing to repeat, so earlier timestamps are another stream's.
        min_step_s = -_MULTIPLEX_TOLERANCE_S if self._has_ended else -_MAX_RECONNECTION_STEP_S
        if self._is_first_timestamp and not min_step_s <= step_s <= _MAX_RECONNECTION_STEP_S:
            self.reference = None
            return end_s
        return self.reference.sender_s + step_s
