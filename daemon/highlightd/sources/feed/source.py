"""The `AudioSource` of a feed. Its positions start at 0, also when it resumes a recording."""

import time
from bisect import bisect_right
from collections import deque
from typing import Any, cast

import msgspec
import numpy as np

from highlightd.errors import HighlightdError
from highlightd.feed_protocol import PCM_SAMPLE_BYTES, FeedBlock, StreamFormat
from highlightd.settings import AnalysisSettings
from highlightd.sources.base import SILENCE_AMPLITUDE, AudioBlock
from highlightd.sources.faults import FaultLog, FaultRecord
from highlightd.sources.feed.clock import ClockReference, SenderClock
from highlightd.sources.feed.decoders import StreamDecoder, create_decoder
from highlightd.sources.recording import NO_AUDIO_TIMEOUT_S
from highlightd.sources.renderer import AudioRenderer
from highlightd.sources.timeline import BLOCK_SAMPLES, AudioTimeline, TimelineState
from highlightd.sources.tracks.track import TrackChoice

_MAX_STEPS_PER_READ = 600
_MAX_RETAINED_JUMPS = 64
_MAX_TRAILING_GAP_S = 600.0
_MIN_REPORTED_REPETITION_S = 1.0


class FeedSourceState(msgspec.Struct):
    """What a `FeedSource` inherits from its predecessor. It holds no audio."""

    faults: dict[str, FaultRecord] = {}
    reference: ClockReference | None = None
    has_ended: bool = False


