"""Relay the phone page's commands to the add-ons, which fetch them by long polling."""

import queue
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import quote

from highlightd.addons.kodi.handler import build_addon_endpoint, parse_reported_status
from highlightd.addons.kodi.messages import KodiCommand, KodiPoll
from highlightd.playback.errors import PlayerIdleError, PlayerUnavailableError, RecordingUnavailableError
from highlightd.playback.path_mapping import map_to_player_item
from highlightd.playback.players.base import PlayerEndpoint, PlayerStatus
from highlightd.playback.players.kodi_clock import UNPLAYABLE_NOTICE, KodiClock
from highlightd.playback.settings import PlaybackSettings
from highlightd.playback.timeline import Timeline
from highlightd.protocol import RequestRefusedError
from highlightd.recording_paths import list_part_paths

MAX_ADDON_COUNT = 8
"""Each add-on's poll occupies one thread of the HTTP server."""
POLL_TIMEOUT_S = 20.0
COMMAND_TIMEOUT_S = 3.0


class RelayedPlayer(KodiClock):
    """Implements `Player` for one add-on. Thread-safe: the add-on runs the commands one at a time."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_polling = False
        self._commands: queue.SimpleQueue[tuple[KodiCommand, Future[KodiPoll]]] = queue.SimpleQueue()
        self._pending_outcome: Future[KodiPoll] | None = None
        self._expires_at = time.monotonic() + COMMAND_TIMEOUT_S

    @property
    def is_connected(self) -> bool:
        return self.is_polling or time.monotonic() < self._expires_at

    def build_endpoint(self, settings: PlaybackSettings) -> PlayerEndpoint:
        return build_addon_endpoint(settings, self.name, lambda: self)

    def wait_for_command(self, poll: KodiPoll) -> KodiCommand:
        """Complete the previous command with `poll`, and return the next, or an empty one at the timeout."""
        if self._pending_outcome:
            self._pending_outcome.set_result(poll)
        try:
            command, self._pending_outcome = self._commands.get(timeout=POLL_TIMEOUT_S)
        except queue.Empty:
            command, self._pending_outcome = KodiCommand(), None
        self._expires_at = time.monotonic() + COMMAND_TIMEOUT_S
        self.is_polling = False
        return command

    def cancel_poll(self) -> None:
        self._commands.put((KodiCommand(), Future()))

    def ping(self) -> None:
        self._run_command(KodiCommand())

    def close(self) -> None:
        """The add-on owns the connection."""

    def get_status(self) -> PlayerStatus:
        if status := self._run_command(KodiCommand()).status:
            return parse_reported_status(status)
        raise PlayerIdleError(f"the Kodi {self.name!r} is not playing anything")

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        self._run_command(KodiCommand(seek_s=self.to_clock_s(status, timeline, position_s)))

    def set_paused(self, is_paused: bool) -> None:
        self._run_command(KodiCommand(is_paused=is_paused))

    def show_notice(self, notice: str) -> None:
        self._run_command(KodiCommand(notice=notice))

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        item = map_to_player_item(list_part_paths(recording_path)[0], path_map)
        if self._run_command(KodiCommand(open_file=quote(item, errors="surrogateescape"))).has_failed:
            raise RecordingUnavailableError(UNPLAYABLE_NOTICE, f"the Kodi {self.name!r} cannot open {item!r}")

    def _run_command(self, command: KodiCommand) -> KodiPoll:
        outcome: Future[KodiPoll] = Future()
        self._commands.put((command, outcome))
        try:
            return outcome.result(COMMAND_TIMEOUT_S)
        except TimeoutError:
            self._expires_at = 0.0  # The next poll replaces this object, so no queued command runs late.
            raise PlayerUnavailableError(
                f"the add-on of the Kodi {self.name!r} did not respond within {COMMAND_TIMEOUT_S:g} s"
            ) from None


class KodiRelay:
    """The add-ons that are polling. Thread-safe."""

    def __init__(self, settings: PlaybackSettings) -> None:
        self._settings = settings
        self._players_by_instance: dict[str, RelayedPlayer] = {}
        self._lock = threading.Lock()

    def list_endpoints(self) -> list[PlayerEndpoint]:
        with self._lock:
            players = [player for player in self._players_by_instance.values() if player.is_connected]
        return [player.build_endpoint(self._settings) for player in players]

    def handle_poll(self, poll: KodiPoll) -> KodiCommand:
        """Wait for a command. The first poll of a connection only registers the add-on."""
        with self._lock:
            players = self._players_by_instance = {
                instance: player
                for instance, player in self._players_by_instance.items()
                if player.is_connected
            }
            player = players.get(poll.instance)
            if player is None or player.is_polling or player.name != poll.player:
                if player:
                    player.cancel_poll()  # The add-on abandoned it.
                elif len(players) >= MAX_ADDON_COUNT:
                    raise RequestRefusedError("busy", f"{MAX_ADDON_COUNT} Kodi add-ons are already connected")
                players[poll.instance] = RelayedPlayer(poll.player)
                return KodiCommand()
            player.is_polling = True
        return player.wait_for_command(poll)
