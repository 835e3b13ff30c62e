"""Fake remote controls: a lircd socket, and an evdev input device backed by a FIFO."""

import os
import shutil
import socket
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.harness.daemon import TIMEOUT_S, wait_until


class FakeLircd:
    """Listens on `path`. The first `send` blocks until a client connects."""

    def __init__(self):
        self.path = Path(tempfile.mkdtemp(prefix="lirc-")) / "lircd"
        self._listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        self._listener.settimeout(TIMEOUT_S)
        self._connection = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.disconnect()
        self._listener.close()
        shutil.rmtree(self.path.parent)

    def send(self, data):
        self._connection = self._connection or self._listener.accept()[0]
        self._connection.sendall(data)

    def press_key(self, key, repeats=0, remote_name="mce"):
        self.send(
            "".join(f"000000037ff07bef {n:02x} {key} {remote_name}\n" for n in range(repeats + 1)).encode()
        )

    def disconnect(self):
        if self._connection:
            self._connection.close()
        self._connection = None


class FakeInputDevice:
    """Entering the context creates the device and waits for a reader; exiting removes it."""

    def __init__(self, path):
        self._path = path

    def __enter__(self):
        os.mkfifo(self._path)
        self._descriptor = wait_until(self._open_fifo, "a reader to open the device")
        return self

    def __exit__(self, *_):
        self._path.unlink()
        os.close(self._descriptor)

    def press_key(self, code, repeats=0):
        """Write the evdev events of a key press: MSC_SCAN, EV_KEY and SYN_REPORT for each change."""
        for value in [1, *[2] * repeats, 0]:
            events = [(4, 4, code), (1, code, value), (0, 0, 0)]
            os.write(self._descriptor, b"".join(struct.pack("llHHi", 0, 0, *event) for event in events))

    def _open_fifo(self):
        with suppress(OSError):
            return os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
        return None
