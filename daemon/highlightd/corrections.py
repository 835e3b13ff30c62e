"""A viewer's corrections, and their effect on markers.

A correction is an interval of the recording, not a marker id, so that it also applies after a reanalysis.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from msgspec import Struct

from highlightd.markers import Marker, sort_by_score, sort_by_start

MARKED_CUE = "marked"
REJECTED_CUE = "rejected"
FIRST_MARKED_ID = 1_000_000
"""The marker that a correction adds has this id plus the correction's."""
MAX_CORRECTIONS_PER_RECORDING = 1000
# A viewer presses the key after the play, so most of an added marker precedes its position.
MARK_BEFORE_S = 15.0
MARK_AFTER_S = 8.0

type CorrectionKind = Literal["mark", "reject"]


class Correction(Struct, frozen=True):
    """One "mark this" or "not a highlight". The field names are persisted and are part of the protocol."""

    id: int
    """From 1 within a recording, in the order of creation."""
    kind: CorrectionKind
    start: float
    peak: float
    """The marked position, or the peak of the rejected marker."""
    end: float
    undone: bool = False
    """An undone correction is retained, so that its id is not reused and subscribers drop its marker."""


def create_mark(correction_id: int, position_s: float, end_limit_s: float) -> Correction:
    """Return the correction that adds a highlight around `position_s`, ending by `end_limit_s`."""
    start_s, end_s = max(position_s - MARK_BEFORE_S, 0.0), min(position_s + MARK_AFTER_S, end_limit_s)
    return Correction(correction_id, "mark", round(start_s, 3), position_s, max(round(end_s, 3), position_s))


def create_rejection(correction_id: int, marker: Marker) -> Correction:
    """Return the correction that removes `marker`."""
    return Correction(correction_id, "reject", marker.start, marker.peak, marker.end)


def find_marker_at(markers: Iterable[Marker], position_s: float) -> Marker | None:
    """Return the highest-scoring marker that holds `position_s` and is not withdrawn."""
    holding = (
        marker for marker in markers if marker.start <= position_s <= marker.end and not marker.is_withdrawn
    )
    return next(iter(sort_by_score(holding)), None)


def apply_corrections(markers: Iterable[Marker], corrections: Sequence[Correction]) -> list[Marker]:
    """Return the detector's `markers` in start order, with `corrections` applied from first to last.

    Every id of the input remains, and each mark contributes one more. That marker has a score of 0 if the
    mark is undone or raised one of the detector's instead, so a client can apply the result by overwriting.
    """
    markers_by_id = {marker.id: marker for marker in markers}
    for correction in corrections:
        if correction.kind == "mark":
            markers_by_id |= {marker.id: marker for marker in _apply_mark(correction, markers_by_id.values())}
        elif not correction.undone:
            markers_by_id |= {
                marker.id: replace(marker, score=0.0, cues={REJECTED_CUE: 1.0})
                for marker in markers_by_id.values()
                if _is_same_moment(marker, correction) and not marker.is_withdrawn
            }
    return sort_by_start(markers_by_id.values())


def _apply_mark(mark: Correction, markers: Iterable[Marker]) -> list[Marker]:
    """Return the markers that `mark` changes. An existing marker is preferred, as it locates the play."""
    withdrawn = Marker(FIRST_MARKED_ID + mark.id, mark.start, mark.peak, mark.end, 0.0, {}, final=True)
    if mark.undone:
        return [withdrawn]
    target = find_marker_at(markers, mark.peak) or withdrawn
    return [withdrawn, replace(target, score=1.0, cues=target.cues | {MARKED_CUE: 1.0})]


def _is_same_moment(marker: Marker, rejection: Correction) -> bool:
    """Return True if the two intervals share at least half of the shorter one."""
    overlap_s = min(marker.end, rejection.end) - max(marker.start, rejection.start)
    return overlap_s >= min(marker.end - marker.start, rejection.end - rejection.start) / 2
