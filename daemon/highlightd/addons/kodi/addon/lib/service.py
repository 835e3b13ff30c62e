"""The add-on's main loop. It reports each key press with the player's status, and applies the response."""

from __future__ import annotations

import time
import uuid
from collections import deque
from contextlib import suppress
from typing import Any

import xbmc
import xbmcaddon
import xbmcgui

from . import ADDON_ID
from .command_poller import CommandPoller
from .connection import Request
from .key_map import find_conflicting_key_map, install_key_map, remove_key_map
from .menu import SELECTION_PREFIX, open_menu
from .notices import AddonError, show_error, show_notice
from .overlay import FULLSCREEN_VIDEO_WINDOW_ID, TimelineOverlay
from .player import NotPlayingError, Player

KEY_POLL_INTERVAL_S = 0.005
"""Kodi delivers callbacks only when `waitForAbort` wakes, so this bounds the delay of a key press."""
IDLE_POLL_INTERVAL_S = 0.1
UPDATE_INTERVAL_S = 0.4
"""The interval between requests while a digest is active or the timeline is visible."""
MAX_QUEUED_PRESSES = 8
MAX_PLAYER_NAME_LENGTH = 100
CORRECTION_ACTIONS = ("mark", "reject")


class Service(xbmc.Monitor):
    """Handles the `NotifyAll(service.highlightd,ACTION)` messages of key maps, one at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._presses: deque[str] = deque(maxlen=MAX_QUEUED_PRESSES)
        self._player, self._overlay = Player(), TimelineOverlay()
        self._status_at_menu: dict[str, Any] | None = None
        self._is_digest_active = self._is_timeline_visible = False
        self._playback: tuple[str, str] | None = None
        self._next_update_at = 0.0
        self._poller, self._instance = CommandPoller(), uuid.uuid4().hex
        self._load_settings()

    def onNotification(self, sender: str, method: str, data: str) -> None:
        if sender == ADDON_ID:
            self._presses.append(method.partition(".")[2])  # `method` is "Other.ACTION".

    def onSettingsChanged(self) -> None:
        self._load_settings()
        self._poller.cancel_poll()
        self._presses.append("check")

    def run(self) -> None:
        """Handle key presses until Kodi exits or the add-on is disabled."""
        key_map_path = install_key_map()
        try:
            if conflicting_name := find_conflicting_key_map():
                show_error(AddonError(f"{conflicting_name} overrides the colour keys", key_map_path.parent))
            while not self.waitForAbort(self._get_poll_interval_s()):
                self._run_iteration()
                self._serve_poll()
        finally:
            self._poller.close()
            remove_key_map(key_map_path)
            self._overlay.abandon()

    def _get_poll_interval_s(self) -> float:
        return KEY_POLL_INTERVAL_S if self._player.isPlayingVideo() else IDLE_POLL_INTERVAL_S

    def _load_settings(self) -> None:
        addon = xbmcaddon.Addon(ADDON_ID)
        self._address, self._token = addon.getSetting("address").strip(), addon.getSetting("token").strip()
        name = addon.getSetting("player_name").strip() or xbmc.getInfoLabel("System.FriendlyName")
        self._player_name = name[:MAX_PLAYER_NAME_LENGTH]

    def _serve_poll(self) -> None:
        """Apply the phone page's command, if one has arrived, and report the outcome in the next poll."""
        command = self._poller.take_command()
        if command is None:
            return
        body: dict[str, Any] = {"player": self._player_name, "instance": self._instance}
        try:
            self._apply_command(command)
        except NotPlayingError:
            body["has_failed"] = True
        with suppress(NotPlayingError):
            body["status"] = self._player.get_status()
        self._poller.start_poll(Request(self._address, self._token, "kodi/poll", body))

    def _apply_command(self, command: dict[str, Any]) -> None:
        if command.get("open_file"):
            self._player.open_file(command["open_file"])
        if command.get("seek_s") is not None:
            self._player.seek(command["seek_s"], self)
        if command.get("is_paused") is not None:
            self._player.set_paused(command["is_paused"])
        if command.get("notice"):
            show_notice(command["notice"])

    def _run_iteration(self) -> None:
        press = self._presses.popleft() if self._presses else None
        try:
            if press:
                self._handle_press(press)
            elif self._needs_updates() and time.monotonic() >= self._next_update_at:
                status = self._get_status()
                if self._needs_updates():
                    self._send_status(None, status)
        except NotPlayingError:
            self._stop_updates()
            if press:
                show_notice("Nothing is playing")
        except AddonError as error:
            self._stop_updates()
            show_error(error)
            # Discard the presses made while the request was blocked, which would otherwise seek much later.
            self.waitForAbort(KEY_POLL_INTERVAL_S)
            self._presses.clear()

    def _handle_press(self, press: str) -> None:
        if press == "check":
            Request(self._address, self._token, "status", {}).send()
            show_notice("Connected to highlightd")
            return
        action, status = press.replace(SELECTION_PREFIX, "", 1), self._get_status()
        if action == "menu":
            self._status_at_menu = status
            open_menu(is_digest_active=self._is_digest_active, is_timeline_visible=self._is_timeline_visible)
        elif action == "timeline":
            self._is_timeline_visible = not self._is_timeline_visible
            self._send_status(None, status)
        elif action != press and action in CORRECTION_ACTIONS:
            # Playback continued behind the menu. The viewer means the moment at which it opened.
            self._send_status(action, self._status_at_menu or status)
        else:
            self._send_status(action, status)

    def _send_status(self, action: str | None, status: dict[str, Any]) -> None:
        if self._is_timeline_visible and xbmcgui.getCurrentWindowId() != FULLSCREEN_VIDEO_WINDOW_ID:
            self._is_timeline_visible = False
        request = {
            "player": self._player_name,
            "action": action,
            "status": status,
            "include_timeline": self._is_timeline_visible,
        }
        response = Request(self._address, self._token, "kodi", request).send()
        self._apply_command(response)
        if response.get("timeline"):
            self._overlay.draw(response["timeline"])
        else:
            self._overlay.hide()
        self._is_digest_active = bool(response.get("is_digest_active"))
        self._next_update_at = time.monotonic() + UPDATE_INTERVAL_S

    def _get_status(self) -> dict[str, Any]:
        """Return the player's status. A digest or a timeline, which reveals highlights, lasts one playback."""
        status = self._player.get_status()
        playback = status["item"]["file"], status["session"]  # The session changes later than the file.
        if playback != self._playback:
            self._playback = playback
            self._stop_updates()
        return status

    def _needs_updates(self) -> bool:
        return self._is_digest_active or self._is_timeline_visible

    def _stop_updates(self) -> None:
        self._is_digest_active = self._is_timeline_visible = False
        self._overlay.hide()
