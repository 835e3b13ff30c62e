"""Resample decoded audio, loss concealment and silence into one click-free 16 kHz mono stream."""

import math
from collections import deque

import av
import msgspec
import numpy as np
import soxr
from numpy.typing import NDArray

from highlightd.errors import HighlightdError
from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.downmix import Downmixer

_SUPPORTED_RATES_HZ = range(1_000, 768_001)
_CROSSFADE_S = 0.005
_HISTORY_S = 0.25
_BATCH_SAMPLES = 48_000

type MonoSamples = NDArray[np.float32]


class ResamplerSegment(msgspec.Struct):
    """Contiguous input at one sample rate, which passes through one resampler."""

    output_start: int = msgspec.field(default=0, name="start")
    """The index of the segment's first output sample, at 16 kHz."""
    rate_hz: int = 0
    """The input sample rate; 0 between segments."""
    input_length: int = msgspec.field(default=0, name="length")
    """In samples at `rate_hz`."""
    downmix_state: tuple[float, ...] = ()
    """Set in the copies that `copy_segment` returns."""


class AudioRenderer:
    """Buffers the output stream, which does not depend on when it is read.

    The resampler delays the output by about 30 ms.
    """

    def __init__(self, segment: ResamplerSegment | None = None, *, read_sample_count: int = 0) -> None:
        """Continue `segment`, and discard the output before the sample index `read_sample_count`."""
        self.read_sample_count = read_sample_count
        self._segment = msgspec.structs.replace(segment or ResamplerSegment())
        self._output_sample_count = self._segment.output_start
        self._output_chunks: deque[MonoSamples] = deque()
        self._fifo = av.AudioFifo()
        self._is_fifo_configured = False
        self._gain = 1.0
        self._downmixer = Downmixer(self._segment.downmix_state)
        self._history: MonoSamples = np.zeros(0, np.float32)
        """The last `_HISTORY_S` of input, from which concealment is synthesised."""
        self._crossfade_tail: MonoSamples = np.zeros(0, np.float32)
        """The signal that the next input is cross-faded from."""
        self._resampler: soxr.ResampleStream | None = None
        if self._segment.rate_hz:
            # To reproduce the original phase, start the resampler where input and output samples coincide.
            rate_hz, input_length = self._segment.rate_hz, self._segment.input_length
            padding = input_length % (rate_hz // math.gcd(rate_hz, SAMPLE_RATE_HZ))
            self._output_sample_count += (input_length - padding) * SAMPLE_RATE_HZ // rate_hz
            self._segment.input_length -= padding
            self._begin_segment(rate_hz)
            self._resample_input(np.zeros(padding, np.float32))

    @property
    def position_s(self) -> float:
        """The position of the next sample to be written."""
        segment = self._segment
        input_length = segment.input_length + self._fifo.samples
        return segment.output_start / SAMPLE_RATE_HZ + input_length / (segment.rate_hz or 1)

    @property
    def unread_sample_count(self) -> int:
        """The number of buffered output samples; negative while a resume is still discarding output."""
        return self._output_sample_count - self.read_sample_count

    def copy_segment(self) -> ResamplerSegment:
        """Return the current segment, including all the input so far."""
        self._drain_fifo()
        return msgspec.structs.replace(self._segment, downmix_state=self._downmixer.save_state())

    def write_frames(self, frames: list[av.AudioFrame], gain: float) -> None:
        """Append decoded frames of any sample rate, layout and sample format, scaled by `gain`."""
        if gain != self._gain:
            self._drain_fifo()
            self._gain = gain
        if not self._is_fifo_configured:
            self._configure_input(frames[0])
        for frame in frames:
            try:
                self._fifo.write(frame)
            except ValueError:  # the frame's format differs from the FIFO's
                self._configure_input(frame)
                self._fifo.write(frame)
        if self._fifo.samples >= _BATCH_SAMPLES:
            self._drain_fifo()

    def conceal_loss(self, duration_s: float) -> None:
        """Append `duration_s` of the latest input, time-reversed, and cross-fade into the next input."""
        if not self._segment.rate_hz:
            self.write_silence(duration_s)
            return
        self._drain_fifo()
        sample_count = round(duration_s * self._segment.rate_hz)
        mirrored = self._mirror_history(sample_count + self._get_crossfade_length())
        self._append_input(mirrored[:sample_count])
        self._crossfade_tail = mirrored[sample_count:]

    def write_silence(self, duration_s: float) -> None:
        """Fade out, end the segment, and advance the position by `duration_s` with exact zeros."""
        end_index = round((self.position_s + duration_s) * SAMPLE_RATE_HZ)
        self._fade_out_segment()
        self._enqueue_output(np.broadcast_to(np.float32(0), max(0, end_index - self._output_sample_count)))
        self._segment.output_start = self._output_sample_count

    def end_segment(self) -> None:
        """Flush the FIFO and the resampler to the output."""
        self._drain_fifo()
        if self._resampler is not None:
            self._enqueue_output(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        self._segment = ResamplerSegment(self._output_sample_count)
        self._resampler, self._is_fifo_configured = None, False

    def read_samples(self, max_count: int) -> MonoSamples:
        """Remove and return up to `max_count` output samples."""
        if self.unread_sample_count < max_count:
            self._drain_fifo()
        chunks = [np.zeros(0, np.float32)]
        remaining_count = max_count
        while self._output_chunks and remaining_count:
            chunk = self._output_chunks.popleft()
            if len(chunk) > remaining_count:
                self._output_chunks.appendleft(chunk[remaining_count:])
            chunks.append(chunk[:remaining_count])
            remaining_count -= len(chunks[-1])
        samples = np.concatenate(chunks)
        self.read_sample_count += len(samples)
        return samples

    def _configure_input(self, frame: av.AudioFrame) -> None:
        """Prepare for frames with the sample rate, layout and sample format of `frame`."""
        if frame.rate not in _SUPPORTED_RATES_HZ:
            raise HighlightdError(f"its sample rate of {frame.rate} Hz is outside 1 to 768 kHz")
        self._drain_fifo()
        if frame.rate != self._segment.rate_hz:
            self._fade_out_segment()
            self._begin_segment(frame.rate)
        self._fifo, self._is_fifo_configured = av.AudioFifo(), True

    def _begin_segment(self, rate_hz: int) -> None:
        self._segment.rate_hz = rate_hz
        if rate_hz != SAMPLE_RATE_HZ:
            self._resampler = soxr.ResampleStream(rate_hz, SAMPLE_RATE_HZ, 1)
        self._history = np.zeros(1, np.float32)
        fade_in_length = self._get_crossfade_length() if self._output_sample_count else 0
        self._crossfade_tail = np.zeros(fade_in_length, np.float32)

    def _fade_out_segment(self) -> None:
        if self._segment.rate_hz:
            self.conceal_loss(0.0)
            self._append_input(np.zeros_like(self._crossfade_tail))
            self.end_segment()

    def _get_crossfade_length(self) -> int:
        return round(_CROSSFADE_S * self._segment.rate_hz)

    def _mirror_history(self, sample_count: int) -> MonoSamples:
        return np.pad(self._history, (0, sample_count), "reflect")[len(self._history) :]

    def _drain_fifo(self) -> None:
        if (frame := self._fifo.read()) is not None:
            self._append_input(self._downmixer.downmix_frame(frame, self._gain))

    def _append_input(self, samples: MonoSamples) -> None:
        """Apply any pending cross-fade to `samples` in place, add them to the history, and resample them."""
        tail = self._crossfade_tail
        if overlap := min(len(tail), len(samples)):
            ramp = np.arange(len(tail), len(tail) - overlap, -1, dtype=np.float32)
            samples[:overlap] += (tail[:overlap] - samples[:overlap]) * (ramp / self._get_crossfade_length())
            self._crossfade_tail = tail[overlap:]
        history_length = round(_HISTORY_S * self._segment.rate_hz)
        history = samples if len(samples) >= history_length else np.concatenate((self._history, samples))
        self._history = history[-history_length:]
        self._resample_input(samples)

    def _resample_input(self, samples: MonoSamples) -> None:
        self._segment.input_length += len(samples)
        self._enqueue_output(samples if self._resampler is None else self._resampler.resample_chunk(samples))

    def _enqueue_output(self, samples: MonoSamples) -> None:
        unread_samples = samples[max(0, self.read_sample_count - self._output_sample_count) :]
        self._output_sample_count += len(samples)
        if len(unread_samples):
            self._output_chunks.append(unread_samples)
