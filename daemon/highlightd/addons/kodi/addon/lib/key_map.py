"""Install and remove the key map. Kodi loads key maps only from its profile, not from an add-on."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

import xbmc
import xbmcvfs

from . import ADDON_ID

SOURCE_PATH = Path(__file__).parents[1] / "resources" / "keymap.xml"
INSTALLED_NAME = f"00-{ADDON_ID}.xml"
"""Kodi loads key maps in name order and the last binding applies, so the user's files take precedence."""
COLOUR_KEYS = ("red", "green", "yellow", "blue")


def _get_key_map_directory() -> Path:
    return Path(xbmcvfs.translatePath("special://profile/keymaps"))


def install_key_map() -> Path:
    """Copy the key map to the current profile, activate it, and return its path."""
    path = _get_key_map_directory() / INSTALLED_NAME
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(SOURCE_PATH.read_bytes())
    xbmc.executebuiltin("Action(reloadkeymaps)")
    return path


def remove_key_map(path: Path) -> None:
    """Restore the keys' previous bindings. An add-on has no uninstall hook, so this runs at every stop."""
    path.unlink(missing_ok=True)
    xbmc.executebuiltin("Action(reloadkeymaps)")


def find_conflicting_key_map() -> str | None:
    """Return the name of a key map that overrides a colour key and binds no key to this add-on."""
    for path in sorted(_get_key_map_directory().glob("*.xml")):
        try:
            root = ElementTree.parse(path).getroot()
        except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
            xbmc.log(f"{ADDON_ID}: cannot parse the key map {path.name!a}: {error}", xbmc.LOGINFO)
            continue
        windows = [window for window in root if window.tag.lower() == "fullscreenvideo"]
        has_colour_key = any(key.tag.lower() in COLOUR_KEYS for window in windows for key in window.iter())
        if has_colour_key and ADDON_ID not in "".join(root.itertext()):
            return path.name
    return None
