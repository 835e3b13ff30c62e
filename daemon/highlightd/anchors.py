"""Convert between recording positions and the clocks and byte offsets that players use.

Every function takes a recording's anchors in the order in which its source emitted them. Without anchors,
every clock equals the position.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

# The longest forward timestamp step that each player still counts as played time.
ENIGMA2_LONGEST_STEP_S = 10.0
KODI_LONGEST_STEP_S = 1.0


@dataclass(frozen=True, slots=True)
class Anchor:
    """Maps one position to a container time and a byte offset.

    Sources emit an anchor every few seconds and on each side of a discontinuity. The two anchors around a
    discontinuity have the same `byte_offset`, because the file has no data between them.
    """

    position_s: float
    container_s: float
    """The unwrapped container timestamp, minus the container's start time."""
    byte_offset: int
    part: int = 1
    """The 1-based number of the part file that `byte_offset` refers to."""


def to_container_s(anchors: Sequence[Anchor], position_s: float) -> float:
    """Return the container time of `position_s`, which mpv displays and which mpv and Kodi seek by."""
    if not anchors:
        return position_s
    anchor = anchors[_find_anchor_index(anchors, position_s)]
    return position_s + (anchor.container_s - anchor.position_s)


def from_container_s(anchors: Sequence[Anchor], container_s: float, near_s: float = 0.0) -> float:
    """Return the position of `container_s`, or of the closest container time in the recording.

    After a backward jump a container time can occur twice; the position closest to `near_s` is returned.
    """
    candidates = []
    for start_s, end_s, offset_s in _iter_constant_offset_spans(anchors):
        position_s = min(max(container_s - offset_s, start_s), end_s)
        error_s = round(abs(position_s + offset_s - container_s), 3)
        # The last span is unbounded: penalise extrapolation so that an earlier span with the time wins.
        overshoot_s = max(0.0, position_s - anchors[-1].position_s - 5.0) if anchors else 0.0
        candidates.append((error_s + overshoot_s / 2, abs(position_s - near_s), position_s))
    return min(candidates)[2]


def to_continuous_s(
    anchors: Sequence[Anchor], position_s: float, longest_step_s: float = ENIGMA2_LONGEST_STEP_S
) -> float:
    """Return the played time at `position_s`, excluding gaps longer than `longest_step_s`.

    The default gives Enigma2's clock. `KODI_LONGEST_STEP_S` gives Kodi's after playback without seeking.
    """
    gaps = _iter_gaps(anchors, longest_step_s)
    return position_s - sum(
        min(position_s, end_s) - start_s for start_s, end_s in gaps if start_s < position_s
    )


def from_continuous_s(
    anchors: Sequence[Anchor], continuous_s: float, longest_step_s: float = ENIGMA2_LONGEST_STEP_S
) -> float:
    """Return the position of the played time `continuous_s`: the inverse of `to_continuous_s`."""
    position_s = continuous_s
    for start_s, end_s in _iter_gaps(anchors, longest_step_s):
        if start_s <= position_s:
            position_s += end_s - start_s
    return position_s


def byte_at(anchors: Sequence[Anchor], position_s: float) -> tuple[int, int]:
    """Return (part number, byte offset) of the audio at `position_s`: the key of VDR's frame index."""
    if not anchors:
        return 1, 0
    index = _find_anchor_index(anchors, position_s)
    anchor = anchors[index]
    if index + 1 < len(anchors) and anchors[index + 1].part == anchor.part:
        return anchor.part, _estimate_byte_offset(anchor, position_s, anchor, anchors[index + 1])
    # The last anchor of a part has no successor, so extrapolate with the preceding byte rate.
    if index and anchors[index - 1].part == anchor.part:
        return anchor.part, _estimate_byte_offset(anchor, position_s, anchors[index - 1], anchor)
    return anchor.part, anchor.byte_offset


def _estimate_byte_offset(anchor: Anchor, position_s: float, earlier: Anchor, later: Anchor) -> int:
    """Extrapolate from `anchor` to `position_s` at the byte rate between `earlier` and `later`."""
    span_s = later.position_s - earlier.position_s
    bytes_per_s = (later.byte_offset - earlier.byte_offset) / span_s if span_s > 0 else 0.0
    return max(0, anchor.byte_offset + round((position_s - anchor.position_s) * bytes_per_s))


def _find_anchor_index(anchors: Sequence[Anchor], position_s: float) -> int:
    """Return the index of the last anchor at or before `position_s`, or 0 if there is none."""
    return max(0, bisect_right(anchors, position_s, key=attrgetter("position_s")) - 1)


def _iter_constant_offset_spans(anchors: Sequence[Anchor]) -> Iterator[tuple[float, float, float]]:
    """Yield (start_s, end_s, offset_s) for each span in which container time minus position is constant."""
    start_s = 0.0
    offset_s = to_container_s(anchors[:1], 0.0)
    for anchor in anchors:
        if abs(anchor.container_s - anchor.position_s - offset_s) > 1e-3:
            yield start_s, anchor.position_s, offset_s
            start_s, offset_s = anchor.position_s, anchor.container_s - anchor.position_s
    yield start_s, math.inf, offset_s


def _iter_gaps(anchors: Sequence[Anchor], longer_than_s: float) -> Iterator[tuple[float, float]]:
    """Yield (start_s, end_s) for each span of positions for which the file has neither audio nor video."""
    for before, after in pairwise(anchors):
        is_same_byte = (before.part, before.byte_offset) == (after.part, after.byte_offset)
        if is_same_byte and after.position_s - before.position_s > longer_than_s:
            yield before.position_s, after.position_s
