"""The daemon's published messages, and the alerts that they cause, as server-sent events."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager

from highlightd.alerts.tracker import AlertTracker, HighlightAlert
from highlightd.client import Client
from highlightd.constraints import Threshold
from highlightd.http_routes import RequestBody
from highlightd.markers import DEFAULT_THRESHOLD
from highlightd.protocol import Message
from highlightd.web.errors import HttpError
from highlightd.web.json_codec import encode_json
from highlightd.web.server import MAX_STREAMS

MAX_HISTORY_STREAMS = 2
"""Each of these holds a copy of the list of recordings."""
RECONNECT_DELAY_MS = 2000
DISCONNECTION_POLL_INTERVAL_S = 1.0

type StreamEvent = Message | HighlightAlert


class StreamRequest(RequestBody):
    """The query parameters of the event stream."""

    history: bool = False
    """Start with every recording and its markers, instead of only those that are live."""
    threshold: Threshold = DEFAULT_THRESHOLD
    """The minimum score of a marker that causes a `highlight` event."""
    access_token: str | None = None
    """The token, for a browser's `EventSource`, which cannot send the Authorization header."""


class _StreamLimit:
    def __init__(self, max_count: int, description: str) -> None:
        self._slots = threading.Semaphore(max_count)
        self._refusal = f"{max_count} {description} are open already; close one and retry"

    @contextmanager
    def acquire_slot(self) -> Iterator[None]:
        if not self._slots.acquire(blocking=False):
            raise HttpError("busy", self._refusal)
        try:
            yield
        finally:
            self._slots.release()


class EventStreams:
    """Serves a limited number of streams, each from a subscription of its own."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._limit = _StreamLimit(MAX_STREAMS, "event streams")
        self._history_limit = _StreamLimit(MAX_HISTORY_STREAMS, "event streams with `history`")

    def generate_events(
        self, request: StreamRequest, is_disconnected: Callable[[], bool]
    ) -> Generator[bytes]:
        """Yield chunks of the response body. The first iteration raises HttpError if no slot is free."""
        with ExitStack() as stack:
            stack.enter_context(self._limit.acquire_slot())
            if request.history:
                stack.enter_context(self._history_limit.acquire_slot())
            subscription = stack.enter_context(
                self._client.subscribe(history=request.history, live_only=not request.history)
            )
            tracker = AlertTracker(request.threshold)
            yield b"retry: %d\n\n" % RECONNECT_DELAY_MS
            while not is_disconnected():
                messages = subscription.poll(DISCONNECTION_POLL_INTERVAL_S)
                yield from map(_encode_event, messages)
                yield from map(_encode_event, tracker.process_messages(messages))


def _encode_event(event: StreamEvent) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (str(event.__struct_config__.tag).encode(), encode_json(event))
