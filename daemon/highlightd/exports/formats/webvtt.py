"""Chapters in WebVTT, for a web player's `<track kind="chapters">`."""

import re
from itertools import groupby

from highlightd.errors import HighlightdError
from highlightd.exports.request import CHAPTER_TITLE, ExportRequest
from highlightd.sidecar_files import SidecarText

HEADER = b"WEBVTT"
OWN_IDENTIFIER_PATTERN = re.compile(rb"highlightd-\d+")
CUE_START_PATTERN = re.compile(rb"\s*(?:(\d{1,6}):)?(\d\d):(\d\d\.\d+)\s*-->")

type Block = list[bytes]


def merge_highlights(content: bytes, request: ExportRequest) -> bytes:
    """Return `content` with highlightd's cues replaced by those of `request`."""
    text = SidecarText(content)
    preamble, *blocks = [list(run) for has_text, run in groupby(text.lines, key=bool) if has_text] or [
        [HEADER]
    ]
    if not preamble[0].startswith(HEADER):
        raise HighlightdError(f"it is not a WebVTT file; expected the header {HEADER.decode()!r}")
    foreign_blocks = [block for block in blocks if not OWN_IDENTIFIER_PATTERN.fullmatch(block[0].strip())]
    own_blocks = [_build_cue(start_ms, end_ms) for start_ms, end_ms in request.compute_chapters_ms()]
    timed_blocks = _assign_start_times(foreign_blocks) + _assign_start_times(own_blocks)
    merged_blocks = [block for _, block in sorted(timed_blocks, key=lambda pair: pair[0])]
    if merged_blocks == blocks:
        return content
    if not merged_blocks and preamble == [HEADER]:
        return b""
    return text.join_lines([*preamble, *(line for block in merged_blocks for line in [b"", *block])])


def _build_cue(start_ms: int, end_ms: int) -> Block:
    timing = b"%s --> %s" % (_format_timestamp(start_ms), _format_timestamp(end_ms))
    return [b"highlightd-%d" % start_ms, timing, CHAPTER_TITLE]


def _assign_start_times(blocks: list[Block]) -> list[tuple[float, Block]]:
    """Return a sort key with each block. A note or style block takes the start of the preceding cue."""
    timed_blocks = []
    start_s = -1.0
    for block in blocks:
        if match := next(filter(None, map(CUE_START_PATTERN.match, block[:2])), None):
            start_s = int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3])
        timed_blocks.append((start_s, block))
    return timed_blocks


def _format_timestamp(time_ms: int) -> bytes:
    seconds, milliseconds = divmod(time_ms, 1000)
    return b"%02d:%02d:%02d.%03d" % (seconds // 3600, seconds // 60 % 60, seconds % 60, milliseconds)
