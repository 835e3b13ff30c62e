"""Open and read a file on a helper thread, so that a file that blocks delays no other job."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from highlightd.errors import HighlightdError
from highlightd.service.worker.messages import HANG_DESCRIPTION
from highlightd.sources.base import AudioBlock, AudioSource

CALL_TIMEOUT_S = 0.05
# A thread is started only when all others are blocked.
_executor = ThreadPoolExecutor(max_workers=256, thread_name_prefix="source")


class SourceBlockedError(Exception):
    """A read has not returned yet. A later `read` call collects its result."""


class SourceHangError(HighlightdError):
    """A read has exceeded the hang timeout. Its thread is abandoned."""


class ThreadedSource:
    """An `AudioSource` whose `read` waits at most CALL_TIMEOUT_S, and then raises SourceBlockedError.

    The first read calls `open_source`. `on_unblocked` is called on the helper thread when a blocked read
    returns. The other members may be used only after a read that has returned.
    """

    _source: AudioSource

    def __init__(
        self, open_source: Callable[[], AudioSource], on_unblocked: Callable[[], None], hang_timeout_s: float
    ) -> None:
        self.hang_deadline = 0.0
        """The monotonic time at which the blocked read counts as hung."""
        self._open_source = open_source
        self._on_unblocked = on_unblocked
        self._hang_timeout_s = hang_timeout_s
        self._is_open = False
        self._pending_read: Future[AudioBlock | None] | None = None

    @property
    def is_blocked(self) -> bool:
        return self._pending_read is not None and not self._pending_read.done()

    @property
    def faults(self) -> list[str]:
        return self._source.faults

    @property
    def progress(self) -> float:
        return self._source.progress

    @property
    def dropped_s(self) -> float:
        return self._source.dropped_s

    @property
    def is_exhausted(self) -> bool:
        return self._source.is_exhausted

    def read(self) -> AudioBlock | None:
        if (read := self._pending_read) is None:
            self.hang_deadline = time.monotonic() + self._hang_timeout_s
            read = _executor.submit(self._open_and_read)
            try:
                read.exception(CALL_TIMEOUT_S)
            except TimeoutError:
                self._pending_read = read
                read.add_done_callback(lambda _: self._on_unblocked())
        if read.done():
            self._pending_read = None
            return read.result()
        if time.monotonic() >= self.hang_deadline:
            raise SourceHangError(HANG_DESCRIPTION)
        raise SourceBlockedError

    def mark_complete(self) -> None:
        self._source.mark_complete()

    def create_checkpoint(self) -> dict[str, Any]:
        return self._source.create_checkpoint()

    def close(self) -> None:
        """Close the source, after any blocked read has returned."""
        if self._pending_read:
            self._pending_read.add_done_callback(lambda _: _executor.submit(self._close_source))
        else:
            wait([_executor.submit(self._close_source)], CALL_TIMEOUT_S)

    def _open_and_read(self) -> AudioBlock | None:
        if not self._is_open:
            self._source = self._open_source()
            self._is_open = True
        return self._source.read()

    def _close_source(self) -> None:
        if self._is_open:
            self._source.close()
