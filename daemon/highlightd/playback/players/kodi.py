"""A client for Kodi's JSON-RPC interface over TCP."""

import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from highlightd.errors import HighlightdError
from highlightd.playback.errors import PlayerIdleError, PlayerUnavailableError, RecordingUnavailableError
from highlightd.playback.path_mapping import map_to_player_item
from highlightd.playback.players.base import NOTICE_DURATION_MS, NOTICE_TITLE, PlayerStatus, wait_for_clock
from highlightd.playback.players.json_connection import (
    RESPONSE_TIMEOUT_S,
    MessageConnection,
    open_json_connection,
)
from highlightd.playback.players.kodi_clock import (
    PVR_RECORDING_PREFIX,
    UNPLAYABLE_NOTICE,
    KodiClock,
    decode_time,
    parse_status,
)
from highlightd.playback.timeline import Timeline
from highlightd.recording_paths import list_part_paths

DEFAULT_PORT = 9090
NOTIFICATION_TIMEOUT_S = 0.3
OPEN_TIMEOUT_S = 10.0
FAILED_TO_EXECUTE = -32100
"""Kodi's JSON-RPC error code when playback has stopped or is still starting."""
ITEM_PROPERTIES = ["file", "title", "channel", "starttime"]
CLOCK_PROPERTIES = ["time", "totaltime", "speed"]


def parse_address(text: str) -> tuple[str, int]:
    """Parse HOST or HOST:PORT, where HOST may be an IPv6 address."""
    with suppress(ValueError):
        parts = urlsplit(f"//[{text}]" if text.count(":") > 1 and "[" not in text else f"//{text}")
        if parts.hostname and not (parts.path or parts.username):
            return parts.hostname, parts.port or DEFAULT_PORT
    # The value is not quoted, because a URL may contain a password.
    raise HighlightdError(f"Kodi's address must be HOST or HOST:PORT (its TCP port, usually {DEFAULT_PORT})")


def connect_kodi(address: tuple[str, int]) -> KodiPlayer:
    """Connect to (host, port). Raise PlayerUnavailableError on failure."""
    label = f"Kodi at {address[0]}:{address[1]}"
    setup_hint = "allow remote control in its Settings > Services > Control"
    return KodiPlayer(open_json_connection(label, address, setup_hint), label)


class KodiPlayer(KodiClock):
    """Implements `Player` for Kodi."""

    def __init__(self, connection: MessageConnection, label: str) -> None:
        self._connection, self._label = connection, label
        self._request_ids = count(1)
        self._player_id = 1
        self._pending_notification: str | None = None

    def close(self) -> None:
        # Kodi 20 can crash if a connection closes while it sends a notification, such as Player.OnSeek.
        self._wait_for_notification(NOTIFICATION_TIMEOUT_S)
        self._connection.close()

    def ping(self) -> None:
        self.call_method("JSONRPC.Ping")

    def get_status(self) -> PlayerStatus:
        players = [
            player for player in self.call_method("Player.GetActivePlayers") if player["type"] != "picture"
        ]
        if not players:
            raise PlayerIdleError(f"{self._label} is not playing anything")
        self._player_id = players[0]["playerid"]
        response = self.call_method("Player.GetItem", playerid=self._player_id, properties=ITEM_PROPERTIES)
        item = response["item"]
        if item.get("file", "").startswith(PVR_RECORDING_PREFIX) and not item.get("starttime"):
            entries = self.call_method("PVR.GetRecordings", properties=ITEM_PROPERTIES).get("recordings", [])
            item = next((entry for entry in entries if entry.get("file") == item["file"]), item)
        return parse_status(item, self._get_clock(), self._label)

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        target_s = self.to_clock_s(status, timeline, position_s)
        self._pending_notification = "Player.OnSeek"
        self.call_method("Player.Seek", playerid=self._player_id, value={"time": _encode_time(target_s)})
        # Kodi responds within 0.5 s even if the seek is pending, and reports the old time until it completes.
        wait_for_clock(lambda: decode_time(self._get_clock()["time"]), status.clock_s, target_s)

    def set_paused(self, is_paused: bool) -> None:
        self._pending_notification = "Player.OnPause" if is_paused else "Player.OnResume"
        self.call_method("Player.PlayPause", playerid=self._player_id, play=not is_paused)

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        first_part_path = list_part_paths(recording_path)[0]
        self._pending_notification = "Player.OnAVStart"
        item = map_to_player_item(first_part_path, path_map)
        try:
            self.call_method("Player.Open", item={"file": item})
        except PlayerUnavailableError:
            raise
        except HighlightdError as error:
            raise RecordingUnavailableError(UNPLAYABLE_NOTICE, f"{error}; the file is {item!r}") from error
        self._wait_for_notification(OPEN_TIMEOUT_S)  # Until then, Kodi reports the previous item.

    def show_notice(self, notice: str) -> None:
        self.call_method(
            "GUI.ShowNotification", title=NOTICE_TITLE, message=notice, displaytime=NOTICE_DURATION_MS
        )

    def call_method(self, method: str, **params: Any) -> Any:
        """Call a JSON-RPC method and return its result."""
        request_id = next(self._request_ids)
        request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        self._connection.send_messages(request)
        deadline = time.monotonic() + RESPONSE_TIMEOUT_S
        while (message := self._receive_message(deadline)).get("id") != request_id:
            pass  # Skip notifications, which Kodi sends to every connection.
        if "error" in message:
            error = message["error"]
            error_type = PlayerIdleError if error.get("code") == FAILED_TO_EXECUTE else HighlightdError
            raise error_type(f"{self._label} rejected {method}: {error.get('message')!r}")
        return message["result"]

    def _wait_for_notification(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        with suppress(PlayerUnavailableError):
            while self._pending_notification:
                self._receive_message(deadline)

    def _receive_message(self, deadline: float) -> dict[str, Any]:
        message = self._connection.receive_message(deadline)
        if message.get("method") == self._pending_notification:
            self._pending_notification = None
        return message

    def _get_clock(self) -> dict[str, Any]:
        return self.call_method("Player.GetProperties", playerid=self._player_id, properties=CLOCK_PROPERTIES)


def _encode_time(time_s: float) -> dict[str, int]:
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    return {
        "hours": seconds // 3600,
        "minutes": seconds // 60 % 60,
        "seconds": seconds % 60,
        "milliseconds": milliseconds,
    }
