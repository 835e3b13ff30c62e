"""Chapters in FFmpeg's metadata format, which mpv's `--chapters-file` also reads."""

import re
from contextlib import suppress

from highlightd.errors import HighlightdError
from highlightd.exports.request import CHAPTER_TITLE, ExportRequest
from highlightd.sidecar_files import SidecarText

HEADER = b";FFMETADATA1"
OWN_CHAPTER_TAG = b"marked_by=highlightd"
CHAPTER_TEMPLATE = b"[CHAPTER] TIMEBASE=1/1000 START=%d END=%d title=%s " + OWN_CHAPTER_TAG

type Section = list[bytes]


def merge_highlights(content: bytes, request: ExportRequest) -> bytes:
    """Return `content` with highlightd's chapters replaced by those of `request`."""
    text = SidecarText(content)
    preamble, *sections = _split_sections(text.lines if any(text.lines) else [HEADER])
    if not b"".join(preamble).lstrip().startswith(HEADER[:-1]):
        raise HighlightdError(f"it is not an FFmetadata file; expected the header {HEADER.decode()!r}")
    foreign_sections = [section for section in sections if OWN_CHAPTER_TAG not in section]
    own_sections = [
        (CHAPTER_TEMPLATE % (start_ms, end_ms, CHAPTER_TITLE)).split()
        for start_ms, end_ms in request.compute_chapters_ms()
    ]
    merged_sections = sorted(foreign_sections + own_sections, key=_parse_start_s)
    if sorted(merged_sections) == sorted(sections):
        return content
    if not merged_sections and preamble == [HEADER]:
        return b""
    return text.join_lines(line for section in [preamble, *merged_sections] for line in section)


def _split_sections(lines: list[bytes]) -> list[Section]:
    sections: list[Section] = [[]]
    is_continuation = False
    for line in lines:
        if not is_continuation and line.startswith((b"[CHAPTER]", b"[STREAM]")):
            sections.append([])
        sections[-1].append(line)
        # An odd number of trailing backslashes escapes the line ending, so the next line continues a value.
        is_continuation = (len(line) - len(line.rstrip(b"\\"))) % 2 == 1
    return sections


def _parse_start_s(section: Section) -> float:
    """Return -1 for a stream section, so that it sorts first. FFmpeg's default time base is 1 ns."""
    text = b"\n".join(section)
    start = re.search(rb"^START=(\d{1,20})", text, re.MULTILINE)
    time_base = re.search(rb"^TIMEBASE=(\d{1,20})/(\d{1,20})", text, re.MULTILINE)
    if start and section[0].startswith(b"[CHAPTER]"):
        with suppress(ZeroDivisionError):
            return int(start[1]) * (int(time_base[1]) / int(time_base[2]) if time_base else 1e-9)
    return -1.0
