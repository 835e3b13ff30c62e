"""Merge contiguous decoded audio, so that the stages after the decoder run once for many packets."""

from av import AudioFrame

from highlightd.sources.demux.base import DecodedAudio, DemuxerSink

MAX_TIMESTAMP_ERROR_S = 0.003  # Matroska rounds timestamps to milliseconds
_MAX_DURATION_S = 0.5  # a longer batch would leave the processor's cache
_MARGIN_S = 2 * MAX_TIMESTAMP_ERROR_S


class AudioBatch:
    """Audio that a sink has agreed to receive in one call. See `DemuxerSink.get_batch_limit_s`.

    The sink makes no decision within a batch, so the result does not depend on where a batch ends. It can therefore
    end with the available data, and adds no latency. The owner must call `flush` before any other use of the sink.
    """

    def __init__(self) -> None:
        self._audio: DecodedAudio | None = None
        self._rate_hz = self._sample_count = 0
        self._start_s = self._limit_s = self._last_error_s = 0.0

    def try_append(
        self,
        frames: list[AudioFrame],
        timestamp_s: float | None,
        gain: float,
        byte_offset: int,
        sink: DemuxerSink,
    ) -> bool:
        """Take over `frames` and return True, unless `sink` must receive them in a call of their own."""
        if (audio := self._audio) is None:
            if timestamp_s is None or (limit_s := sink.get_batch_limit_s(timestamp_s) - _MARGIN_S) <= 0:
                return False
            audio = self._audio = DecodedAudio([], timestamp_s, byte_offset, gain)
            self._start_s, self._limit_s = timestamp_s, min(limit_s, _MAX_DURATION_S)
            self._rate_hz, self._sample_count = frames[0].rate, 0
        elapsed_s, sample_count = self._sample_count / self._rate_hz, 0
        error_s = self._last_error_s if timestamp_s is None else timestamp_s - self._start_s - elapsed_s
        if elapsed_s >= self._limit_s or abs(error_s) > MAX_TIMESTAMP_ERROR_S or gain != audio.gain:
            return False
        for frame in frames:
            if frame.rate != self._rate_hz:
                return False
            sample_count += frame.samples
        audio.frames += frames
        self._sample_count += sample_count
        self._last_error_s = error_s
        return True

    def flush(self, sink: DemuxerSink) -> None:
        """Pass the batch to `sink`, timed so that it ends where its last timestamp implies."""
        audio, self._audio = self._audio, None
        if audio is not None and audio.frames:
            audio.timestamp_s = self._start_s + self._last_error_s
            sink.on_audio(audio)
