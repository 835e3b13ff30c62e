"""Compute the targets of `next` and `previous`. Pure functions, shared by every control."""

from collections.abc import Sequence

from highlightd.markers import Marker
from highlightd.protocol import Recording

POSITION_TOLERANCE_S = 0.25
"""A highlight that starts at most this far ahead of the position counts as started."""
RESTART_AFTER_S = 3.0
"""Less than this far into a highlight, `previous` goes to the preceding one instead of restarting it."""
LIVE_MARGIN_S = 3.0
"""Players stall or stop after a seek to the very end of a growing file."""
SKIP_NOTICES = {"next": "Next highlight", "previous": "Previous highlight"}


def find_next_highlight(
    highlights: Sequence[Marker], position_s: float, recording: Recording
) -> Marker | None:
    """Return the first highlight that starts after `position_s`, unless it is too near the live edge."""
    marker = next((marker for marker in highlights if marker.start > position_s + POSITION_TOLERANCE_S), None)
    # A feed's clock can jump back, which leaves markers beyond the end.
    end_s = recording.origin + recording.duration + LIVE_MARGIN_S
    return None if marker and get_seek_limit_s(recording) < marker.start <= end_s else marker


def find_previous_highlight(highlights: Sequence[Marker], position_s: float) -> Marker | None:
    """Return the highlight to restart or go back to. The first highlight is always restarted."""
    started = [marker for marker in highlights if marker.start <= position_s + POSITION_TOLERANCE_S]
    if len(started) > 1 and position_s - started[-1].start < RESTART_AFTER_S:
        return started[-2]
    return started[-1] if started else None


def get_no_target_notice(action: str, recording: Recording) -> str:
    """Return the on-screen notice for a `next` or `previous` action that has no target."""
    if recording.state == "skipped":
        return "This recording was not analysed"
    if action == "previous":
        return "No earlier highlight"
    if recording.state == "failed":
        return "The rest of this recording could not be analysed"
    return "Nothing ahead" if recording.state == "done" else "Nothing ahead yet"


def get_seek_limit_s(recording: Recording) -> float:
    """Return the greatest position that is safe to seek to."""
    return recording.origin + max(0.0, recording.duration - (LIVE_MARGIN_S if recording.live else 0.0))
