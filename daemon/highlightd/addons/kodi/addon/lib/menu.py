"""The menu of the actions that have no key. Many HDMI-CEC remotes have only four spare keys."""

from __future__ import annotations

import xbmc
import xbmcaddon
import xbmcgui

from . import ADDON_ID

SELECTION_PREFIX = "menu-"
"""Precedes an action that was selected in the menu, in the message to the service."""


def open_menu(*, is_digest_active: bool, is_timeline_visible: bool) -> None:
    """Start the script that calls `run_menu`, and return at once."""
    xbmc.executebuiltin(f"RunScript({ADDON_ID},digest={is_digest_active},timeline={is_timeline_visible})")


def run_menu(arguments: list[str]) -> None:
    """Show the menu and send the selection to the service. From Kodi's add-on list, show the settings."""
    if not any(arguments):
        xbmcaddon.Addon(ADDON_ID).openSettings()
        return
    labels = {
        "digest": "Stop the digest" if "digest=True" in arguments else "Play the digest",
        "reject": "Not a highlight",
        "mark": "Mark this as a highlight",
        "undo-correction": "Undo the last correction",
        "timeline": "Hide the timeline" if "timeline=True" in arguments else "Show the timeline",
        "more": "More highlights",
        "fewer": "Fewer highlights",
        "earlier": "Start highlights earlier",
        "later": "Start highlights later",
        "every-point": "Tennis: every point",
    }
    index = xbmcgui.Dialog().contextmenu(list(labels.values()))
    if index >= 0:
        xbmc.executebuiltin(f"NotifyAll({ADDON_ID},{SELECTION_PREFIX}{list(labels)[index]})")
