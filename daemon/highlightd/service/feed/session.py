"""One open feed, and the replies to its current sender."""

import math
import time
from collections.abc import Callable

from highlightd.feed_protocol import (
    Acknowledgement,
    BlockDropped,
    FeedBlock,
    FeedEnded,
    FeedError,
    FeedProbe,
    FeedReply,
    SendAudio,
    StreamFormat,
)
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.config import LimitsConfig
from highlightd.service.worker.feed_scheduler import FeedScheduler

TAKEOVER_TIMEOUT_S = 2.0
"""How long a connected sender must be silent before another may continue its feed."""

type SendReply = Callable[[bytes, FeedReply], bool]
"""Sends to a connection without blocking, and returns False if that has closed."""


class FeedSession:
    """Queues the sender's blocks, and is the `FeedListener` of their analysis."""

    def __init__(
        self,
        request: SendAudio,
        connection_id: bytes,
        entry: CatalogEntry,
        feeds: FeedScheduler,
        send: SendReply,
    ) -> None:
        self.name = request.name
        self.feed = feeds.open_feed(entry, self)
        self.is_open = True
        self.failure_reason = ""
        self.failed_at = -math.inf
        self._stream = _get_stream_format(request, connection_id)
        self._connection_id = connection_id
        self._send = send
        self._received_at = self._probed_at = time.monotonic()
        self._is_dropping = False

    def is_available_to(self, connection_id: bytes) -> bool:
        """Return True unless another sender is still sending to this feed."""
        return (
            connection_id == self._connection_id
            or self.feed.queue.is_ending
            or (not self.feed.queue and time.monotonic() - self._received_at >= TAKEOVER_TIMEOUT_S)
            or not self._send_reply(FeedProbe(name=self.name))
        )

    def append_audio(self, request: SendAudio, connection_id: bytes) -> None:
        self._stream = _get_stream_format(request, connection_id)
        self._connection_id, self._received_at = connection_id, time.monotonic()
        block = FeedBlock(self._stream, request.data, request.timestamp, request.sequence)
        was_dropping, self._is_dropping = self._is_dropping, not self.feed.queue.append_block(block)
        if self._is_dropping and not was_dropping:
            self._send_reply(
                BlockDropped(name=self.name, timestamp=request.timestamp, sequence=request.sequence)
            )

    def append_end(self, connection_id: bytes) -> None:
        self._connection_id = connection_id
        if not self.feed.queue.is_ending:
            self.feed.queue.append_block(FeedBlock(self._stream, b"", is_end=True))

    def end_if_idle(self, limits: LimitsConfig) -> None:
        """End a silent feed after `idle_s` if its sender has disconnected, and otherwise after `stall_s`."""
        now = time.monotonic()
        if self.feed.queue or now - max(self._received_at, self._probed_at) < limits.idle_s:
            return
        self._probed_at = now
        if now - self._received_at >= limits.stall_s or not self._send_reply(FeedProbe(name=self.name)):
            self.append_end(self._connection_id)

    def on_blocks_consumed(self, blocks: list[FeedBlock], end_s: float) -> None:
        # A previous sender's sequence numbers mean nothing to the current one.
        for block in reversed(blocks):
            if block.sequence is not None and block.stream.connection_id == self._connection_id:
                self._send_reply(Acknowledgement(name=self.name, sequence=block.sequence, position=end_s))
                return

    def on_feed_ended(self, entry: CatalogEntry) -> None:
        self.is_open = bool(self.feed.queue)
        if not self.is_open:
            self._send_reply(FeedEnded(name=self.name, recording_id=entry.id, errors=entry.faults))

    def on_feed_failed(self, reason: str) -> None:
        self.is_open, self.failure_reason, self.failed_at = False, reason, time.monotonic()
        self._send_reply(FeedError(name=self.name, error="unavailable", message=reason))

    def _send_reply(self, reply: FeedReply) -> bool:
        return self._send(self._connection_id, reply)


def _get_stream_format(request: SendAudio, connection_id: bytes) -> StreamFormat:
    return StreamFormat(connection_id, request.format, request.rate or 0, request.channels or 0)
