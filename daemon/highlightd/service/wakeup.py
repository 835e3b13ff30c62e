"""A self-pipe that interrupts another thread's `select` or `poll`."""

import os
from contextlib import suppress


class WakeupPipe:
    def __init__(self) -> None:
        self.read_descriptor, self.write_descriptor = os.pipe()
        os.set_blocking(self.write_descriptor, False)

    def notify(self) -> None:
        """Make `read_descriptor` readable. A full pipe already is."""
        with suppress(BlockingIOError):
            os.write(self.write_descriptor, b"\0")

    def drain(self) -> None:
        """Discard pending notifications. Call only when `read_descriptor` is readable."""
        os.read(self.read_descriptor, 4096)
