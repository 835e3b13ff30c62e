"""Write a highlight reel: clips cut at key frames and concatenated without re-encoding."""

import os
from collections.abc import Iterable
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream

from highlightd.disk_sync import sync_to_disk
from highlightd.errors import HighlightdError
from highlightd.exports.clip_reader import ClipReader, TimedPacket, split_at_discontinuities
from highlightd.exports.request import ExportRequest
from highlightd.exports.sidecar_writer import create_temporary_sibling
from highlightd.recording_paths import VDR_DIRECTORY_SUFFIX
from highlightd.selection import merge_spans
from highlightd.sources.tracks.track import TrackChoice

MUXER_BY_SUFFIX = {
    ".ts": "mpegts",
    ".mkv": "matroska",
    ".mka": "matroska",
    ".webm": "webm",
    ".mp4": "mp4",
    ".m4a": "mp4",
    ".mov": "mov",
}
MPEG_SUFFIXES = (VDR_DIRECTORY_SUFFIX, ".m2ts", ".mts", ".trp", ".tp", ".mpg", ".mpeg", ".vob")
"""Recordings whose reel is a transport stream by default."""


def resolve_reel_path(requested_path: Path | None, recording: Path) -> Path:
    """Return the output path, after checking that its suffix is supported and that it does not exist.

    The default is in the working directory: next to `recording`, the DVR and the daemon would index it.
    """
    suffix = recording.suffix.lower()
    if suffix not in MUXER_BY_SUFFIX:
        suffix = ".ts" if suffix in MPEG_SUFFIXES else ".mkv"
    path = requested_path or Path(f"{recording.stem}-highlights{suffix}")
    if path.suffix.lower() not in MUXER_BY_SUFFIX:
        raise HighlightdError(f"the reel path {str(path)!r} must end in one of {', '.join(MUXER_BY_SUFFIX)}")
    if os.path.lexists(path):
        raise HighlightdError(f"{str(path)!r} exists, and a reel never replaces a file")
    return path


def write_reel(request: ExportRequest, path: Path, choice: TrackChoice) -> None:
    """Create `path`, which must not exist. A failure leaves no file. `choice` is that of the analysis."""
    clips = split_at_discontinuities(merge_spans(request.highlights), request.anchors)
    if not clips:
        raise HighlightdError(f"there is no highlight to cut from {str(request.recording)!r}")
    with create_temporary_sibling(path) as temporary_path:
        try:
            reader = ClipReader(request.recording, request.anchors, choice)
            track = reader.find_analysed_track(clips)
            muxer_name = MUXER_BY_SUFFIX[path.suffix.lower()]
            with temporary_path.open("wb") as file, av.open(file, "w", muxer_name) as output:
                concatenator = _ClipConcatenator(output)
                for clip in clips:
                    with reader.open_clip(clip) as container:
                        streams = reader.select_streams(container, track)
                        concatenator.append_clip(streams, reader.read_packets(container, streams, clip))
        except (av.FFmpegError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise HighlightdError(f"cannot cut {str(path)!r} from this recording: {reason}") from error
        sync_to_disk(temporary_path)
        # Exclusive creation detects a file that appeared meanwhile, even without hard link support.
        path.touch(exist_ok=False)
        temporary_path.chmod(path.stat().st_mode)
        temporary_path.replace(path)


class _ClipConcatenator:
    """Shifts each clip's timestamps to follow the previous clip, and multiplexes its packets."""

    def __init__(self, output: OutputContainer) -> None:
        self._output = output
        self._output_streams: list[Stream] = []
        self._last_dts_s: dict[int, float] = {}
        self._end_s = 0.0

    def append_clip(self, input_streams: list[Stream], packets: Iterable[TimedPacket]) -> None:
        output_stream_by_index = self._map_streams(input_streams)
        start_s = self._end_s
        for packet, time_s in packets:
            assert packet.stream
            output_stream = output_stream_by_index.get(packet.stream.index)
            if output_stream is None or packet.pts is None:
                continue
            tick_s = float(packet.time_base)
            shift_ticks = round((start_s + time_s) / tick_s) - packet.pts
            packet.pts += shift_ticks
            if packet.dts is not None:
                # Muxers require strictly increasing DTS, which a damaged recording may not have.
                min_dts = round(self._last_dts_s.get(output_stream.index, -60.0) / tick_s) + 1
                packet.dts = max(packet.dts + shift_ticks, min_dts)
                if packet.dts > packet.pts:
                    continue
                self._last_dts_s[output_stream.index] = packet.dts * tick_s
            self._end_s = max(self._end_s, start_s + time_s + max(packet.duration or 0, 1) * tick_s)
            packet.stream = output_stream
            self._output.mux(packet)

    def _map_streams(self, input_streams: list[Stream]) -> dict[int, Stream]:
        """Map input stream indices to output streams of the same codec. The first clip defines those."""
        if not self._output_streams:
            for input_stream in input_streams:
                stream = self._output.add_stream_from_template(input_stream, opaque=True)
                stream.disposition = input_stream.disposition & ~Disposition.default
                if all(other.type != stream.type for other in self._output_streams):
                    stream.disposition |= Disposition.default
                stream.metadata.update({"language": input_stream.language} if input_stream.language else {})
                self._output_streams.append(stream)
        output_stream_by_index, unmapped_streams = {}, list(self._output_streams)
        for input_stream in input_streams:
            for stream in unmapped_streams:
                if _get_codec_id(stream) == _get_codec_id(input_stream):
                    output_stream_by_index[input_stream.index] = stream
                    unmapped_streams.remove(stream)
                    break
        mapped_types = {stream.type for stream in output_stream_by_index.values()}
        if mapped_types != {stream.type for stream in self._output_streams}:
            raise ValueError("its codecs change between highlights")
        return output_stream_by_index


def _get_codec_id(stream: Stream) -> int:
    assert stream.codec_context
    return stream.codec_context.codec.id
