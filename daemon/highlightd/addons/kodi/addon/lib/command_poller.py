"""Fetch the phone page's commands by long polling, in a thread that calls none of Kodi's modules."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .connection import Request
from .notices import AddonError

RESPONSE_TIMEOUT_S = 30.0
"""The server responds within 20 s."""
RETRY_INTERVAL_S = 3.0


class CommandPoller:
    """At most one poll is in progress. No method but `close` blocks."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._poll: tuple[Request, Future[dict[str, Any]]] | None = None
        self._retry_at = 0.0

    def start_poll(self, request: Request) -> None:
        self._poll = request, self._executor.submit(request.send, RESPONSE_TIMEOUT_S)

    def take_command(self) -> dict[str, Any] | None:
        """Return a command, possibly empty, to apply before the next `start_poll`, or None if no poll is due."""
        if self._poll is None:
            return {} if time.monotonic() >= self._retry_at else None
        _, future = self._poll
        if not future.done():
            return None
        self._poll = None
        try:
            return future.result()
        except AddonError:  # A key press reports the same error on the screen.
            self._retry_at = time.monotonic() + RETRY_INTERVAL_S
            return None

    def cancel_poll(self) -> None:
        if self._poll:
            request, _ = self._poll
            request.cancel()
        self._poll, self._retry_at = None, 0.0

    def close(self) -> None:
        self.cancel_poll()
        self._executor.shutdown()
