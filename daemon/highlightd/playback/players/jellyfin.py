"""Control the sessions of a Jellyfin server as players."""

import time
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from highlightd.anchors import from_container_s, to_container_s
from highlightd.playback.errors import PlayerIdleError, RecordingUnavailableError
from highlightd.playback.path_mapping import map_to_player_item
from highlightd.playback.players.base import (
    NOTICE_DURATION_MS,
    NOTICE_TITLE,
    PlayerEndpoint,
    PlayerStatus,
    wait_for_clock,
)
from highlightd.playback.players.jellyfin_api import TICKS_PER_S, JellyfinServer, PlayState, Session
from highlightd.playback.settings import DEVICE_SEPARATOR, PlayerSettings
from highlightd.playback.timeline import Timeline
from highlightd.recording_paths import list_part_paths
from highlightd.text import make_printable

MAX_SESSION_AGE_S = 0.02
"""For this long a listed session is not requested again, so that querying all sessions takes one request."""


def list_jellyfin_endpoints(
    name: str, settings: PlayerSettings, path_map: Mapping[str, str]
) -> list[PlayerEndpoint]:
    """Return an endpoint for each session that `settings` selects. Raise PlayerIdleError if there is none."""
    url = str(settings.jellyfin).rstrip("/")
    server = JellyfinServer(url, Path(str(settings.token_file)))
    sessions = {
        label: session
        for label, session in _label_sessions(server.list_sessions()).items()
        if _is_match(settings.user, session.user_name)
        and _is_match(settings.device, label, session.device_name, session.device_id)
    }
    if not sessions:
        filters = {"device": settings.device, "user": settings.user}
        conditions = "".join(f", with {key} {value!r}" for key, value in filters.items() if value)
        raise PlayerIdleError(f"{server.label} has no session that accepts remote control{conditions}")
    return [
        PlayerEndpoint(
            name if settings.device and len(sessions) == 1 else f"{name}{DEVICE_SEPARATOR}{label}",
            "jellyfin",
            f"jellyfin:{session.device_id or session.id}",
            partial(JellyfinPlayer, server, session, time.monotonic()),
            path_map,
        )
        for label, session in sessions.items()
    ]


class JellyfinPlayer:
    """Implements `Player` for one session, which was listed at the `time.monotonic` value `listed_at`."""

    def __init__(self, server: JellyfinServer, session: Session, listed_at: float) -> None:
        self._server, self._session, self._listed_at = server, session, listed_at
        self._label = f"the device {session.device_name!r} of {server.label}"

    def close(self) -> None:
        """No connection outlives a request."""

    def ping(self) -> None:
        self._server.list_sessions()

    def get_status(self) -> PlayerStatus:
        is_current = time.monotonic() - self._listed_at < MAX_SESSION_AGE_S
        for session in [self._session] if is_current else self._server.list_sessions():
            if session.id == self._session.id and (item := session.now_playing_item) and item.path:
                play_state = session.play_state or PlayState()
                return PlayerStatus(
                    item.path, (play_state.position_ticks or 0) / TICKS_PER_S, play_state.is_paused
                )
        raise PlayerIdleError(f"{self._label} is not playing a recording")

    def estimate_positions_s(self, status: PlayerStatus, timeline: Timeline) -> list[float]:
        return [from_container_s(timeline.anchors, status.clock_s)]

    def get_max_drift_s(self, timeline: Timeline, position_s: float) -> float:
        return 0.0

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        target_s = max(0.0, to_container_s(timeline.anchors, position_s))
        self._server.send_command(
            self._session, "Playing/Seek", {"seekPositionTicks": round(target_s * TICKS_PER_S)}
        )
        wait_for_clock(lambda: self.get_status().clock_s, status.clock_s, target_s)

    def set_paused(self, is_paused: bool) -> None:
        self._server.send_command(self._session, "Playing/Pause" if is_paused else "Playing/Unpause", {})

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        # Jellyfin's items are files on its server, so the URL prefixes of other players do not apply.
        directories = {prefix: directory for prefix, directory in path_map.items() if "://" not in prefix}
        path = map_to_player_item(list_part_paths(recording_path)[0], directories)
        item_id = self._server.find_item_id(path)
        if item_id is None:
            raise RecordingUnavailableError(
                "That recording is not in Jellyfin's library", f"{self._server.label} has no item at {path!r}"
            )
        self._server.send_command(self._session, "Playing", {"playCommand": "PlayNow", "itemIds": item_id})

    def show_notice(self, notice: str) -> None:
        # Without TimeoutMs, the web client opens a modal dialog.
        message = {"Header": NOTICE_TITLE, "Text": notice, "TimeoutMs": NOTICE_DURATION_MS}
        self._server.send_command(self._session, "Message", {}, message)


def _label_sessions(sessions: list[Session]) -> dict[str, Session]:
    """Key each session by its device's name, with the start of its id if several have that name."""
    names = [make_printable(session.device_name or "unnamed") for session in sessions]
    counts = Counter(name.casefold() for name in names)
    labels = (
        name if counts[name.casefold()] == 1 else f"{name} ({str(session.id)[:8]})"
        for name, session in zip(names, sessions, strict=True)
    )
    return dict(sorted(zip(labels, sessions, strict=True), key=lambda pair: pair[0]))


def _is_match(expected: str | None, *values: str | None) -> bool:
    return expected is None or expected.casefold() in (value.casefold() for value in values if value)
