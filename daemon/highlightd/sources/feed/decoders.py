"""Decode a feed's bytes in memory, with one decoder for each kind of format."""

import math
from abc import ABC, abstractmethod
from collections import deque
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from highlightd.feed_protocol import MAX_BLOCK_BYTES, PCM_SAMPLE_BYTES, StreamFormat
from highlightd.sources.demux.base import DecodedAudio, DemuxerSink
from highlightd.sources.demux.decoder import AudioDecoder
from highlightd.sources.demux.transport import TransportDemuxer
from highlightd.sources.faults import FaultLog
from highlightd.sources.feed.clock import SenderClock
from highlightd.sources.pcm import LOW_RATE_FAULT, MAX_FLOAT_PEAK, MIN_RELIABLE_RATE_HZ, create_pcm_frame
from highlightd.sources.tracks.selector import TrackSelector
from highlightd.sources.tracks.track import TrackChoice

_PCM_DTYPES = {"s16le": "<i2", "f32le": "<f4"}
_CODEC_NAMES = {"adts": "aac", "ac3": "eac3"}
# The timeline corrects an overlap by dropping whole frames, so they must be short.
_PCM_FRAMES_PER_SECOND = 10


class StreamDecoder(ABC):
    """Decodes one stream. `clock` receives the stream's own timestamps, and offsets in its bytes."""

    wrap_period_s = math.inf

    def __init__(self, clock: SenderClock) -> None:
        self._clock = clock
        self.byte_count = 0
        """The number of bytes appended."""
        self.time_s = 0.0
        """The timestamp of the next frame, for a format that carries none."""

    @abstractmethod
    def append_data(self, data: bytes) -> None:
        """Add the next bytes. Call it only after `run_step` has returned False."""

    @abstractmethod
    def run_step(self) -> bool:
        """Decode at most a second of audio. Return False if more data is needed."""

    @abstractmethod
    def mark_complete(self) -> None:
        """Declare the end of the stream, so that `run_step` also decodes the buffered tail."""

    @property
    def notices(self) -> list[str]:
        """The programmes and tracks among which a rule can choose."""
        return []

    def describe_missing_audio(self) -> str:
        return "it has no audio that can be decoded in the stated format"


def create_decoder(
    stream: StreamFormat, choice: TrackChoice, clock: SenderClock, fault_log: FaultLog
) -> StreamDecoder:
    if stream.format in PCM_SAMPLE_BYTES:
        return _PcmDecoder(stream, clock, fault_log)
    if stream.format in _CODEC_NAMES:
        return _ElementaryStreamDecoder(_CODEC_NAMES[stream.format], clock, fault_log)
    return _TransportStreamDecoder(choice, clock, fault_log)


class _PcmDecoder(StreamDecoder):
    def __init__(self, stream: StreamFormat, clock: SenderClock, fault_log: FaultLog) -> None:
        super().__init__(clock)
        self._stream = stream
        self._fault_log = fault_log
        if stream.rate_hz < MIN_RELIABLE_RATE_HZ:
            fault_log.record_fault(LOW_RATE_FAULT)
        self._samples: NDArray[np.int16] | NDArray[np.float32] = np.zeros(0, np.float32)

    def append_data(self, data: bytes) -> None:
        samples = np.frombuffer(data, _PCM_DTYPES[self._stream.format])
        if samples.dtype.kind == "f" and not np.abs(samples).max() <= MAX_FLOAT_PEAK:
            self._fault_log.record_fault("f32le samples are NaN or far beyond the full scale of 1")
        self._samples = samples.reshape(-1, self._stream.channel_count)
        self.byte_count += len(data)

    def run_step(self) -> bool:
        if not len(self._samples):
            return False
        rate_hz, byte_offset = self._stream.rate_hz, self.byte_count - self._samples.nbytes
        samples, self._samples = self._samples[:rate_hz], self._samples[rate_hz:]
        frame_length = rate_hz // _PCM_FRAMES_PER_SECOND
        frames = [
            create_pcm_frame(samples[start : start + frame_length], rate_hz)
            for start in range(0, len(samples), frame_length)
        ]
        self._clock.on_audio(DecodedAudio(frames, self.time_s, byte_offset))
        self.time_s += len(samples) / rate_hz
        return True

    def mark_complete(self) -> None:
        """PCM blocks hold whole frames, so there is no tail."""


class _ElementaryStreamDecoder(StreamDecoder, DemuxerSink):
    """Splits raw ADTS or AC-3 into frames with libavcodec's parser, which needs no probing."""

    def __init__(self, codec_name: str, clock: SenderClock, fault_log: FaultLog) -> None:
        super().__init__(clock)
        self._codec_name = codec_name
        self._fault_log = fault_log
        self._parser = self._create_context()
        self._decoder = AudioDecoder(self._create_context(), fault_log)
        self._packets: deque[av.Packet] = deque()
        self._byte_offset = 0
        self._frame_duration_s = 0.0

    def append_data(self, data: bytes) -> None:
        # The parser buffers until it finds a frame.
        if self.byte_count - self._byte_offset > MAX_BLOCK_BYTES:
            self._fault_log.record_fault("unreadable bytes were skipped")
            self._parser, self._byte_offset = self._create_context(), self.byte_count
        self.byte_count += len(data)
        self._packets.extend(self._parser.parse(data))

    def run_step(self) -> bool:
        if not self._packets:
            return False
        packet = self._packets.popleft()
        self._decoder.decode_packet(packet, self, self._byte_offset, self.time_s)
        self._byte_offset += packet.size
        self.time_s += self._frame_duration_s  # An undecodable frame lasts as long as its predecessor.
        return True

    def mark_complete(self) -> None:
        self._packets.extend(self._parser.parse())

    def on_audio(self, audio: DecodedAudio) -> None:
        self._frame_duration_s = audio.compute_duration_s()
        self._clock.on_audio(audio)

    def on_data_loss(self) -> None:
        self._clock.on_data_loss()

    def _create_context(self) -> av.AudioCodecContext:
        return cast(av.AudioCodecContext, av.CodecContext.create(self._codec_name, "r"))


class _TransportStreamDecoder(StreamDecoder):
    """Runs a `TransportDemuxer`, whose reader it is. It retains only the bytes that the demuxer may need."""

    wrap_period_s = TransportDemuxer.wrap_period_s

    def __init__(self, choice: TrackChoice, clock: SenderClock, fault_log: FaultLog) -> None:
        super().__init__(clock)
        self.is_complete = False
        self._buffer = bytearray()
        self._demuxer = TransportDemuxer(self, fault_log)
        self._selector = TrackSelector(self._demuxer, clock, fault_log, choice)

    @property
    def notices(self) -> list[str]:
        return self._selector.notices

    def append_data(self, data: bytes) -> None:
        del self._buffer[: self._get_buffer_index(self._demuxer.history_offset)]
        self._buffer += data
        self.byte_count += len(data)

    def run_step(self) -> bool:
        if self._selector.run_step():
            return True
        if self._demuxer.has_ended:
            self._selector.flush()
        return False

    def mark_complete(self) -> None:
        self.is_complete = True

    def describe_missing_audio(self) -> str:
        return self._selector.describe_missing_audio()

    def read_into(self, buffer: NDArray[np.uint8], offset: int) -> int:
        start = self._get_buffer_index(offset)
        with memoryview(self._buffer)[start : start + len(buffer)] as data:
            buffer.data[: len(data)] = data
            return len(data)

    def _get_buffer_index(self, offset: int) -> int:
        return offset - (self.byte_count - len(self._buffer))
