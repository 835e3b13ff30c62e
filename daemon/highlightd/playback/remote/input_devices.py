"""Read key presses from evdev devices and lircd. Reading never grabs a device."""

import errno
import fcntl
import glob
import os
import socket
import stat
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import override

from highlightd.playback.remote.device_capabilities import detect_remote_controls
from highlightd.playback.remote.key_map import KeyMap, KeyPress
from highlightd.playback.settings import AUTO_DETECT, RemoteSettings

# struct input_event. With native longs it is 16 bytes on 32-bit systems and 24 on 64-bit systems.
INPUT_EVENT = struct.Struct("llHHi")
EV_KEY = 1
EVIOCGRAB = 0x40044590
KEY_RELEASED, KEY_REPEATED = 0, 2
MAX_LIRC_LINE_BYTES = 1024


class KeyReader(ABC):
    """A non-blocking file descriptor that delivers key presses."""

    def __init__(self, path: str, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor
        self._buffer = b""

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def read_key_presses(self) -> list[KeyPress] | None:
        """Return the available key presses, or None if the device is disconnected."""
        try:
            data = os.read(self._descriptor, 64 * INPUT_EVENT.size)
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not data:
            return None
        self._buffer += data
        now = time.monotonic()
        return [
            KeyPress(key, is_repeat, self.path, now, player_name)
            for key, is_repeat, player_name in self._parse_buffer()
        ]

    @abstractmethod
    def _parse_buffer(self) -> Iterator[tuple[str, bool, str | None]]:
        """Consume the complete records in the buffer, yielding (key, is_repeat, player name) for each key press."""


class EvdevReader(KeyReader):
    """Reads `input_event` records from a character device or a FIFO."""

    def __init__(self, path: str, player_name: str | None, ignored_codes: Set[int]) -> None:
        self._player_name, self._ignored_codes = player_name, ignored_codes
        mode = os.stat(path).st_mode
        if not (stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)):
            raise OSError(0, "Not an input device")
        super().__init__(path, os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY))

    def is_grabbed(self) -> bool:
        """Return True if another process has exclusive access. The kernel reports that only by refusing a grab."""
        try:
            fcntl.ioctl(self, EVIOCGRAB, 1)
        except OSError as error:
            return error.errno == errno.EBUSY
        fcntl.ioctl(self, EVIOCGRAB, 0)
        return False

    @override
    def _parse_buffer(self) -> Iterator[tuple[str, bool, str | None]]:
        complete_bytes = len(self._buffer) - len(self._buffer) % INPUT_EVENT.size
        events, self._buffer = self._buffer[:complete_bytes], self._buffer[complete_bytes:]
        for _, _, event_type, code, value in INPUT_EVENT.iter_unpack(events):
            if event_type == EV_KEY and value != KEY_RELEASED and code not in self._ignored_codes:
                yield str(code), value == KEY_REPEATED, self._player_name


class LircReader(KeyReader):
    """Reads lircd's broadcast lines from its Unix socket, ignoring BEGIN/END reply blocks."""

    def __init__(self, path: str, settings: RemoteSettings) -> None:
        self._default_player_name = settings.player
        self._player_names = {
            remote_name.casefold(): player_name
            for player_name, remotes in settings.players.items()
            for remote_name in remotes.lirc_remotes
        }
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as connection:
            connection.connect(path)
            super().__init__(path, connection.detach())
        self._is_in_reply = False

    @override
    def _parse_buffer(self) -> Iterator[tuple[str, bool, str | None]]:
        *lines, partial_line = self._buffer.split(b"\n")
        self._buffer = partial_line[:MAX_LIRC_LINE_BYTES]
        for line in lines:
            match line.decode(errors="replace").split():
                case [("BEGIN" | "END") as delimiter]:
                    self._is_in_reply = delimiter == "BEGIN"
                case [_code, repeat_count_hex, key, remote_name] if not self._is_in_reply:
                    player_name = self._player_names.get(remote_name.casefold(), self._default_player_name)
                    yield key, bool(repeat_count_hex.strip("0")), player_name


def find_input_devices(settings: RemoteSettings) -> dict[str, Callable[[], KeyReader]]:
    """Return an open function for lircd and each existing evdev device, by path. Symlinks are resolved."""
    openers: dict[str, Callable[[], KeyReader]] = {}
    # Later entries take precedence, and an explicit pattern must override automatic detection.
    for pattern, player_name in sorted(
        settings.list_evdev_patterns(), key=lambda pair: pair[0] != AUTO_DETECT
    ):
        if pattern == AUTO_DETECT:
            devices = [*detect_remote_controls(KeyMap(settings.keys).list_bound_codes())]
        else:
            devices = [(path, frozenset()) for path in sorted(glob.glob(pattern))]
        for path, ignored_codes in devices:
            real_path = os.path.realpath(path)
            openers[real_path] = partial(EvdevReader, real_path, player_name, ignored_codes)
    if settings.lirc:
        openers[settings.lirc] = partial(LircReader, settings.lirc, settings)
    return openers
