"""Run the transport-stream kernel over a byte stream, and decode the frames that it extracts."""

import sys
from typing import cast

import av
import msgspec
import numpy as np
from av.codec.context import Flags2

from highlightd.sources.demux.base import ByteReader, DemuxerSink
from highlightd.sources.demux.decoder import AudioDecoder, create_packet
from highlightd.sources.faults import FaultLog
from highlightd_kernels.loader import kernels
from highlightd_kernels.mpegts import layout

PTS_CLOCK_HZ = 90_000
_READ_BUFFER_BYTES = 1280 * 1024  # one poll of a live HD recording needs one read
_DECODER_NAMES = {
    layout.AC3: "eac3",
    layout.AAC: "aac",
    layout.LATM: "aac_latm",
    layout.MP2: "mp2float",
    layout.MP3: "mp3float",
    layout.DTS: "dca",
}


class ScannerState(msgspec.Struct):
    """The state from which a `TransportScanner` resumes."""

    kernel_state: list[int]
    pid_cache: dict[int, int]
    payload: bytes


class TransportScanner:
    """Holds the arrays of `read_transport_event`, from `start_offset` on. The caller assigns `pid_roles`."""

    def __init__(self, reader: ByteReader, fault_log: FaultLog, start_offset: int = 0) -> None:
        self.pid_roles = np.zeros(layout.PID_COUNT, np.uint8)
        self.pid_cache = np.zeros(layout.PID_COUNT, np.int64)
        """By PID: what the kernel last reported, so that it skips repeated tables and limits ticks."""
        self._reader = reader
        self._fault_log = fault_log
        self._buffer = np.empty(_READ_BUFFER_BYTES, np.uint8)
        self._buffer_offset, self._buffer_length = start_offset, 0
        self._kernel_state = np.zeros(layout.STATE_SLOTS, np.int64)
        self._payload = np.zeros(layout.PAYLOAD_BYTES, np.uint8)
        # Indexing a memoryview is faster than indexing its array.
        self.state, self._payload_view = self._kernel_state.data, self._payload.data
        self._kernel_state[[layout.CONTINUITY, layout.PES_PTS, layout.CARRIED_PTS]] = -1
        self.state[layout.CURSOR] = start_offset
        self._decoders: dict[int, AudioDecoder] = {}
        """The current decoder, under its frame signature."""

    def read_event(self) -> int:
        return kernels.read_transport_event(
            self._buffer,
            self._buffer_length,
            self._buffer_offset,
            self.pid_roles,
            self.pid_cache,
            self._kernel_state,
            self._payload,
        )

    def refill_buffer(self, end_offset: int = sys.maxsize) -> bool:
        """Read from the cursor, up to `end_offset`, into the buffer. Return True if that yields new bytes."""
        previous_end = self._buffer_offset + self._buffer_length
        self._buffer_offset, self._buffer_length = self.state[layout.CURSOR], 0
        buffer = self._buffer[: max(0, end_offset - self._buffer_offset)]
        self._buffer_length = self._reader.read_into(buffer, self._buffer_offset)
        return self._buffer_length > 0 and self._buffer_offset + self._buffer_length > previous_end

    def terminate_payload(self) -> None:
        """Make the kernel emit the buffered frames, and not append the next packet to them."""
        self.state[layout.FRAMING] = self.state[layout.DISCONTINUITY] = 1

    def get_packet_body(self) -> tuple[bytes, bool]:
        """Return the payload of a TABLE_CHANGED or TICK event's packet, and whether it starts a unit."""
        start, end = self.state[layout.EVENT_START], self.state[layout.EVENT_END]
        return self._buffer[start:end].tobytes(), bool(self._buffer[end - layout.PACKET_BYTES + 1] & 0x40)

    def forward_video_tick(self, sink: DemuxerSink) -> None:
        """Pass the timestamp of a TICK event to `sink`."""
        packet_offset = self.state[layout.CURSOR] - self.state[layout.STRIDE]
        sink.on_video_timestamp(self.state[layout.EVENT_PTS] / PTS_CLOCK_HZ, packet_offset)

    def decode_frames(self, sink: DemuxerSink) -> bool:
        """Pass the audio of a FRAMES event to `sink`, or add it to the batch and return True."""
        event_fields = self.state[: layout.DAMAGED + 1].tolist()
        start, end, frame_count, pts, signature, byte_offset, has_data_loss = event_fields
        if has_data_loss or not frame_count or signature not in self._decoders:
            self.flush_batch(sink)
        if has_data_loss:
            self.state[layout.DAMAGED] = 0
            sink.on_data_loss()
        if not frame_count:
            return False
        if signature not in self._decoders:
            context = cast(av.AudioCodecContext, av.CodecContext.create(_DECODER_NAMES[signature >> 16], "r"))
            # Keep the priming frame that the AAC decoder drops from FAAC's streams, since it has a timestamp.
            context.flags2 |= Flags2.skip_manual
            self._decoders = {signature: AudioDecoder(context, self._fault_log)}
        packet = create_packet(self._payload_view[start:end])
        timestamp_s = None if pts < 0 else pts / PTS_CLOCK_HZ
        return self._decoders[signature].decode_packet(packet, sink, byte_offset, timestamp_s, frame_count)

    def flush_batch(self, sink: DemuxerSink) -> None:
        for decoder in self._decoders.values():
            decoder.batch.flush(sink)

    def adopt_track(self, other: TransportScanner) -> None:
        """Continue the audio track that `other` has read up to this scanner's cursor."""
        cursor, stride = self.state[layout.CURSOR], self.state[layout.STRIDE]
        self._kernel_state[:], self._payload[:] = other._kernel_state, other._payload
        self.state[layout.CURSOR], self.state[layout.STRIDE] = cursor, stride
        self._decoders = other._decoders
        for decoder in self._decoders.values():
            decoder.fault_log = self._fault_log

    def save_state(self) -> ScannerState:
        return ScannerState(
            kernel_state=self._kernel_state.tolist(),
            pid_cache={int(pid): int(self.pid_cache[pid]) for pid in np.flatnonzero(self.pid_cache != 0)},
            payload=bytes(self._payload_view[: self.state[layout.FILL]]),
        )

    def restore_state(self, state: ScannerState) -> None:
        self._kernel_state[:] = state.kernel_state
        self.pid_cache[list(state.pid_cache)] = list(state.pid_cache.values())
        self._payload_view[: len(state.payload)] = state.payload
        self._buffer_offset = self.state[layout.CURSOR]
        self._validate_kernel_state()

    def close(self) -> None:
        self._decoders.clear()

    def _validate_kernel_state(self) -> None:
        """Raise ValueError for offsets outside the buffers, because the kernel has no bounds checks."""
        view = self.state
        scan, start, fill = view[layout.SCAN], view[layout.PES_START], view[layout.FILL]
        remaining, stride, cursor = view[layout.PES_REMAINING], view[layout.STRIDE], view[layout.CURSOR]
        capacity = layout.PAYLOAD_BYTES - (0 if view[layout.FRAMING] else layout.PACKET_BYTES)
        if min(scan, start, remaining, cursor) < 0 or not max(scan, start) <= fill <= capacity:
            raise ValueError(
                f"demuxer state out of bounds: {scan=}, {start=}, {fill=}, {remaining=}, "
                f"{cursor=}; expected no negative value and scan, start <= fill <= {capacity}"
            )
        if stride not in (0, 188, 192, 204):
            raise ValueError(f"packet stride {stride}; expected 0, 188, 192 or 204")
