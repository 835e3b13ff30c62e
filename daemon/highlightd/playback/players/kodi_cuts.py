"""Convert between container time and Kodi's clock, which excludes the ranges in a cut list.

comskip writes advert breaks as EDL cuts by default.
"""

import re
from pathlib import Path

from highlightd.anchors import to_container_s
from highlightd.edl import has_comskip_adverts, parse_cuts
from highlightd.errors import HighlightdError
from highlightd.once_logger import OnceLogger
from highlightd.playback.players.base import PlayerStatus
from highlightd.playback.timeline import Timeline
from highlightd.sidecar_files import read_sidecar

type CutList = list[tuple[float, float]]
"""Sorted, non-overlapping (start, end) ranges in container seconds."""

VIDEOREDO_CUT_PATTERN = re.compile(rb"^<Cut>\s*(\d+):(\d+)", re.MULTILINE)
VIDEOREDO_TICKS_PER_S = 10_000_000

_once_logger = OnceLogger("unreadable cut lists")


def load_active_cuts(status: PlayerStatus, timeline: Timeline) -> CutList:
    """Return the cuts that Kodi applies to the item that it is playing."""
    recording = timeline.recording
    cuts = _read_cut_list(recording.path, is_pvr_item=status.pvr_metadata is not None)
    if cuts and status.duration_s and recording.state == "done":
        # Kodi reads the list only when playback starts. The duration it reports shows whether it has this one.
        uncut_duration_s = to_container_s(timeline.anchors, recording.duration)
        cut_duration_s = subtract_cuts(cuts, uncut_duration_s)
        if abs(status.duration_s - uncut_duration_s) < abs(status.duration_s - cut_duration_s):
            return []
    return cuts


def subtract_cuts(cuts: CutList, container_s: float) -> float:
    """Convert container time to Kodi's clock."""
    return container_s - sum(min(end, container_s) - start for start, end in cuts if start < container_s)


def add_cuts(cuts: CutList, clock_s: float) -> float:
    """Convert Kodi's clock to container time."""
    for start_s, end_s in cuts:
        if start_s <= clock_s:
            clock_s += end_s - start_s
    return clock_s


def _read_cut_list(recording_path: Path, *, is_pvr_item: bool) -> CutList:
    """Kodi prefers a VideoReDo project to the EDL. Tvheadend prefers comskip's `.txt`, which has no cuts."""
    try:
        if is_pvr_item and has_comskip_adverts(recording_path):
            return []
        project = b"" if is_pvr_item else read_sidecar(recording_path.with_suffix(".Vprj"))
        ranges = [
            (int(start) / VIDEOREDO_TICKS_PER_S, int(end) / VIDEOREDO_TICKS_PER_S)
            for start, end in VIDEOREDO_CUT_PATTERN.findall(project)
        ] or parse_cuts(read_sidecar(recording_path.with_suffix(".edl")))
    except (HighlightdError, OSError) as error:
        _once_logger.log_warning(
            recording_path, "assuming that Kodi applies no cuts to %r: %s", str(recording_path), error
        )
        return []
    cuts: CutList = []
    for start_s, end_s in ranges:
        # Kodi ignores a cut that overlaps an earlier entry.
        if start_s < end_s and all(end_s <= start or end <= start_s for start, end in cuts):
            cuts.append((start_s, end_s))
    return sorted(cuts)
