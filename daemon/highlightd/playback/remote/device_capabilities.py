"""Find remote controls among Linux input devices by the keys that they can send."""

import struct
from collections.abc import Iterator, Set
from pathlib import Path

from highlightd.playback.remote.key_map import KEY_CODES

SYSFS_INPUT_DIRECTORY = Path("/sys/class/input")
DEVICE_DIRECTORY = Path("/dev/input")
BITS_PER_WORD = 8 * struct.calcsize("l")
LETTER_KEY_CODES = frozenset(KEY_CODES[f"KEY_{letter}"] for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
TYPING_KEY_CODES = frozenset(range(KEY_CODES["KEY_DELETE"] + 1)) | {
    KEY_CODES["KEY_PAUSE"],
    KEY_CODES["KEY_COMPOSE"],
}
"""The keys of a standard keyboard: characters, function keys, cursor keys and the numeric keypad."""


def detect_remote_controls(bound_codes: Set[int]) -> Iterator[tuple[str, frozenset[int]]]:
    """Yield (device path, key codes to ignore) for each device that can send one of `bound_codes`.

    Many Bluetooth and USB remotes declare a whole keyboard in addition to their own keys, so a device with
    every letter is not excluded: only its `TYPING_KEY_CODES` are.
    """
    for directory in sorted(SYSFS_INPUT_DIRECTORY.glob("event*")):
        try:
            key_codes = _parse_bitmap((directory / "device/capabilities/key").read_text())
        except OSError:  # The device was unplugged after the directory was listed.
            continue
        ignored_codes = TYPING_KEY_CODES if key_codes >= LETTER_KEY_CODES else frozenset()
        if (key_codes - ignored_codes) & bound_codes:
            yield str(DEVICE_DIRECTORY / directory.name), ignored_codes


def _parse_bitmap(text: str) -> set[int]:
    """Return the indexes of the set bits. The kernel prints hexadecimal longs, most significant first."""
    bitmap = sum(int(word, 16) << index * BITS_PER_WORD for index, word in enumerate(reversed(text.split())))
    return {index for index in range(bitmap.bit_length()) if bitmap >> index & 1}
