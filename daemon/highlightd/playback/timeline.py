"""The range of a recording that a player has open, with its container timestamps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

from highlightd.anchors import Anchor
from highlightd.playback.backends.base import MarkerSource
from highlightd.protocol import Recording
from highlightd.recording_paths import get_part_number, is_vdr_directory, list_parts

MIN_BACKWARD_JUMP_S = 1.0


@dataclass(frozen=True, slots=True)
class Timeline:
    """The positions from `first_s` to `last_s` of a recording, which the player can seek to."""

    recording: Recording
    anchors: Sequence[Anchor]
    """Container times are relative to the start of the item that the player has open."""
    first_s: float = 0.0
    last_s: float = math.inf


def load_timeline(marker_source: MarkerSource, recording: Recording, open_path: Path | None) -> Timeline:
    """Return the timeline of the file `open_path`, or of all the files of `recording` if that is None."""
    anchors = marker_source.get_anchors(recording.path, sparse=True)
    has_several_parts = bool(anchors) and anchors[-1].part > 1
    if open_path and not is_vdr_directory(open_path):
        part_number = get_part_number(open_path) or 1
        if has_several_parts or part_number > 1:
            return _build_part_timeline(recording, marker_source.get_anchors(recording.path), part_number)
    if not has_backward_jump(anchors):
        return Timeline(recording, anchors)
    anchors = marker_source.get_anchors(recording.path)  # Seeking by byte offset needs every anchor.
    return Timeline(recording, _concatenate_parts(recording, anchors) if has_several_parts else anchors)


def has_backward_jump(anchors: Sequence[Anchor]) -> bool:
    """Return True if the container timestamps ever decrease, so that one may match two positions."""
    return any(
        after.container_s < before.container_s - MIN_BACKWARD_JUMP_S for before, after in pairwise(anchors)
    )


def _concatenate_parts(recording: Recording, anchors: Sequence[Anchor]) -> Sequence[Anchor]:
    """Return `anchors` with byte offsets in the concatenation of the parts, or unchanged if one is inaccessible."""
    parts = list_parts(recording.path)
    try:
        start_offsets = accumulate((path.stat().st_size for path in parts.values()), initial=0)
        offsets = dict(zip(parts, start_offsets, strict=False))
        return [
            replace(anchor, byte_offset=offsets[anchor.part] + anchor.byte_offset, part=1)
            for anchor in anchors
        ]
    except OSError, KeyError:
        return anchors


def _build_part_timeline(recording: Recording, anchors: Sequence[Anchor], part_number: int) -> Timeline:
    """Return the timeline of one part file, where the player counts from the file's first timestamp."""
    part_anchors = [anchor for anchor in anchors if anchor.part == part_number]
    if not part_anchors:
        return Timeline(recording, [], first_s=math.inf)
    first, last = part_anchors[0], part_anchors[-1]
    span_bytes = last.byte_offset - first.byte_offset
    # The duration before the first anchor, estimated from the part's mean bit rate.
    head_s = first.byte_offset * (last.position_s - first.position_s) / span_bytes if span_bytes else 0.0
    origin_s = first.container_s - head_s if part_number > 1 else 0.0
    return Timeline(
        recording,
        [replace(anchor, container_s=anchor.container_s - origin_s) for anchor in part_anchors],
        first_s=first.position_s - head_s if part_number > 1 else 0.0,
        last_s=last.position_s if part_number < anchors[-1].part else math.inf,
    )
