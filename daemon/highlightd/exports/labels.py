"""Markers and corrections as a truth file, which `highlightd evaluate` and `highlightd train` read."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from highlightd.corrections import MARKED_CUE, REJECTED_CUE, Correction
from highlightd.errors import HighlightdError
from highlightd.exports.sidecar_writer import update_sidecar
from highlightd.markers import Marker
from highlightd.selection import SelectionCriteria, select_highlights

HEADER = b"kind,start,end,source,checksum"
SHOT_BEFORE_PEAK_S = 5.0
"""A truth file's highlight starts at the shot, whereas a marker includes the build-up."""


def format_labels(
    markers: Sequence[Marker], corrections: Sequence[Correction], criteria: SelectionCriteria
) -> bytes:
    """Return the truth file for the corrected `markers`. `criteria` select the detector's rows only."""
    selected = select_highlights(markers, structs.replace(criteria, lead_in_s=0.0))
    selected_ids = {marker.id for marker in selected}
    marks_s = [each.peak for each in corrections if each.kind == "mark" and not each.undone]
    rows = []
    for marker in markers:
        peaks_s = [marker.peak, *(mark_s for mark_s in marks_s if marker.start <= mark_s <= marker.end)]
        shot_s = max(marker.start, min(peaks_s) - SHOT_BEFORE_PEAK_S)
        is_selected_point = marker.id in selected_ids and criteria.every_point and marker.is_point
        if is_selected_point:
            rows.append((marker.start, marker.end, b"point", b"detector"))
        if REJECTED_CUE in marker.cues and marker.is_withdrawn:
            rows.append((marker.start, marker.end, b"ordinary", b"viewer"))
        elif MARKED_CUE in marker.cues:
            rows.append((shot_s, marker.end, b"highlight", b"viewer"))
        elif marker.id in selected_ids and (marker.score >= criteria.threshold or not is_selected_point):
            rows.append((shot_s, marker.end, b"highlight", b"detector"))
    lines = [
        _append_checksum(b"%s,%.3f,%.3f,%s" % (kind, start_s, end_s, source))
        for start_s, end_s, kind, source in sorted(rows)
    ]
    return b"".join(line + b"\n" for line in [HEADER, *lines])


def write_labels(content: bytes, path: Path, recording: Path) -> None:
    """Write `content` to `path`, unless that has a row which `format_labels` did not write."""

    def replace_content(old_content: bytes) -> bytes:
        for line_number, line in enumerate(old_content.splitlines(), start=1):
            if line and line not in (HEADER, _append_checksum(line.rpartition(b",")[0])):
                raise HighlightdError(
                    f"did not replace {str(path)!r}: line {line_number} is not an unedited export;"
                    " pass another --output"
                )
        return content

    update_sidecar(path, replace_content, recording)


def _append_checksum(row: bytes) -> bytes:
    return b"%s,%08x" % (row, zlib.crc32(row))
