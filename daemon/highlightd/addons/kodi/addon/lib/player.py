"""Read the status of Kodi's video player, and seek in it."""

from __future__ import annotations

import json
import re
import time
from typing import Any
from urllib.parse import quote, unquote

import xbmc

VIDEO_PLAYER_ID = 1
SEEK_TIMEOUT_S = 2.0
SEEK_POLL_INTERVAL_S = 0.02
ITEM_PROPERTIES = ["file", "title", "channel", "starttime"]
CLOCK_PROPERTIES = ["time", "totaltime", "speed"]
CREDENTIALS_PATTERN = re.compile(r"(?<=://)[^/]*@")


class NotPlayingError(Exception):
    """No video is playing, or playback stopped during the call."""


def call_method(method: str, **params: Any) -> Any:
    """Call a JSON-RPC method in this process. A player method fails only if nothing is playing."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    response = json.loads(xbmc.executeJSONRPC(json.dumps(request)))
    if "error" in response:
        raise NotPlayingError(f"{method}: {response['error']}")
    return response["result"]


class Player(xbmc.Player):
    """Kodi's player. The description of the item is cached, because it needs database queries."""

    def __init__(self) -> None:
        super().__init__()
        self._cached_file: str | None = None
        self._item: dict[str, str] = {}
        self._started_at = time.time()

    def onAVStarted(self) -> None:
        self._cached_file, self._started_at = None, time.time()

    def get_status(self) -> dict[str, Any]:
        """Return the `status` field of a request, or raise NotPlayingError."""
        try:
            playing_file = self.getPlayingFile()
        except RuntimeError as error:
            raise NotPlayingError(error) from error
        if playing_file != self._cached_file:
            self._item, self._cached_file = _describe_item(), playing_file
        clock = call_method("Player.GetProperties", playerid=VIDEO_PLAYER_ID, properties=CLOCK_PROPERTIES)
        return {"item": self._item, "clock": clock, "session": repr(self._started_at)}

    def open_file(self, encoded_url: str) -> None:
        """Start playing, or raise NotPlayingError if Kodi cannot find the file."""
        call_method("Player.Open", item={"file": unquote(encoded_url)})

    def set_paused(self, is_paused: bool) -> None:
        call_method("Player.PlayPause", playerid=VIDEO_PLAYER_ID, play=not is_paused)

    def seek(self, target_s: float, monitor: xbmc.Monitor) -> None:
        """Seek, and wait until the clock reflects it, so that the next request reports the new position."""
        try:
            origin_s = self.getTime()
            self.seekTime(target_s)
            deadline = time.monotonic() + SEEK_TIMEOUT_S
            while abs(self.getTime() - target_s) > abs(self.getTime() - origin_s):
                if time.monotonic() > deadline or monitor.waitForAbort(SEEK_POLL_INTERVAL_S):
                    return
        except RuntimeError as error:
            raise NotPlayingError(error) from error


def _describe_item() -> dict[str, str]:
    item = call_method("Player.GetItem", playerid=VIDEO_PLAYER_ID, properties=ITEM_PROPERTIES)["item"]
    url = item.get("file", "")
    if url.startswith("pvr://recordings/") and not item.get("starttime"):
        recordings = call_method("PVR.GetRecordings", properties=ITEM_PROPERTIES).get("recordings", [])
        item = next((recording for recording in recordings if recording.get("file") == url), item)
    # A share's password stays in Kodi. Percent-encoding carries a file name that is not valid UTF-8.
    encoded_url = quote(CREDENTIALS_PATTERN.sub("", url, count=1), errors="surrogateescape")
    return {**{name: item.get(name, "") for name in ITEM_PROPERTIES}, "file": encoded_url}
