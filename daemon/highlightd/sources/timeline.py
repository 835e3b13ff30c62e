"""Position decoded audio by its timestamps, and distinguish jitter, losses, gaps and jumps.

A timestamp's error is the position that it implies minus the position at which its audio would be written.
A positive error means that audio is missing; a negative one, that it overlaps.
"""

import math
from collections import deque
from collections.abc import Callable

import msgspec

from highlightd.anchors import Anchor
from highlightd.sources.base import SAMPLE_RATE_HZ, AudioBlock
from highlightd.sources.demux.audio_batch import MAX_TIMESTAMP_ERROR_S
from highlightd.sources.demux.base import DecodedAudio, DemuxerSink
from highlightd.sources.faults import FaultLog
from highlightd.sources.renderer import AudioRenderer

BLOCK_SAMPLES = 5 * SAMPLE_RATE_HZ
EARLY_END_FAULT = "the audio ends before the picture"
_JITTER_TOLERANCE_S = 0.1
_EXACT_TOLERANCE_S = 0.003  # applies instead at the start and after a known data loss
_MAX_CONCEALED_S = 0.5
_MAX_OVERLAP_S = 1.0
_MAX_GAP_S = 600.0
# The total of all gaps is limited to this plus the audio's duration, so a small file cannot last for days.
_GAP_ALLOWANCE_S = 1800.0
_MAX_PENDING_S = 2.0
_ANCHOR_INTERVAL_S = 2.0
# Muxers store video up to about a second ahead of its audio; this bound includes a margin.
_VIDEO_LEAD_S = 2.0
_MAX_NORMAL_VIDEO_ONLY_S = 1.5
_MAX_VIDEO_STEP_S = 3.0
# libavformat, and thus mpv and Kodi, treat a container time below this as a timestamp that has wrapped.
_MIN_CONTAINER_S = -60.0


class TimelineState(msgspec.Struct):
    """The part of an `AudioTimeline` that is saved in checkpoints."""

    origin_s: float | None = None
    """The container's first timestamp."""
    container_offset_s: float = msgspec.field(default=0.0, name="lead_s")
    """Container time minus position. It changes at each jump."""
    has_audio: bool = msgspec.field(default=False, name="heard")
    has_data_loss: bool = msgspec.field(default=False, name="damaged")
    """Whether the demuxer reported a loss that no timestamp has accounted for yet."""
    total_gap_s: float = msgspec.field(default=0.0, name="gaps_s")
    video_timestamp_s: float | None = msgspec.field(default=None, name="picture_s")
    video_only_s: float = msgspec.field(default=0.0, name="unaccompanied_s")
    """The duration of video since the last audio."""
    next_anchor_s: float = 0.0


