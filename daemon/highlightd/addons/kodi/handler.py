"""Handle the add-on's request by running the playback controller on the status that it reports."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import msgspec

from highlightd.addons.kodi.messages import KodiRequest, KodiResponse, KodiStatus, KodiTimeline
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.context import PlaybackContext
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.player_state import get_active_digest
from highlightd.playback.players.base import Player, PlayerEndpoint, PlayerStatus
from highlightd.playback.players.kodi_clock import KodiClock, parse_status
from highlightd.playback.players.registry import build_player_source
from highlightd.playback.settings import PlaybackSettings
from highlightd.playback.timeline import Timeline
from highlightd.selection import merge_spans

FRACTION_DIGITS = 4
STATE_KEY_PREFIX = "kodi-addon:"


class ReportedPlayer(KodiClock):
    """Implements `Player` with a reported status, and records the commands for the response."""

    def __init__(self, status: PlayerStatus) -> None:
        self._status = status
        self.seek_s: float | None = None
        self.notice: str | None = None
        self.is_paused: bool | None = None

    def ping(self) -> None:
        """The request shows that the player is running."""

    def close(self) -> None:
        """There is no connection to close."""

    def get_status(self) -> PlayerStatus:
        return self._status

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        """The add-on completes the seek before it sends another request."""
        self.seek_s = self.to_clock_s(status, timeline, position_s)
        self._status = replace(status, clock_s=self.seek_s)

    def set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused

    def show_notice(self, notice: str) -> None:
        self.notice = notice

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        raise PlayerUnavailableError("the Kodi add-on cannot open a recording")


def handle_kodi_request(
    backend: PlaybackBackend, settings: PlaybackSettings, request: KodiRequest
) -> KodiResponse:
    """Perform the request's action, or without one advance the digest."""
    status = parse_reported_status(request.status)
    endpoint = build_addon_endpoint(settings, request.player, lambda: player)
    if not endpoint.state_key.startswith(STATE_KEY_PREFIX):
        # The state is shared with JSON-RPC clients, whose status has no session id.
        status = replace(status, session_id=None)
    player: ReportedPlayer = ReportedPlayer(status)
    controller = PlaybackController(backend, settings, endpoints=[endpoint], is_polled=True)
    if request.action:
        controller.perform_action(request.action)
        is_digest_active = get_active_digest(backend.state_store.load_state(endpoint.state_key)) is not None
    else:
        is_digest_active = controller.advance_digest()
    timeline = None
    if request.include_timeline:
        with controller.open_context() as context:
            timeline = _build_timeline(context)
    return KodiResponse(player.seek_s, player.notice, player.is_paused, is_digest_active, timeline)


def build_addon_endpoint(
    settings: PlaybackSettings, name: str, connect: Callable[[], Player]
) -> PlayerEndpoint:
    """Return the endpoint of an add-on. With the name of a configured Kodi, it has that player's state and paths."""
    configured = settings.collect_players().get(name)
    if configured and configured.kodi:
        source = build_player_source(name, configured, settings.paths | configured.paths)
        assert isinstance(source, PlayerEndpoint)
        return replace(source, connect=connect)
    return PlayerEndpoint(name, "kodi", STATE_KEY_PREFIX + name, connect, settings.paths)


def parse_reported_status(status: KodiStatus) -> PlayerStatus:
    item = msgspec.structs.asdict(status.item) | {"file": unquote(status.item.file, errors="surrogateescape")}
    return replace(parse_status(item, msgspec.to_builtins(status.clock)), session_id=status.session)


def _build_timeline(context: PlaybackContext) -> KodiTimeline:
    # While a recording is being analysed, its duration is that of the analysed part.
    duration_s = max(context.recording.duration, context.status.duration_s or 0.0, context.position_s, 1.0)

    def to_fraction(position_s: float) -> float:
        return round(min(max(position_s / duration_s, 0.0), 1.0), FRACTION_DIGITS)

    spans_s = merge_spans(context.select_highlights())
    return KodiTimeline(
        to_fraction(context.position_s),
        [(to_fraction(start_s), to_fraction(end_s)) for start_s, end_s in spans_s],
    )