class FeedSource:
    """Decodes the blocks that the caller appends, and relates its positions to the sender's clock.

    To resume a recording, `end_s` is the sender's time at its end and `duration_s` its duration.
    """

    progress = 1.0

    def __init__(
        self, settings: AnalysisSettings, state: FeedSourceState, end_s: float | None, duration_s: float
    ) -> None:
        self.dropped_s = 0.0
        """The duration of the gaps that were filled."""
        self.consumed_count = 0
        """The number of blocks taken from the queue."""
        self._choice = TrackChoice(settings.programme, settings.audio_track)
        self._stored_duration_s = duration_s
        self._blocks: deque[FeedBlock] = deque()
        self._fault_log, self._renderer = FaultLog(), AudioRenderer()
        timeline_state = TimelineState(origin_s=end_s, has_audio=end_s is not None)
        self._timeline = AudioTimeline(
            self._renderer, self._fault_log, lambda _: (1, 0), state=timeline_state
        )
        self._fault_log.records = state.faults
        self._fault_log.get_position_s = self._get_duration_s
        self._clock = SenderClock(self._timeline, end_s, state.reference, has_ended=state.has_ended)
        self._stream: StreamFormat | None = None
        self._decoder: StreamDecoder | None = None
        self._is_decoder_complete = False
        self._stream_start_s = 0.0
        """The value of `_clock.passed_s` when `_decoder` was created."""
        self._jumps: deque[tuple[float, float]] = deque(maxlen=_MAX_RETAINED_JUMPS)
        """(position, total of the jumps up to it) for each recent jump of the sender's clock."""
        self._total_jump_s = 0.0
        """The total of all jumps, including those of a transport stream that the sender's clock ignores."""
        self._trailing_gap_s = 0.0
        self._has_sound = end_s is not None
        self._started_at = time.monotonic()
        self._is_complete = self._has_ended = False
        self.is_end_reached = False
        """True once every block up to the sender's `end` message is decoded."""

    @property
    def faults(self) -> list[str]:
        faults = [*(self._decoder.notices if self._decoder else ()), *self._fault_log.format_faults()]
        if self._clock.repeated_s >= _MIN_REPORTED_REPETITION_S:
            faults.append("audio from before the recording's end was sent again, and was ignored")
        if not self._has_sound and time.monotonic() - self._started_at >= NO_AUDIO_TIMEOUT_S:
            faults.append(f"the feed has no sound so far: {self._describe_missing_sound()}")
        return faults

    @property
    def is_exhausted(self) -> bool:
        return self._has_ended and self._renderer.unread_sample_count <= 0

    @property
    def end_s(self) -> float:
        """The sender's time at the end of the decoded audio."""
        return (self._clock.end_s or 0.0) - self._ignored_jump_s

    def append_blocks(self, blocks: list[FeedBlock]) -> None:
        self._blocks += blocks

    def get_clock_offset_s(self, position_s: float) -> float:
        """Return the sender's time minus `position_s`, for a position that has been read."""
        jump_count = bisect_right(self._jumps, position_s, key=lambda jump: jump[0])
        return (self._clock.origin_s or 0.0) + (self._jumps[jump_count - 1][1] if jump_count else 0.0)

    def read(self) -> AudioBlock | None:
        has_more_input = not self._has_ended and self._decode_block()
        self.dropped_s = max(self.dropped_s, round(self._renderer.position_s - self._clock.passed_s, 2))
        if (block := self._timeline.read_block()) is None:
            if self._has_ended and not self._has_sound:
                raise HighlightdError(f"cannot analyse the feed: {self._describe_missing_sound()}")
            return AudioBlock(np.zeros(0, np.float32)) if has_more_input else None
        self._has_sound = self._has_sound or bool(np.abs(block.samples).max() > SILENCE_AMPLITUDE)
        for anchor in block.anchors:
            total_jump_s = anchor.container_s - anchor.position_s
            if abs(total_jump_s - self._total_jump_s) > 1e-3:
                self._total_jump_s = total_jump_s
                if self._clock.is_set_by_sender:
                    self._jumps.append((anchor.position_s, total_jump_s))
        return AudioBlock(block.samples)

    def mark_complete(self) -> None:
        self._is_complete = True

    def create_checkpoint(self) -> dict[str, Any]:
        reference = self._clock.reference if self._clock.has_stream_timestamps else None
        if reference:
            reference = reference._replace(sender_s=reference.sender_s - self._ignored_jump_s)
        state = FeedSourceState(self._fault_log.records, reference, self.is_end_reached)
        return cast(dict[str, Any], msgspec.to_builtins(state))

    def close(self) -> None:
        self._blocks.clear()
        self._decoder = None

    @property
    def _ignored_jump_s(self) -> float:
        return self._total_jump_s - (self._jumps[-1][1] if self._jumps else 0.0)

    def _get_duration_s(self) -> float:
        """Return the duration of the whole recording, as far as it is decoded."""
        return self._stored_duration_s + self._renderer.position_s

    def _describe_missing_sound(self) -> str:
        if self._clock.end_s is not None:
            return "its audio is silent"
        if self._decoder and self._decoder.byte_count:
            return self._decoder.describe_missing_audio()
        return "it is empty"

    def _decode_block(self) -> bool:
        """Decode until a block is buffered. Return True if more input may be available already."""
        for _ in range(_MAX_STEPS_PER_READ):
            if self._renderer.unread_sample_count >= BLOCK_SAMPLES and self._timeline.state.has_audio:
                break
            if self._decoder and self._decoder.run_step():
                continue
            if not self._blocks:
                if self._is_complete:
                    self._timeline.flush()
                    if self._trailing_gap_s:
                        self._renderer.write_silence(min(self._trailing_gap_s, _MAX_TRAILING_GAP_S))
                    self._has_ended = True
                return False
            block = self._blocks[0]
            if (
                self._decoder
                and not self._is_decoder_complete
                and (block.is_end or block.stream != self._stream)
            ):
                self._decoder.mark_complete()
                self._is_decoder_complete = True
            else:
                self._consume_block(self._blocks.popleft())
        return True

    def _consume_block(self, block: FeedBlock) -> None:
        self.consumed_count += 1
        if block.is_end:
            self.is_end_reached = True
            return
        if not self._stream or block.stream.connection_id != self._stream.connection_id:
            self._clock.begin_connection(self._get_duration_s())
        if block.stream != self._stream or not self._decoder:
            self._stream, self._is_decoder_complete = block.stream, False
            self._decoder = create_decoder(block.stream, self._choice, self._clock, self._fault_log)
            self._stream_start_s = self._clock.passed_s
            self._clock.begin_stream(self._decoder.wrap_period_s)
        if block.dropped_bytes:
            self._skip_dropped_data(self._decoder, block)
        elif block.data:
            if block.timestamp_s is not None:
                self._clock.add_sender_timestamp(self._decoder.byte_count, block.timestamp_s)
            self._decoder.append_data(block.data)
            self._trailing_gap_s = 0.0

    def _skip_dropped_data(self, decoder: StreamDecoder, block: FeedBlock) -> None:
        """Advance the stream's clock by the block's duration, which is an estimate for a compressed stream."""
        stream = block.stream
        if stream.format in PCM_SAMPLE_BYTES:
            seconds_per_byte = 1 / (PCM_SAMPLE_BYTES[stream.format] * stream.channel_count * stream.rate_hz)
        else:
            seconds_per_byte = (self._clock.passed_s - self._stream_start_s) / max(decoder.byte_count, 1)
        decoder.time_s += block.dropped_bytes * seconds_per_byte
        self._trailing_gap_s += block.dropped_bytes * seconds_per_byte
        self._fault_log.record_fault("the analysis fell behind the feed, which left a gap")
        self._clock.on_data_loss()
