"""Parse EDL files, and detect advert breaks in comskip's `.txt` output."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from highlightd.errors import HighlightdError
from highlightd.sidecar_files import SidecarText, read_sidecar

ACTION_CUT, ACTION_SCENE_MARKER = b"0", b"2"
COMSKIP_ADVERT_PATTERN = re.compile(rb"FILE PROCESSING COMPLETE.*?^\s*\d+\s+\d+", re.DOTALL | re.MULTILINE)
COMSKIP_HEADER_BYTES = 4096


class EdlEntry(NamedTuple):
    start_s: float
    end_s: float
    action: bytes


def parse_entry(line: bytes) -> EdlEntry | None:
    """Return None if `line` is not `START END ACTION`."""
    with suppress(ValueError):
        start, end, action, *_ = line.split()
        return EdlEntry(_parse_seconds(start), _parse_seconds(end), action)
    return None


def parse_cuts(content: bytes) -> list[tuple[float, float]]:
    """Return `(start_s, end_s)` for each cut entry, in file order."""
    entries = map(parse_entry, SidecarText(content).lines)
    return [(entry.start_s, entry.end_s) for entry in entries if entry and entry.action == ACTION_CUT]


def has_comskip_adverts(recording: Path) -> bool:
    """Return True if comskip's `.txt` for `recording` exists and lists at least one advert break."""
    listing_path = recording.with_suffix(".txt")
    try:
        header = read_sidecar(listing_path.resolve())[:COMSKIP_HEADER_BYTES]
    except HighlightdError:
        return listing_path.exists()  # The player may be able to read a file that this process cannot.
    return COMSKIP_ADVERT_PATTERN.search(header) is not None


def _parse_seconds(field: bytes) -> float:
    """Accept `SECONDS`, `MM:SS` and `HH:MM:SS`."""
    total_s = 0.0
    for component in field.split(b":"):
        total_s = total_s * 60 + float(component)
    return total_s
