"""Decode audio packets at a level that does not depend on the channel layout."""

import av

from highlightd.sources.demux.audio_batch import AudioBatch
from highlightd.sources.demux.base import DecodedAudio, DemuxerSink
from highlightd.sources.faults import FaultLog

# Downmixing before the inverse transform saves decoding time; it stops at stereo because mono could cancel.
# The CRC check rejects corrupt frames, which would resemble ball hits. Dynamic range compression is off to
# preserve the crowd's peak level.
_AC3_OPTIONS = {"downmix": "stereo", "err_detect": "crccheck+explode", "drc_scale": "0"}
# The decoder normalises its downmix against clipping, so the level would change between 2.0 and 5.1. These
# gains, indexed by the A/52 audio coding mode, restore `Downmixer`'s weights for the front channels at the
# usual mix levels.
_AC3_GAINS = (1.0, 1.0, 1.0, 1.5946, 1.3536, 1.9481, 1.5, 2.0946)
_AC3_HEADER_BYTES = 7
_DEPENDENT_STREAM_TYPE = 1


class AudioDecoder:
    """Decodes the packets of one track, and records decoding errors as faults."""

    def __init__(self, context: av.AudioCodecContext, fault_log: FaultLog) -> None:
        self.batch = AudioBatch()
        self._context = context
        self.fault_log = fault_log
        self._is_ac3 = context.name in ("ac3", "eac3")
        self._has_other_substreams = False
        self._gain = 1.0
        context.thread_count = 1
        if self._is_ac3:
            context.options = dict(_AC3_OPTIONS)

    def decode_packet(
        self,
        packet: av.Packet,
        sink: DemuxerSink,
        byte_offset: int,
        timestamp_s: float | None = None,
        expected_frame_count: int = 0,
    ) -> bool:
        """Add the audio of `packet` to `batch` and return True, or else pass both to `sink` and return False.

        A data loss is reported if frames are missing. `timestamp_s` is used only if the packet has no timestamp.
        """
        try:
            frames = self._decode_ac3(packet) if self._is_ac3 else self._context.decode(packet)
        except av.FFmpegError:
            frames, expected_frame_count = [], 1
        if frames and frames[0].pts is not None:
            timestamp_s = frames[0].time
            for frame in frames:
                frame.pts = None  # AudioFifo rejects timestamps with jitter
        has_data_loss = len(frames) < expected_frame_count
        if (
            frames
            and not has_data_loss
            and self.batch.try_append(frames, timestamp_s, self._gain, byte_offset, sink)
        ):
            return True
        self.batch.flush(sink)
        if frames:
            sink.on_audio(DecodedAudio(frames, timestamp_s, byte_offset, self._gain))
        if has_data_loss:
            self.fault_log.record_fault("some audio could not be decoded")
            sink.on_data_loss()
        return False

    def reset_state(self) -> None:
        """Prepare for a packet that does not follow the previous one."""
        self._context.flush_buffers()

    def _decode_ac3(self, packet: av.Packet) -> list[av.AudioFrame]:
        """Decode the main programme. The decoder rejects a packet that also has other E-AC-3 substreams."""
        if self._has_other_substreams and (data := _extract_main_substream(packet)) is not None:
            if not data:
                return []
            pts, time_base, packet = packet.pts, packet.time_base, create_packet(data)
            if pts is not None:
                packet.pts, packet.time_base = pts, time_base
        self._gain = _get_ac3_gain(packet)
        try:
            return self._context.decode(packet)
        except av.FFmpegError:
            if self._has_other_substreams or _extract_main_substream(packet) is None:
                raise
        self._has_other_substreams = True
        return self._decode_ac3(packet)


def create_packet(data: bytes | memoryview) -> av.Packet:
    """Return a copy of `data`. An allocated packet has the padding that decoders may read; a wrapped one does not."""
    packet = av.Packet(len(data))
    packet.update(data)
    return packet


def _is_eac3_frame(frame: memoryview) -> bool:
    return frame[5] >> 3 > 10


def _extract_main_substream(packet: av.Packet) -> bytes | None:
    """Return independent substream 0 and its dependent substreams (A/52 annex E); None if there is no other."""
    data, main_frames, is_main = memoryview(packet), [], True
    while len(data) >= _AC3_HEADER_BYTES and data[:2] == b"\x0b\x77" and _is_eac3_frame(data):
        size = 2 * (int.from_bytes(data[2:4]) & 0x7FF) + 2
        if data[2] >> 6 != _DEPENDENT_STREAM_TYPE:
            is_main = not data[2] & 0x38
        if is_main:
            main_frames.append(data[:size])
        data = data[size:]
    main_data = b"".join([*main_frames, data])
    return main_data if len(main_data) < packet.size else None


def _get_ac3_gain(packet: av.Packet) -> float:
    header = memoryview(packet)
    if len(header) < _AC3_HEADER_BYTES:
        return 1.0
    return _AC3_GAINS[header[4] >> 1 & 7 if _is_eac3_frame(header) else header[6] >> 5]
