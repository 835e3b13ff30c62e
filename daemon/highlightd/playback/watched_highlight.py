"""Determine which highlight a viewer refers to when pressing `reject`."""

from collections.abc import Sequence
from dataclasses import replace

from highlightd.corrections import REJECTED_CUE
from highlightd.markers import Marker, sort_by_start
from highlightd.selection import SelectionCriteria, select_highlights
from highlightd.viewer_schema import JumpState

REACTION_TIME_S = 3.0
"""A key pressed this soon after playback advanced on its own refers to what was playing before."""
MAX_TIME_AFTER_END_S = 10.0


def find_watched_highlight(
    candidates: Sequence[Marker], criteria: SelectionCriteria, position_s: float, last_jump: JumpState | None
) -> Marker | None:
    """Return the highlight that is playing at `position_s`, lead-in included, or that has just ended.

    The result may be a rejected marker, so that a repeated key press does not reach a neighbouring highlight.
    """
    rejected = [marker for marker in candidates if REJECTED_CUE in marker.cues]
    highlights = sort_by_start([*select_highlights(candidates, criteria), *rejected])
    if last_jump and last_jump.target_s <= position_s:
        if last_jump.is_automatic and position_s - last_jump.target_s < REACTION_TIME_S:
            return _find_last_started(highlights, last_jump.origins_s[-1])
        for marker in candidates:
            # The target may be below the threshold, or have had a longer lead-in, than `criteria` give.
            if marker.id == last_jump.marker_id:
                if position_s <= marker.end:
                    return marker
                highlights = sort_by_start([*highlights, replace(marker, start=last_jump.target_s)])
    earlier_s = position_s - REACTION_TIME_S
    earlier = _find_last_started(highlights, earlier_s)
    return earlier if earlier and earlier_s <= earlier.end else _find_last_started(highlights, position_s)


def _find_last_started(highlights: Sequence[Marker], position_s: float) -> Marker | None:
    """Return the last highlight that started by `position_s` and ended at most MAX_TIME_AFTER_END_S before."""
    return next(
        (
            marker
            for marker in reversed(highlights)
            if marker.start <= position_s <= marker.end + MAX_TIME_AFTER_END_S
        ),
        None,
    )
