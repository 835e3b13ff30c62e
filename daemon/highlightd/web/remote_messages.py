"""The requests and results of the phone page. Only `Graph` and a requested rating contain spoilers."""

from typing import Annotated

from msgspec import Meta, Struct

from highlightd.constraints import LeadInSeconds, Minutes, Threshold, UnixTimeSeconds
from highlightd.http_routes import RequestBody
from highlightd.playback.settings import Action
from highlightd.protocol import BoundedString, NonNegativeInt, RecordingOrder, RecordingState
from highlightd.selection import SelectionCriteria
from highlightd.viewer_schema import DigestEnd

MAX_PAGE_SIZE = 100


class RecordingSearch(RequestBody):
    """A page of the recordings that are not skipped."""

    query: BoundedString = ""
    """Words that must all occur in the title, the channel or the file name."""
    sort: RecordingOrder = "newest"
    offset: NonNegativeInt = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_SIZE)] = 20
    include_rating: bool = False


class PlayerRequest(RequestBody):
    """A request about one player."""

    player: BoundedString | None = None
    """The player's name. If null, the one that is playing."""


class PlayerCommand(PlayerRequest):
    """The base class of requests that change a player."""

    expires_at: UnixTimeSeconds | None = None
    """The server's Unix time after which the command is refused, so that it cannot run after a stall."""


class ActionCommand(PlayerCommand, kw_only=True):
    """Perform an action of the remote control."""

    action: Action


class PauseCommand(PlayerCommand, kw_only=True):
    """Pause or resume."""

    paused: bool


class CriteriaCommand(PlayerCommand):
    """Change the player's criteria. Null leaves a criterion unchanged."""

    threshold: Threshold | None = None
    lead_in_s: LeadInSeconds | None = None
    every_point: bool | None = None
    digest_minutes: Minutes | None = None


class OpenCommand(PlayerCommand, kw_only=True):
    """Play a recording."""

    recording_id: NonNegativeInt


class JumpCommand(PlayerCommand, kw_only=True):
    """Seek to a marker of the recording that is playing."""

    recording_id: NonNegativeInt
    marker_id: NonNegativeInt


class CommandResult(Struct, frozen=True):
    """The outcome of a command."""

    notice: str = ""
    """Text for the viewer; empty if there is nothing to report."""


class RecordingSummary(Struct, frozen=True, kw_only=True):
    """A recording without its duration, which would reveal extra time."""

    id: int
    title: str
    channel: str
    start_time: float | None
    sport: str
    state: RecordingState
    live: bool
    playable: bool
    """False for a feed or a capture, which has no file."""
    rating: int | None = None
    """From 1 to 5. Null unless it was requested and the analysis is complete."""
    path_suffix: str = ""
    """The end of the path, if the title, channel and date do not tell this recording from another."""


class RecordingPage(Struct, frozen=True):
    """The result of a search."""

    recordings: list[RecordingSummary]
    has_more: bool


class RemoteProblem(Struct, frozen=True):
    """Why no recording can be controlled."""

    code: str
    """Such as `no_player`, `player_unreachable`, `player_idle` or `unknown_recording`."""
    notice: str
    """Text for a viewer."""


class RemoteState(Struct, frozen=True, kw_only=True):
    """What a player is doing. Exactly one of `playing` and `problem` is null."""

    playing: RecordingSummary | None = None
    player: str | None = None
    """The name of the player that has `playing` open."""
    paused: bool = False
    digest_active: bool = False
    digest_end: DigestEnd | None = None
    criteria: SelectionCriteria | None = None
    problem: RemoteProblem | None = None
    time: float
    """The server's Unix time, from which a client derives `expires_at`."""


class GraphMarker(Struct, frozen=True):
    """A highlight on the graph."""

    id: int
    start: float
    peak: float


class Graph(Struct, frozen=True, kw_only=True):
    """The highlights and the excitement curve of the recording that is playing."""

    recording_id: int
    duration: float
    position: float
    curve: list[float]
    """Values from 0 to 1, evenly spaced over `duration`."""
    markers: list[GraphMarker]
    digest_s: float
    """The length of a digest from `position`."""
