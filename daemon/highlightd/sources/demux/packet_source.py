"""Read a container's audio packets with libavformat, from its start or after a given packet."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice

import av
import msgspec
from av.container import InputContainer
from av.stream import Discard

from highlightd.errors import HighlightdError
from highlightd.sources.demux import signatures, wav_header
from highlightd.sources.demux.base import Track
from highlightd.sources.demux.container_streams import list_tracks, open_container
from highlightd.sources.demux.file_view import RecordingFileView
from highlightd.sources.demux.mp4_segments import Mp4SegmentLimiter
from highlightd.sources.demux.thread_coroutine import ThreadCoroutine
from highlightd.sources.faults import FaultLog
from highlightd.sources.written_bytes import WrittenBytesReader

log = logging.getLogger(__name__)

_MAX_CONSECUTIVE_ERRORS = 100
_SEEK_MARGIN_S = 2


class PacketLocation(msgspec.Struct):
    """Identifies a packet."""

    packet_count: int
    """The number of packets of its segment, up to and including this one."""
    stream_index: int
    pts: int | None
    packet_size: int
    byte_offset: int


class PacketSource:
    """Runs libavformat in a `ThreadCoroutine`, on the segment that starts at `segment_offset`.

    Only a fragmented MP4 file can have several segments. `container`, `view` and `tracks` are valid once the
    coroutine has returned a packet or has ended. The private methods run in the coroutine.
    """

    def __init__(
        self,
        reader: WrittenBytesReader,
        fault_log: FaultLog,
        segment_offset: int = 0,
        resume_after: PacketLocation | None = None,
    ) -> None:
        self.segment_offset = segment_offset
        self.container: InputContainer | None = None
        self.tracks: list[Track] = []
        self.segment_limiter: Mp4SegmentLimiter | None = None
        """Set for a fragmented MP4 file."""
        self._reader = reader
        self._fault_log = fault_log
        self._signature = reader.read(0, signatures.SIGNATURE_BYTES)
        self.coroutine = ThreadCoroutine(partial(self._produce_packets, resume_after))

    def close(self) -> None:
        self.coroutine.close()
        self._close_container()

    def _close_container(self) -> None:
        if self.container is not None:
            self.container.close()
            self.container = None

    def _produce_packets(self, target: PacketLocation | None) -> Iterator[av.Packet]:
        if target is None:
            return self._open_container(seek_target=None)
        if target.pts is not None:
            packets = self._open_container(seek_target=target)
            if self._skip_to_packet(packets, target):
                return packets
        log.info("cannot seek to pts %s; resuming by skipping %d packets", target.pts, target.packet_count)
        return islice(self._open_container(seek_target=None), target.packet_count, None)

    def _skip_to_packet(self, packets: Iterator[av.Packet], target: PacketLocation) -> bool:
        """Seek and consume `packets` up to and including `target`. Return False if it is not found."""
        assert target.pts is not None and self.container is not None
        if all(track.id != target.stream_index for track in self.tracks):
            raise HighlightdError(f"it has no audio stream {target.stream_index} to resume")
        stream = self.container.streams[target.stream_index]
        margin_ticks = round(_SEEK_MARGIN_S / (stream.time_base or 1))
        if self.view.seekable():
            try:
                self.container.seek(target.pts - margin_ticks, stream=stream)
            except av.FFmpegError as error:
                log.info("seeking to pts %d failed (%s); searching sequentially", target.pts, error)
        self.view.waits_for_data = True
        for packet in packets:
            if packet.stream_index != target.stream_index:
                continue
            if packet.pts is None or packet.pts > target.pts + margin_ticks:
                return False
            is_same_offset = packet.pos is None or self.view.to_file_offset(packet.pos) == target.byte_offset
            if (packet.pts, packet.size) == (target.pts, target.packet_size) and is_same_offset:
                return True
        return False

    def _create_view(self, seek_target: PacketLocation | None, *, must_seek: bool) -> RecordingFileView:
        is_matroska = signatures.is_matroska(self._signature)
        is_fragmented_mp4 = signatures.is_fragmented_mp4(self._reader)
        if is_matroska:  # an incomplete file has no index to seek by
            seekable = must_seek or (self._reader.is_complete and seek_target is None)
        elif is_fragmented_mp4 or signatures.is_mp3(self._signature):
            # If seekable, libavformat trims the end of an MP3 file, and indexes an MP4 file's fragments only
            # once. Unseekable, a growing and a complete file give the same samples.
            seekable = False
        else:
            seekable = self._reader.is_complete or seek_target is not None
        view = RecordingFileView(self._reader, self.coroutine, seekable=seekable)
        view.waits_for_data = not seekable  # opening a seekable file reads up to its end
        if is_matroska and seek_target is not None and not seekable:
            view.skip_clusters_before(seek_target.byte_offset)
        elif is_fragmented_mp4:
            self.segment_limiter = Mp4SegmentLimiter(self._reader, self.segment_offset)
            view.limit_read = self.segment_limiter.limit_read
            view.skip_range(0, self.segment_offset)
        return view

    def _open_container(
        self, seek_target: PacketLocation | None, *, must_seek: bool = False
    ) -> Iterator[av.Packet]:
        """Open or reopen the container, and return the packets of its audio tracks."""
        self._close_container()
        self.view, options = self._create_view(seek_target, must_seek=must_seek), {}
        if signatures.is_wav(self._signature):
            self.view.limit_read = partial(wav_header.limit_read_to_samples, self._reader)
            if not self._reader.is_complete:
                # Otherwise libavformat would end at the length that the header states when it is opened.
                options["ignore_length"] = "1"
        may_have_trailing_tracks = signatures.is_matroska(self._signature) and not self.view.seekable()
        try:
            self.container = open_container(self.view, options)
        except av.FFmpegError as error:
            if signatures.is_mp4(self._signature):
                raise HighlightdError("it is an MP4 file whose index is missing or damaged") from error
            if not may_have_trailing_tracks:
                raise HighlightdError("it is not a recording or audio file in a supported format") from error
        if self.container is None or (may_have_trailing_tracks and not self.container.streams):
            # The track list may follow the clusters, where only a seek in the complete file finds it.
            while not (self._reader.is_complete or self.coroutine.is_closing):
                self.coroutine.suspend_producer(needs_data=True)
            return self._open_container(seek_target, must_seek=True)
        self.tracks = list_tracks(self.container)
        if not self.tracks:
            qualifier = " that can be decoded" if self.container.streams.audio else ""
            raise HighlightdError(f"it has no audio track{qualifier}")
        return self._read_packets(self.container)

    def _read_packets(self, container: InputContainer) -> Iterator[av.Packet]:
        stream_indices = {track.id for track in self.tracks}
        for stream in container.streams:
            if stream.index not in stream_indices:
                stream.discard = Discard.all
        streams = [container.streams[index] for index in sorted(stream_indices)]
        error_count = 0
        while error_count < _MAX_CONSECUTIVE_ERRORS:
            try:
                # An empty packet flushes its decoder, so it is yielded only at the end.
                flush_packets = {}
                for packet in container.demux(*streams):
                    if packet.size:
                        error_count = 0
                        yield packet
                    else:
                        flush_packets[packet.stream_index] = packet
                yield from flush_packets.values()
                return
            except av.FFmpegError, IndexError:
                if not error_count:
                    self._fault_log.record_fault("unreadable bytes were skipped")
                error_count += 1
        self._fault_log.record_fault("the rest of the file is unreadable")
