"""VDR's `marks`. Marks alternate between begin and end, so they are written in pairs and never merged."""

import logging
import re
import struct
from bisect import bisect_right
from pathlib import Path

from highlightd.anchors import byte_at
from highlightd.errors import HighlightdError
from highlightd.exports.request import ExportRequest, SidecarConflictError
from highlightd.selection import merge_spans
from highlightd.sidecar_files import SidecarText, read_sidecar

INDEX_ENTRY_STRUCT = struct.Struct("<Q")
OFFSET_BITS, KEY_FRAME_BIT, PART_SHIFT = 40, 47, 48
DEFAULT_FRAMES_PER_S = 25.0
MAX_INDEX_BYTES = 64 << 20
MAX_GOP_FRAMES = 500
OWN_MARK_PATTERN = re.compile(rb"(\S+) highlightd \1")
"""The comment repeats the timecode, so a mark that the viewer has moved does not match."""

logger = logging.getLogger(__name__)


def merge_highlights(content: bytes, request: ExportRequest) -> bytes:
    """Return the marks for `request`. Raise SidecarConflictError if `content` has a foreign mark."""
    text = SidecarText(content)
    if any(line.strip() and not OWN_MARK_PATTERN.fullmatch(line.strip()) for line in text.lines):
        raise SidecarConflictError(
            "it contains the viewer's or markad's marks, and adding marks could swap the kept and cut ranges"
        )
    if not request.highlights:
        return b""
    frames_per_s = _read_frame_rate(request.recording)
    index = _VdrFrameIndex(request.recording)
    mark_frames: list[int] = []
    for start_s, end_s in merge_spans(request.highlights):
        begin_frame = index.find_key_frame(index.find_frame(*byte_at(request.anchors, start_s)), direction=-1)
        end_frame = index.find_key_frame(index.find_frame(*byte_at(request.anchors, end_s)), direction=1)
        if mark_frames and begin_frame <= mark_frames[-1]:
            mark_frames[-1] = max(mark_frames[-1], end_frame)
        elif begin_frame < end_frame:
            mark_frames += [begin_frame, end_frame]
    timecodes = [_format_timecode(frame, frames_per_s) for frame in mark_frames]
    return text.join_lines(b"%s highlightd %s" % (timecode, timecode) for timecode in timecodes)


class _VdrFrameIndex:
    """Maps byte offsets to frame numbers. Timestamps cannot, because VDR does not count lost frames."""

    def __init__(self, recording: Path) -> None:
        path = recording / "index"
        if not (path.is_file() and INDEX_ENTRY_STRUCT.size <= path.stat().st_size <= MAX_INDEX_BYTES):
            raise HighlightdError(
                f"{str(path)!r} is missing, empty or over {MAX_INDEX_BYTES >> 20} MB; run `vdr --genindex`"
            )
        self._content = path.read_bytes()
        self._frames = range(len(self._content) // INDEX_ENTRY_STRUCT.size)

    def find_frame(self, part_number: int, byte_offset: int) -> int:
        """Return the number of the frame that contains `byte_offset`."""
        return max(0, bisect_right(self._frames, (part_number, byte_offset), key=self._get_location) - 1)

    def find_key_frame(self, frame: int, *, direction: int) -> int:
        """Return the nearest key frame in `direction` (1 or -1), or else in the opposite one, or `frame`."""
        for step in (direction, -direction):
            for candidate in self._frames[frame::step][:MAX_GOP_FRAMES]:
                if self._get_entry(candidate) >> KEY_FRAME_BIT & 1:
                    return candidate
        return frame

    def _get_entry(self, frame: int) -> int:
        return INDEX_ENTRY_STRUCT.unpack_from(self._content, frame * INDEX_ENTRY_STRUCT.size)[0]

    def _get_location(self, frame: int) -> tuple[int, int]:
        """Return `(part_number, byte_offset)`."""
        entry = self._get_entry(frame)
        return entry >> PART_SHIFT, entry & (1 << OFFSET_BITS) - 1


def _read_frame_rate(recording: Path) -> float:
    for line in SidecarText(read_sidecar(recording / "info")).lines:
        if match := re.match(rb"F\s+([1-9]\d{0,2}(\.\d+)?)", line):
            return float(match[1])
    logger.debug("%r states no frame rate; using VDR's default, %g", str(recording), DEFAULT_FRAMES_PER_S)
    return DEFAULT_FRAMES_PER_S


def _format_timecode(frame: int, frames_per_s: float) -> bytes:
    """Return `H:MM:SS.FF`, which VDR parses as `round(seconds * frames_per_s) + FF`."""
    seconds = int(frame / frames_per_s)
    return b"%d:%02d:%02d.%02d" % (
        seconds // 3600,
        seconds // 60 % 60,
        seconds % 60,
        frame - int(seconds * frames_per_s + 0.5),
    )
