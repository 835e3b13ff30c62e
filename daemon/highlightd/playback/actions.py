"""The actions that need only a `PlaybackContext`: skips, changes of criteria and corrections."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from highlightd.constraints import MAX_LEAD_IN_S
from highlightd.navigation import SKIP_NOTICES, find_previous_highlight, get_no_target_notice
from highlightd.playback.backends.base import CorrectionStore
from highlightd.playback.context import PlaybackContext
from highlightd.playback.errors import ActionRejectedError
from highlightd.playback.watched_highlight import find_watched_highlight
from highlightd.protocol import RequestRefusedError

THRESHOLD_STEP = 0.1
LEAD_IN_STEP_S = 5.0


@dataclass(frozen=True, slots=True)
class ActionResult:
    """The result of a playback action."""

    notice: str
    """The on-screen text. To avoid spoilers, it never gives the count or positions of highlights."""
    position_s: float | None = None
    """The target of the seek, or None if the action made none."""


def skip_to_highlight(context: PlaybackContext, direction: Literal["next", "previous"]) -> ActionResult:
    if direction == "next":
        marker = context.find_next_highlight()
    else:
        marker = find_previous_highlight(context.select_highlights(), context.position_s)
    if marker is None:
        return ActionResult(get_no_target_notice(direction, context.recording))
    return ActionResult(SKIP_NOTICES[direction], context.jump_to(marker.start, marker.id))


def undo_skip(context: PlaybackContext) -> ActionResult:
    context.update_state(digest=None)  # Digest mode would skip the same range again.
    position_s = context.undo_jump()
    return ActionResult("Nothing to undo" if position_s is None else "Back", position_s)


def step_threshold(context: PlaybackContext, step: float) -> ActionResult:
    current = context.criteria.threshold
    threshold = round(min(max(current + step, THRESHOLD_STEP), 1 - THRESHOLD_STEP), 2)
    # If `current` is outside the clamping range, clamping must not reverse the step's direction.
    threshold = max(threshold, current) if step > 0 else min(threshold, current)
    context.update_state(threshold=threshold)
    return ActionResult(f"Sensitivity {1 - threshold:.0%}")


def step_lead_in(context: PlaybackContext, step_s: float) -> ActionResult:
    lead_in_s = min(max(context.criteria.lead_in_s + step_s, 0.0), MAX_LEAD_IN_S)
    context.update_state(lead_in_s=lead_in_s)
    return ActionResult(f"Lead-in +{lead_in_s:g} s")


def toggle_every_point(context: PlaybackContext) -> ActionResult:
    context.update_state(every_point=not context.criteria.every_point)
    return ActionResult("Highlights only" if context.criteria.every_point else "Every point")


def mark_position(context: PlaybackContext) -> ActionResult:
    with _open_correction_store(context) as store:
        store.mark_highlight(context.recording.id, round(context.position_s, 3))
    return ActionResult("Marked as a highlight")


def reject_watched_highlight(context: PlaybackContext) -> ActionResult:
    with _open_correction_store(context) as store:
        marker = find_watched_highlight(
            context.candidates, context.criteria, context.position_s, context.last_jump
        )
        if marker is None:
            return ActionResult("No highlight here")
        if marker.is_withdrawn:
            return ActionResult("Highlight already removed")
        store.reject_highlight(context.recording.id, marker_id=marker.id)
    return ActionResult("Highlight removed")


def undo_correction(context: PlaybackContext) -> ActionResult:
    with _open_correction_store(context) as store:
        if not store.get_corrections(context.recording.id):
            return ActionResult("No correction to undo")
        correction = store.undo_correction(context.recording.id).correction
    return ActionResult("Mark removed" if correction.kind == "mark" else "Highlight restored")


@contextmanager
def _open_correction_store(context: PlaybackContext) -> Iterator[CorrectionStore]:
    if context.correction_store is None:
        raise ActionRejectedError(
            "Corrections need the highlightd service",
            "corrections are stored by the daemon, but this recording was analysed without it",
        )
    try:
        yield context.correction_store
    except RequestRefusedError as error:
        raise ActionRejectedError("That correction could not be saved", str(error)) from error
