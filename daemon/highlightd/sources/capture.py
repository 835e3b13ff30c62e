"""The audio source for a capture device. Positions follow the time elapsed since capture began."""

import time
from collections import deque
from typing import Any, Literal, cast

import av
import msgspec

from highlightd.errors import HighlightdError
from highlightd.sources.base import SAMPLE_RATE_HZ, AudioBlock, AudioSource
from highlightd.sources.capture_device import (
    CaptureChunk,
    CaptureDevice,
    get_boot_time_s,
    query_input_settings,
)
from highlightd.sources.demux.base import DecodedAudio
from highlightd.sources.faults import FaultLog, FaultRecord
from highlightd.sources.renderer import AudioRenderer, ResamplerSegment
from highlightd.sources.timeline import AudioTimeline, TimelineState

# Sound servers flag few of their losses. Delayed audio catches up, so a delay above this threshold that
# persists for `_CATCH_UP_TIMEOUT_S` is treated as a loss.
_UNFLAGGED_LOSS_THRESHOLD_S = 0.2
_CATCH_UP_TIMEOUT_S = 0.5


class CaptureCheckpoint(msgspec.Struct):
    """The state from which a `CaptureSource` resumes."""

    version: Literal[1]
    read_sample_count: int = msgspec.field(name="taken")
    timeline_state: TimelineState = msgspec.field(name="clock")
    faults: dict[str, FaultRecord]
    captured_at: float = msgspec.field(name="heard_at")
    """When the first unread sample was captured, as Unix time, which stays valid across a reboot."""


def open_capture(device: str, *, checkpoint: dict[str, Any] | None = None) -> AudioSource:
    """Open a capture device. A missing device is reported as a fault and retried until it appears."""
    return CaptureSource(device, checkpoint)


def get_capture_error(device: str) -> str | None:
    """Return the reason why `device` cannot be used, or None if it can."""
    try:
        query_input_settings(device)
    except HighlightdError as error:
        return str(error)
    return None


class CaptureSource:
    """An `AudioSource` that measures lost audio on the system clock and fills it in.

    Device time is the duration of audio that the device has delivered.
    """

    progress = 1.0

    def __init__(self, device_name: str, checkpoint: dict[str, Any] | None) -> None:
        self._fault_log = FaultLog()
        self._timeline = AudioTimeline(AudioRenderer(), self._fault_log, _locate_dummy_offset)
        self._pending_chunks: deque[CaptureChunk] = deque()
        self._is_complete = False
        self._dropped_s = 0.0
        self._written_until_s = 0.0
        """The device time at the end of the last chunk passed to the timeline."""
        self._lost_s = 0.0
        """Container time minus device time."""
        self._baseline_latency_s: float | None = None
        """Arrival time minus device time, for a chunk that is not delayed."""
        if checkpoint:
            try:
                self._restore_checkpoint(msgspec.convert(checkpoint, CaptureCheckpoint))
            except msgspec.ValidationError as error:
                raise HighlightdError(
                    f"invalid checkpoint for capture device {device_name!r}: {error}"
                ) from error
        self._device = CaptureDevice(device_name)

    @property
    def faults(self) -> list[str]:
        device_error = self._device.error_message
        return self._fault_log.format_faults() + ([device_error] if device_error else [])

    @property
    def dropped_s(self) -> float:
        return self._dropped_s

    @property
    def is_exhausted(self) -> bool:
        timeline = self._timeline
        return self._is_complete and (
            timeline.renderer.unread_sample_count <= 0 or not timeline.state.has_audio
        )

    def read(self) -> AudioBlock | None:
        if not self._is_complete:
            if self._device.supervise_stream():
                self._fault_log.record_fault("the capture device was lost")
            self._write_chunks()
        return self._timeline.read_block()

    def mark_complete(self) -> None:
        if not self._is_complete:
            self._is_complete = True
            self._device.close()
            self._write_chunks()
            self._timeline.flush()

    def create_checkpoint(self) -> dict[str, Any]:
        if self._baseline_latency_s is None:
            return {}
        state, read_sample_count = self._timeline.state, self._timeline.renderer.read_sample_count
        device_time_s = read_sample_count / SAMPLE_RATE_HZ + state.container_offset_s - self._lost_s
        age_s = get_boot_time_s() - (device_time_s + self._baseline_latency_s)
        checkpoint = CaptureCheckpoint(
            1, read_sample_count, state, self._fault_log.records, time.time() - age_s
        )
        return cast(dict[str, Any], msgspec.to_builtins(checkpoint))

    def close(self) -> None:
        self._device.close()

    def _restore_checkpoint(self, checkpoint: CaptureCheckpoint) -> None:
        sample_count, state = checkpoint.read_sample_count, checkpoint.timeline_state
        renderer = AudioRenderer(ResamplerSegment(sample_count), read_sample_count=sample_count)
        self._timeline = AudioTimeline(renderer, self._fault_log, _locate_dummy_offset, state=state)
        self._fault_log.records = checkpoint.faults
        self._lost_s = renderer.position_s + state.container_offset_s
        self._baseline_latency_s = get_boot_time_s() - max(0.0, time.time() - checkpoint.captured_at)

    def _write_chunks(self) -> None:
        """Pass the device's queued chunks to the timeline, up to the first with an undecided delay."""
        pending = self._pending_chunks
        for _ in range(len(self._device.chunks)):
            pending.append(self._device.chunks.popleft())
        while pending and self._account_for_loss(pending[0]):
            chunk = pending.popleft()
            layout = "mono" if chunk.samples.shape[1] == 1 else "stereo"
            frame = av.AudioFrame.from_ndarray(chunk.samples.reshape(1, -1), "flt", layout)
            frame.sample_rate = chunk.sample_rate_hz
            self._timeline.on_audio(DecodedAudio([frame], chunk.start_s + self._lost_s, 0))
            self._written_until_s = chunk.end_s

    def _account_for_loss(self, chunk: CaptureChunk) -> bool:
        """Add any time lost just before `chunk` to `_lost_s`. Return False if later chunks must decide."""
        latency_s = min(pending.arrival_s - pending.end_s for pending in self._pending_chunks)
        if self._baseline_latency_s is None:
            self._baseline_latency_s = latency_s
        delay_s = latency_s - self._baseline_latency_s
        is_late = delay_s > (0.0 if chunk.has_overflowed else _UNFLAGGED_LOSS_THRESHOLD_S)
        waited_s = self._pending_chunks[-1].arrival_s - chunk.arrival_s
        if is_late and not self._is_complete and waited_s < _CATCH_UP_TIMEOUT_S:
            return False
        if is_late or chunk.has_overflowed or chunk.start_s != self._written_until_s:
            self._fault_log.record_fault("audio was lost to an overrun or an interruption")
            self._timeline.on_data_loss()
        if is_late:
            self._lost_s += delay_s
            self._dropped_s += delay_s
        if is_late or delay_s < 0:
            self._baseline_latency_s = latency_s
        return True


def _locate_dummy_offset(_offset: int) -> tuple[int, int]:
    """Return the part number and byte offset for anchors of a capture, which has no file."""
    return 1, 0