class AudioTimeline(DemuxerSink):
    """Writes a demuxer's audio to `renderer`, corrects timestamp errors, and emits anchors.

    `locate_offset` maps a stream offset to (part number, offset within that part).
    """

    def __init__(
        self,
        renderer: AudioRenderer,
        fault_log: FaultLog,
        locate_offset: Callable[[int], tuple[int, int]],
        *,
        state: TimelineState | None = None,
    ) -> None:
        self.renderer = renderer
        self.state = msgspec.structs.replace(state or TimelineState())
        self.wrap_period_s = math.inf
        self.anchor_count = 0
        self.audio_count = 0
        """The number of `on_audio` calls."""
        self._fault_log = fault_log
        fault_log.get_position_s = lambda: renderer.position_s
        self._locate_offset = locate_offset
        self._pending: list[DecodedAudio] = []
        """Audio whose position depends on timestamps that have not arrived yet."""
        self._anchors: deque[Anchor] = deque()

    @property
    def is_settled(self) -> bool:
        """True if `state` and the renderer's segment are sufficient to resume."""
        return self.state.has_audio and not self._pending

    def on_audio(self, audio: DecodedAudio) -> None:
        self.audio_count += 1
        state, timestamp_s = self.state, audio.timestamp_s
        if not state.has_audio and timestamp_s is not None:
            self._pending.clear()  # the tail of a PES whose start was not recorded; players also skip it
        if state.origin_s is None and timestamp_s is not None:
            self._initialize_origin(timestamp_s)
        if state.has_audio and not state.has_data_loss and not self._pending:
            position_s = self.renderer.position_s
            if (
                timestamp_s is None
                or abs(self._compute_error_s(timestamp_s, position_s)) <= _JITTER_TOLERANCE_S
            ):
                self._write_audio(audio, position_s)
                return
        self._pending.append(audio)
        self._resolve_pending(
            can_wait=sum(map(DecodedAudio.compute_duration_s, self._pending[:-1])) < _MAX_PENDING_S
        )

    def get_batch_limit_s(self, timestamp_s: float) -> float:
        state = self.state
        if not state.has_audio or state.has_data_loss or self._pending or state.origin_s is None:
            return 0.0
        position_s = self.renderer.position_s
        max_error_s = abs(self._compute_error_s(timestamp_s, position_s)) + 2 * MAX_TIMESTAMP_ERROR_S
        return state.next_anchor_s - position_s if max_error_s < _JITTER_TOLERANCE_S else 0.0

    def on_video_timestamp(self, timestamp_s: float, byte_offset: int) -> None:
        state = self.state
        self._initialize_origin(timestamp_s)
        previous_s, state.video_timestamp_s = state.video_timestamp_s, timestamp_s
        step_s = 0.0 if previous_s is None else math.remainder(timestamp_s - previous_s, self.wrap_period_s)
        if not 0 < step_s < _MAX_VIDEO_STEP_S:
            return
        state.video_only_s += step_s
        if state.video_only_s >= 2 * _VIDEO_LEAD_S:
            # The audio has stopped but the video continues, so the video timestamps advance the position.
            self._resolve_pending(can_wait=False)
            error_s = self._compute_error_s(timestamp_s - _VIDEO_LEAD_S, self.renderer.position_s)
            if not -2 * _VIDEO_LEAD_S < error_s <= 0:
                state.video_only_s = max(0.0, state.video_only_s - _VIDEO_LEAD_S)
                self._handle_discontinuity(error_s, byte_offset)
            state.video_only_s = _VIDEO_LEAD_S

    def on_data_loss(self) -> None:
        self.state.has_data_loss = True

    def on_clock_change(self, timestamp_s: float, byte_offset: int) -> None:
        state, position_s = self.state, self.renderer.position_s
        state.video_timestamp_s = None
        if state.origin_s is not None:
            self._add_anchor(byte_offset)
            self._absorb_jump(self._compute_error_s(timestamp_s, position_s))
            self._add_anchor(byte_offset)

    def on_track_end(self) -> None:
        if self.state.has_audio:  # an unconfirmed jump at the end may equally be a corrupt timestamp
            self._write_pending(len(self._pending))
        self._resolve_pending(can_wait=False)

    def flush(self) -> None:
        """Write all pending audio and the resampler's tail, at the end of the input."""
        self.on_track_end()
        if self.state.video_only_s >= _VIDEO_LEAD_S:
            self._fault_log.record_fault(EARLY_END_FAULT)
            self.renderer.write_silence(self.state.video_only_s)
        self.renderer.end_segment()

    def read_block(self) -> AudioBlock | None:
        """Return the next block, or None. Leading silence is withheld, since the file may have no audio."""
        renderer = self.renderer
        if not self.state.has_audio or not len(samples := renderer.read_samples(BLOCK_SAMPLES)):
            return None
        anchors = []
        while self._anchors and self._anchors[0].position_s * SAMPLE_RATE_HZ < renderer.read_sample_count:
            anchors.append(self._anchors.popleft())
        return AudioBlock(samples, tuple(anchors))

    def _compute_error_s(self, timestamp_s: float, position_s: float) -> float:
        """Return the position that `timestamp_s` implies minus `position_s`, modulo the wrap period."""
        state = self.state
        return math.remainder(
            timestamp_s - (state.origin_s or 0.0) - state.container_offset_s - position_s, self.wrap_period_s
        )

    def _resolve_pending(self, *, can_wait: bool) -> None:
        """Write the pending audio whose position is known; all of it unless `can_wait`."""
        state = self.state
        while self._pending:
            if not state.has_audio:
                self._move_origin_earlier(self._pending[0].timestamp_s)
            errors = self._compute_pending_errors()
            if not errors:
                if not can_wait or (state.has_audio and not state.has_data_loss):
                    state.has_data_loss = False
                    self._write_pending(len(self._pending))
                return
            error_s = errors[0][1]
            if not state.has_audio or (state.has_data_loss and abs(error_s) <= _MAX_CONCEALED_S):
                needs_correction = abs(error_s) > _EXACT_TOLERANCE_S
            elif abs(error_s) <= _JITTER_TOLERANCE_S:
                needs_correction = False
            elif len(errors) > 1:  # a single timestamp may be corrupt, so the next one must confirm it
                needs_correction = abs(errors[1][1] - error_s) < abs(errors[1][1])
            elif can_wait:
                return
            else:
                needs_correction = True
            pending_count = errors[1][0] if len(errors) > 1 else len(self._pending)
            if needs_correction:
                self._correct_error(error_s, pending_count)
            state.has_data_loss = False
            self._write_pending(pending_count)

    def _initialize_origin(self, timestamp_s: float) -> None:
        if self.state.origin_s is None:
            self.state.origin_s = timestamp_s - self.renderer.position_s

    def _move_origin_earlier(self, timestamp_s: float | None) -> None:
        """Use the earlier of the first video and audio timestamps as the origin, as players do."""
        if timestamp_s is not None and self.state.origin_s is not None and not self.renderer.position_s:
            shift_s = -self._compute_error_s(timestamp_s, 0.0)
            if 0 < shift_s < 2 * _VIDEO_LEAD_S:
                self.state.origin_s -= shift_s

    def _compute_pending_errors(self) -> list[tuple[int, float]]:
        """Return (index, error_s) for each item of `_pending` that has a timestamp."""
        errors = []
        position_s = self.renderer.position_s
        for index, audio in enumerate(self._pending):
            if audio.timestamp_s is not None:
                errors.append((index, self._compute_error_s(audio.timestamp_s, position_s)))
            position_s += audio.compute_duration_s()
        return errors

    def _correct_error(self, error_s: float, pending_count: int) -> None:
        """Compensate for the timestamp error of the first `pending_count` items of `_pending`."""
        if 0 < error_s <= _MAX_CONCEALED_S:
            if self.state.has_audio:
                self._fault_log.record_fault("a short loss of audio was concealed")
            self.renderer.conceal_loss(error_s)
        elif -_MAX_OVERLAP_S <= error_s < 0:
            for audio in self._pending[:pending_count]:
                frames = audio.frames
                while frames and -error_s > (frame_duration_s := frames[0].samples / frames[0].rate) / 2:
                    del frames[0]
                    error_s += frame_duration_s
                    self._fault_log.record_fault("a frame of audio that overlapped earlier audio was dropped")
                    self.renderer.conceal_loss(0.0)
        elif 0 < error_s <= 2 * _VIDEO_LEAD_S and not self.renderer.position_s:
            self.renderer.write_silence(error_s)  # normal for a recording that starts in mid-stream
        else:
            self._handle_discontinuity(error_s, self._pending[0].byte_offset)

    def _handle_discontinuity(self, error_s: float, byte_offset: int) -> None:
        """Fill a gap with silence, or absorb a jump in `container_offset_s` without moving the position."""
        state, position_s = self.state, self.renderer.position_s
        video_only_s = state.video_only_s if state.video_only_s > _MAX_NORMAL_VIDEO_ONLY_S else 0.0
        allowance_s = _GAP_ALLOWANCE_S + position_s - 2 * state.total_gap_s
        if 0 < error_s <= video_only_s + 2 * _VIDEO_LEAD_S and video_only_s:
            if self.renderer.copy_segment().rate_hz or not position_s:  # once per audio outage
                self._fault_log.record_fault("there is no audio while the picture goes on")
            self.renderer.write_silence(error_s)
            self._add_anchor(byte_offset)
            return
        if video_only_s:
            self.renderer.write_silence(video_only_s)
            error_s -= self.renderer.position_s - position_s
        self._add_anchor(byte_offset)
        if 0 < error_s <= min(_MAX_GAP_S, allowance_s):
            self._fault_log.record_fault("the recording has a gap")
            state.total_gap_s += error_s
            self.renderer.write_silence(error_s)
        else:
            self._fault_log.record_fault(f"the timestamps jump {'forwards' if error_s > 0 else 'backwards'}")
            self._absorb_jump(error_s)
        self._add_anchor(byte_offset)

    def _absorb_jump(self, error_s: float) -> None:
        container_s = self.renderer.position_s + self.state.container_offset_s + error_s
        if math.isfinite(self.wrap_period_s):
            container_s = (container_s - _MIN_CONTAINER_S) % self.wrap_period_s + _MIN_CONTAINER_S
        self.state.container_offset_s = container_s - self.renderer.position_s
        self.renderer.conceal_loss(0.0)

    def _write_pending(self, pending_count: int) -> None:
        for audio in self._pending[:pending_count]:
            if audio.frames:
                self._write_audio(audio, self.renderer.position_s)
        del self._pending[:pending_count]

    def _write_audio(self, audio: DecodedAudio, position_s: float) -> None:
        state = self.state
        if position_s >= state.next_anchor_s:
            self._add_anchor(audio.byte_offset)
        state.has_audio, state.video_only_s = True, 0.0
        self.renderer.write_frames(audio.frames, audio.gain)

    def _add_anchor(self, byte_offset: int) -> None:
        position_s = self.renderer.position_s
        self.state.next_anchor_s = position_s + _ANCHOR_INTERVAL_S
        self.anchor_count += 1
        # An anchor before the first unread sample was already emitted before the resume.
        if position_s * SAMPLE_RATE_HZ >= self.renderer.read_sample_count:
            part_number, part_offset = self._locate_offset(byte_offset)
            container_s = position_s + self.state.container_offset_s
            self._anchors.append(Anchor(position_s, container_s, part_offset, part_number))
