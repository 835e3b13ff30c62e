"""The interface that every player client implements."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from highlightd.playback.timeline import Timeline

NOTICE_TITLE = "Highlights"
NOTICE_DURATION_MS = 1500
CLOCK_TIMEOUT_S = 2.0
CLOCK_POLL_INTERVAL_S = 0.05

type PlayerKind = Literal["mpv", "kodi", "jellyfin"]


@dataclass(frozen=True, slots=True)
class PvrMetadata:
    """A player's description of a recording that it streams from a PVR backend, without a file path."""

    title: str
    channel: str
    start_time: float
    """Unix time."""


@dataclass(frozen=True, slots=True)
class PlayerStatus:
    """A snapshot of what a player reports."""

    item: str
    """A path or URL, as the player names it."""
    clock_s: float
    """The time that the player displays, which may differ from the position in the recording."""
    is_paused: bool
    duration_s: float | None = None
    byte_offset: int | None = None
    size_bytes: int | None = None
    pvr_metadata: PvrMetadata | None = None
    is_concatenated: bool = False
    """True if `item` is the first of a recording's part files, and the player has all of them open as one."""
    session_id: str | None = None
    """A value that changes whenever playback of a file starts, or None if the player reports none."""


class Player(Protocol):
    """A short-lived connection. Each action opens a new one, so a player may restart at any time."""

    def ping(self) -> None:
        """Raise PlayerUnavailableError unless a player of this type responds."""

    def get_status(self) -> PlayerStatus:
        """Raise PlayerIdleError if no recording is playing."""

    def estimate_positions_s(self, status: PlayerStatus, timeline: Timeline) -> list[float]:
        """Return the positions that `status.clock_s` may correspond to, most likely first."""

    def get_max_drift_s(self, timeline: Timeline, position_s: float) -> float:
        """Return how far the player's clock may lag after a seek to `position_s`."""

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        """Seek, and wait until the player's clock reflects it."""

    def set_paused(self, is_paused: bool) -> None: ...

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        """Start playing a recording, even if the player is paused. `path_map` is `PlayerEndpoint.paths`."""

    def show_notice(self, notice: str) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class PlayerEndpoint:
    """One player, and how to connect to it."""

    name: str
    kind: PlayerKind
    state_key: str
    """The name of the viewer map that holds its history and settings. Unlike `name`, it identifies the device."""
    connect: Callable[[], Player]
    paths: Mapping[str, str] = field(default_factory=dict)
    """Maps each directory as this player names it to the daemon's path."""


@dataclass(frozen=True, slots=True)
class PlayerGroup:
    """A server whose players come and go."""

    name: str
    kind: PlayerKind
    list_endpoints: Callable[[], list[PlayerEndpoint]]
    """Queries the server. Raises PlayerIdleError instead of returning an empty list."""


def wait_for_clock(read_clock_s: Callable[[], float], origin_s: float, target_s: float) -> None:
    """Poll for at most `CLOCK_TIMEOUT_S`, until the clock is at least as near to `target_s` as to `origin_s`."""
    deadline = time.monotonic() + CLOCK_TIMEOUT_S
    while time.monotonic() < deadline:
        clock_s = read_clock_s()
        if abs(clock_s - target_s) <= abs(clock_s - origin_s):
            return
        time.sleep(CLOCK_POLL_INTERVAL_S)
