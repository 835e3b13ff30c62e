"""Map remote control keys to actions, filtering auto-repeats and duplicates."""

from collections.abc import Mapping
from dataclasses import dataclass

from highlightd.playback.settings import Action, KeyBinding

# The player receives the same key presses, so the defaults are keys that players rarely use.
DEFAULT_KEYS: dict[str, Action] = {
    "KEY_BLUE": "next",
    "KEY_YELLOW": "previous",
    "KEY_GREEN": "back",
    "KEY_RED": "digest",
    "KEY_F1": "fewer",
    "KEY_F2": "more",
    "KEY_F3": "later",
    "KEY_F4": "earlier",
    "KEY_F5": "every-point",
    "KEY_F6": "mark",
    "KEY_F7": "reject",
    "KEY_F8": "undo-correction",
    "KEY_FAVORITES": "mark",
    "KEY_CLEAR": "reject",
    "KEY_UNDO": "undo-correction",
}
REPEATABLE_ACTIONS = ("more", "fewer", "earlier", "later")
"""Only these actions auto-repeat. A repeating `next` would skip through the entire match."""
REPEAT_INTERVAL_S = 0.5
DUPLICATE_WINDOW_S = 0.15
"""lircd often relays an evdev device, so that one key press arrives from both within this time."""

# The keys of linux/input-event-codes.h that remote controls have, as runs of consecutive codes.
_KEY_NAMES_BY_FIRST_CODE = {
    1: "ESC 1 2 3 4 5 6 7 8 9 0 MINUS EQUAL BACKSPACE TAB Q W E R T Y U I O P LEFTBRACE RIGHTBRACE ENTER",
    30: "A S D F G H J K L",
    44: "Z X C V B N M COMMA DOT SLASH",
    57: "SPACE CAPSLOCK F1 F2 F3 F4 F5 F6 F7 F8 F9 F10",
    87: "F11 F12",
    102: "HOME UP PAGEUP LEFT RIGHT END DOWN PAGEDOWN INSERT DELETE MACRO MUTE VOLUMEDOWN VOLUMEUP POWER",
    119: "PAUSE",
    127: "COMPOSE STOP AGAIN PROPS UNDO",
    138: "HELP MENU",
    148: "PROG1 PROG2",
    156: "BOOKMARKS COMPUTER BACK FORWARD",
    163: "NEXTSONG PLAYPAUSE PREVIOUSSONG STOPCD RECORD REWIND",
    172: "HOMEPAGE REFRESH EXIT",
    183: "F13 F14 F15 F16 F17 F18 F19 F20 F21 F22 F23 F24",
    200: "PLAYCD PAUSECD PROG3 PROG4",
    207: "PLAY FASTFORWARD",
    217: "SEARCH",
    352: "OK SELECT GOTO CLEAR POWER2 OPTION INFO TIME VENDOR ARCHIVE PROGRAM CHANNEL FAVORITES EPG PVR MHP",
    368: "LANGUAGE TITLE SUBTITLE ANGLE",
    385: "RADIO TUNER PLAYER TEXT DVD AUX MP3 AUDIO VIDEO DIRECTORY LIST MEMO CALENDAR",
    398: "RED GREEN YELLOW BLUE CHANNELUP CHANNELDOWN FIRST LAST AB NEXT RESTART SLOW SHUFFLE BREAK PREVIOUS",
    438: "CONTEXT_MENU",
    512: " ".join(f"NUMERIC_{name}" for name in [*range(10), "STAR", "POUND"]),
}
KEY_CODES = {
    f"KEY_{name}": code
    for first_code, names in _KEY_NAMES_BY_FIRST_CODE.items()
    for code, name in enumerate(names.split(), first_code)
}


@dataclass(frozen=True, slots=True)
class KeyPress:
    """A key-down or auto-repeat event."""

    key: str
    """The LIRC key name, or the evdev code in decimal."""
    is_repeat: bool
    device_path: str
    received_at: float
    """A `time.monotonic` value."""
    player_name: str | None = None
    """The player that the remote control is assigned to."""


class KeyMap:
    """`DEFAULT_KEYS`, overridden by `bindings`."""

    def __init__(self, bindings: Mapping[str, KeyBinding]) -> None:
        self._bindings: dict[str, KeyBinding] = {}
        for key, binding in [*DEFAULT_KEYS.items(), *bindings.items()]:
            self._bindings[_normalize_key(key)] = binding
        self._last_press: KeyPress | None = None

    def list_bound_codes(self) -> set[int]:
        """Return the evdev codes of the keys that have an action."""
        return {int(key) for key, binding in self._bindings.items() if key.isdecimal() and binding != "none"}

    def resolve_action(self, press: KeyPress) -> Action | None:
        """Return the action for `press`, or None if it is unbound, a duplicate or a filtered repeat."""
        action = self._bindings.get(_normalize_key(press.key), "none")
        if action == "none" or (press.is_repeat and action not in REPEATABLE_ACTIONS):
            return None
        if (last := self._last_press) and _may_be_same_key(last, press):
            elapsed_s = press.received_at - last.received_at
            if press.is_repeat:
                if elapsed_s < REPEAT_INTERVAL_S:
                    return None
            elif press.device_path != last.device_path and elapsed_s < DUPLICATE_WINDOW_S:
                return None
        self._last_press = press
        return action


def is_evdev_key(name: str) -> bool:
    """Return True if `name` is a known evdev key name or a decimal key code."""
    return _normalize_key(name).isdecimal()


def _may_be_same_key(first: KeyPress, second: KeyPress) -> bool:
    """The remote controls of two different players cannot be one device."""
    player_names = {first.player_name, second.player_name} - {None}
    return len(player_names) < 2 and _normalize_key(first.key) == _normalize_key(second.key)


def _normalize_key(name: str) -> str:
    """Return the decimal evdev code if `name` has one, or else `name` in upper case."""
    return str(KEY_CODES.get(name.upper(), name.upper()))
