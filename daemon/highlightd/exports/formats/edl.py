"""Scene markers in EDL syntax: Kodi's `.edl` and Tvheadend's `.sm`."""

from codecs import BOM_UTF8
from pathlib import Path

from highlightd.edl import ACTION_SCENE_MARKER, has_comskip_adverts, parse_entry
from highlightd.errors import HighlightdError
from highlightd.exports.request import ExportRequest, SidecarConflictError
from highlightd.sidecar_files import SidecarText, read_sidecar

OWN_ENTRY_DURATION_MS = 987
"""Identifies highlightd's entries. Players put a scene marker at an entry's end and ignore its start."""


def merge_highlights(content: bytes, request: ExportRequest) -> bytes:
    """Return `content` with highlightd's scene markers replaced by those of `request`."""
    text = SidecarText(content)
    ends_ms = sorted({max(start_ms, OWN_ENTRY_DURATION_MS) for start_ms in request.compute_starts_ms()})
    own_lines = [
        b"%.3f\t%.3f\t%s" % ((end_ms - OWN_ENTRY_DURATION_MS) / 1000, end_ms / 1000, ACTION_SCENE_MARKER)
        for end_ms in ends_ms
    ]
    lines = [line for line in text.lines if not _is_own_entry(line)] + own_lines
    return content if sorted(lines) == sorted(text.lines) else text.join_lines(lines)


def check_advert_list_conflict(content: bytes, recording: Path) -> None:
    """Raise SidecarConflictError if adding entries to the EDL `content` would hide an advert list.

    Kodi reads only the first list that has entries, and tries the EDL before comskip's or BeyondTV's.
    """
    lines = content.removeprefix(BOM_UTF8).splitlines()
    if any(parse_entry(line) and not _is_own_entry(line) for line in lines):
        return
    beyond_tv_path = recording.with_name(f"{recording.name}.chapters.xml")
    if has_comskip_adverts(recording) or beyond_tv_path.exists():
        advert_list_path = beyond_tv_path if beyond_tv_path.exists() else recording.with_suffix(".txt")
        raise SidecarConflictError(
            f"it would hide the adverts in {advert_list_path.name!r} from Kodi; set output_edl=1 in comskip"
        )


def is_edl_used_by_tvheadend(recording: Path) -> bool:
    """Return True if Tvheadend gets highlightd's markers from the `.edl`, so that `.sm` would repeat them.

    Tvheadend reads the `.edl` only if comskip's `.txt` has no entries. Recent versions add the `.sm` to either.
    """
    try:
        lines = SidecarText(read_sidecar(recording.with_suffix(".edl"))).lines
    except HighlightdError:
        return False  # No markers could be exported to it either.
    return any(map(_is_own_entry, lines)) and not has_comskip_adverts(recording)


def _is_own_entry(line: bytes) -> bool:
    entry = parse_entry(line)
    return (
        entry is not None
        and entry.action == ACTION_SCENE_MARKER
        and abs((entry.end_s - entry.start_s) * 1000 - OWN_ENTRY_DURATION_MS) < 0.01
    )
