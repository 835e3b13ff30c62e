"""Run a producer that needs blocking reads, without blocking its consumer until a writer appends data."""

import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue

_BATCH_SIZE = 256


class ThreadCoroutine[Item]:
    """A coroutine implemented as a thread: the only way to suspend libavformat inside a read callback.

    The producer runs only while the consumer waits in `read_batch`, so they share data without locks.
    """

    def __init__(self, produce_items: Callable[[], Iterator[Item]]) -> None:
        self.is_done = False
        self.is_closing = False
        self._items: list[Item] = []
        self._needs_data = False
        self._error: Exception | None = None
        self._resume_signal: SimpleQueue[None] = SimpleQueue()
        self._suspend_signal: SimpleQueue[None] = SimpleQueue()
        self._thread = threading.Thread(
            target=self._run_producer, args=(produce_items,), name="demuxer", daemon=True
        )
        self._thread.start()

    def read_batch(self) -> list[Item] | None:
        """Resume the producer and return its next items, or None if it has ended or needs more data.

        An exception from the producer is re-raised once the items before it have been returned.
        """
        if not self.is_done:
            self._resume_signal.put(None)
            self._suspend_signal.get()
        items, self._items = self._items, []
        if self._error is not None and not items:
            raise self._error
        return None if not items and (self.is_done or self._needs_data) else items

    def suspend_producer(self, *, needs_data: bool) -> None:
        """From the producer's thread: return control to the consumer until its next `read_batch` call."""
        if not self.is_closing:
            self._needs_data = needs_data
            self._suspend_signal.put(None)
            self._resume_signal.get()

    def close(self) -> None:
        self.is_closing = True
        self._resume_signal.put(None)
        self._thread.join()

    def _run_producer(self, produce_items: Callable[[], Iterator[Item]]) -> None:
        self._resume_signal.get()
        try:
            for item in () if self.is_closing else produce_items():
                self._items.append(item)
                if len(self._items) >= _BATCH_SIZE:
                    self.suspend_producer(needs_data=False)
                if self.is_closing:
                    break
        except Exception as error:
            self._error = error
        self.is_done = True
        self._suspend_signal.put(None)
