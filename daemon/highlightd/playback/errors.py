"""Exceptions raised by playback, and their descriptions for a viewer."""

from typing import ClassVar, NamedTuple

from highlightd.errors import HighlightdError
from highlightd.paths import DaemonUnreachableError

AMBIGUOUS_RECORDING_NOTICE = "Cannot tell which recording this is"


class Problem(NamedTuple):
    """A machine-readable code, and text for a viewer that contains no path, address or option."""

    code: str
    notice: str


class PlaybackError(HighlightdError):
    """The base class of playback errors. `str(error)` is the technical detail, `notice` is for a viewer."""

    code: ClassVar[str]
    notice: str


class PlayerUnavailableError(PlaybackError):
    """The player cannot be controlled. This class itself means that it is unreachable."""

    code = "player_unreachable"
    notice = "Cannot reach the player. Is it switched on?"


class PlayerIdleError(PlayerUnavailableError):
    """The player responds, but is not playing a recording."""

    code = "player_idle"
    notice = "No recording is playing"


class NoPlayerError(PlayerUnavailableError):
    """No player is configured or discovered."""

    code = "no_player"
    notice = "No player is connected"


class UnknownPlayerError(PlayerUnavailableError):
    """No player has the requested name."""

    code = "unknown_player"
    notice = "That player is no longer available"


class ActionRejectedError(PlaybackError):
    """The action is not possible in the current state."""

    code = "rejected"

    def __init__(self, notice: str, detail: str) -> None:
        super().__init__(detail)
        self.notice = notice


class UnknownRecordingError(ActionRejectedError):
    """The recording is not in the catalog, or its path could not be determined."""

    code = "unknown_recording"

    def __init__(self, detail: str, notice: str = "highlightd does not watch this recording") -> None:
        super().__init__(notice, detail)


class RecordingUnavailableError(ActionRejectedError):
    """The recording cannot be opened in a player."""

    code = "recording_unavailable"


def describe_error(error: Exception) -> Problem:
    """Return the code and the viewer's notice for any exception raised by an action."""
    if isinstance(error, PlaybackError):
        return Problem(error.code, error.notice)
    if isinstance(error, DaemonUnreachableError):
        return Problem("no_daemon", "highlightd is not running")
    return Problem("failed", "That did not work. Please try again")
