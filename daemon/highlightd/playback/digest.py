"""Digest mode, which seeks from the end of each highlight to the start of the next."""

import enum
import time

from highlightd.navigation import find_next_highlight, get_no_target_notice, get_seek_limit_s
from highlightd.playback.actions import ActionResult
from highlightd.playback.context import PlaybackContext
from highlightd.playback.player_state import DIGEST_HEARTBEAT_INTERVAL_S
from highlightd.selection import select_highlights
from highlightd.viewer_schema import DigestEnd, DigestState

MIN_JUMP_S = 2.0
"""Shorter gaps are played instead of skipped."""
MAX_SEEK_UNDERSHOOT_S = 15.0
"""A seek that ended up to this far before its target is not repeated, because the result would be equal."""
MAX_CAUGHT_UP_LAG_S = 10.0
LIVE_BUFFER_S = 2.0
"""An additional margin before the seek limit, because recorders write in bursts."""
END_MARGIN_S = 1.0
"""A digest ends this far before the end of a finished recording, where a player would close the file."""


class DigestEndReason(enum.Enum):
    """Why a digest ended. The values are the on-screen notices."""

    LIVE = "Live"
    COMPLETE = "End of digest"


def begin_digest(context: PlaybackContext, digest: DigestState) -> ActionResult:
    """Make the first jump of `digest`, and store it unless it has nothing to play.

    Afterwards `context.digest` is None if it was not stored.
    """
    context.digest = digest
    first_highlight = next(iter(context.select_highlights()), None)
    end_reason = None
    if first_highlight and digest.from_s <= first_highlight.start < context.position_s - MIN_JUMP_S:
        context.jump_to(
            first_highlight.start, first_highlight.id
        )  # The player resumed from a later position.
    else:
        end_reason = _make_due_jump(context, digest, is_automatic=False)
    if end_reason is None:
        context.update_state(digest=digest, digest_heartbeat_at=time.time(), digest_end=None)
        return ActionResult("Digest on")
    context.digest = None
    if end_reason is DigestEndReason.LIVE:
        return ActionResult(end_reason.value)
    if find_next_highlight(
        select_highlights(context.candidates, context.criteria), context.position_s, context.recording
    ):
        return ActionResult("No highlight fits in the digest's time")
    is_done = context.recording.state == "done"
    return ActionResult("No more highlights" if is_done else get_no_target_notice("next", context.recording))


def continue_digest(context: PlaybackContext, digest: DigestState) -> DigestEndReason | None:
    """Renew the heartbeat and make the jump that is due, if any. Return None while `digest` continues."""
    if abs(time.time() - context.digest_heartbeat_at) >= DIGEST_HEARTBEAT_INTERVAL_S:
        context.update_state(digest_heartbeat_at=time.time())
    if context.status.is_paused:
        return None
    if end_reason := _make_due_jump(context, digest, is_automatic=True):
        context.update_state(digest=None)
    return end_reason


def announce_digest_end(context: PlaybackContext, end_reason: DigestEndReason) -> None:
    """Show the notice in the player, and store it for the other controls."""
    context.update_state(digest_end=DigestEnd(end_reason.value, time.time()))
    context.player.show_notice(end_reason.value)


def _make_due_jump(
    context: PlaybackContext, digest: DigestState, *, is_automatic: bool
) -> DigestEndReason | None:
    """Highlights are selected again on every call, so that new markers and corrections apply."""
    position_s, recording = context.position_s, context.recording
    if not recording.live and recording.state == "done" and position_s >= recording.duration - END_MARGIN_S:
        return DigestEndReason.COMPLETE
    if is_automatic and _is_playing_last_target(context):
        return None
    highlights = context.select_highlights()
    for marker in highlights:
        if marker.start - MIN_JUMP_S <= position_s and (position_s < marker.end or not marker.final):
            return None
    if next_highlight := find_next_highlight(highlights, position_s, recording):
        context.jump_to(next_highlight.start, next_highlight.id, is_automatic=is_automatic)
        return None
    if digest.marker_ids is not None:
        return DigestEndReason.COMPLETE
    if not recording.live:
        return None if recording.state in ("waiting", "analysing") else DigestEndReason.COMPLETE
    if recording.state == "waiting" or recording.lag > MAX_CAUGHT_UP_LAG_S:
        return None
    live_position_s = get_seek_limit_s(recording) - LIVE_BUFFER_S
    if live_position_s - position_s > MIN_JUMP_S:
        context.jump_to(live_position_s, is_automatic=is_automatic)
    return DigestEndReason.LIVE


def _is_playing_last_target(context: PlaybackContext) -> bool:
    """A higher-scoring marker may displace the current highlight from the budget. It still plays to its end."""
    jump = context.last_jump
    return jump is not None and any(
        jump.target_s - MAX_SEEK_UNDERSHOOT_S <= context.position_s < marker.end
        for marker in context.candidates
        if marker.id == jump.marker_id and not marker.is_withdrawn
    )
