"""Serve the feed socket. It never waits for a sender or for the worker."""

import time
from contextlib import suppress

import msgspec
import zmq

from highlightd import protocol
from highlightd.custom_sports import list_sport_names
from highlightd.feed_protocol import (
    AnyFeedRequest,
    DeleteFeed,
    FeedDeleted,
    FeedEnded,
    FeedError,
    FeedReply,
    SendAudio,
)
from highlightd.protocol import RequestRefusedError
from highlightd.service.catalog.entry import FEED_PREFIX, CatalogEntry
from highlightd.service.catalog.feed_entries import open_feed_entry
from highlightd.service.catalog.store_recovery import StoreGuard
from highlightd.service.config import DaemonConfig, validate_choice
from highlightd.service.feed.session import FeedSession
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text
from highlightd.service.metadata.sport_classifier import SKIP_SPORT, classify_sport
from highlightd.service.rpc.server import decode_request
from highlightd.service.worker.feed_scheduler import FeedScheduler
from highlightd.text import make_printable

# The event loop serves the other sockets after this long.
MAX_SERVICE_TIME_S = 0.005
FAILURE_BACKOFF_S = 2.0
"""A failed feed is refused for this long, so that a live sender does not restart it with every block."""
MAX_ERROR_LENGTH = 500


class _NameHeader(msgspec.Struct):
    name: str


class FeedServer:
    """Validates the senders' messages, and routes them to one `FeedSession` for each open feed."""

    def __init__(
        self,
        socket: zmq.Socket[bytes],
        config: DaemonConfig,
        store_guard: StoreGuard,
        feeds: FeedScheduler,
    ) -> None:
        self._socket = socket
        self._config = config
        self._store_guard = store_guard
        self._catalog = store_guard.catalog
        self._feeds = feeds
        self._sessions: dict[str, FeedSession] = {}

    def serve_messages(self) -> None:
        """Handle the queued messages, for at most MAX_SERVICE_TIME_S."""
        deadline = time.monotonic() + MAX_SERVICE_TIME_S
        while time.monotonic() < deadline:
            try:
                connection_id, *frames = self._socket.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            try:
                if len(frames) != 1:
                    raise RequestRefusedError("invalid", f"the message has {len(frames)} frames; expected 1")
                self._handle_request(connection_id, decode_request(frames[0], AnyFeedRequest))
            except RequestRefusedError as error:
                message = make_printable(str(error)[:MAX_ERROR_LENGTH])
                reply = FeedError(name=_read_name(frames[-1]), error=error.code, message=message)
                self._send_reply(connection_id, reply)

    def end_idle_feeds(self) -> None:
        """Call about once a second while a feed is open."""
        self._discard_closed_sessions()
        for session in self._sessions.values():
            if session.is_open:
                session.end_if_idle(self._config.limits)

    def _handle_request(self, connection_id: bytes, request: AnyFeedRequest) -> None:
        session = self._sessions.get(request.name)
        if not (session and session.is_open):
            if session and _is_in_backoff(session) and not isinstance(request, DeleteFeed):
                raise RequestRefusedError("unavailable", session.failure_reason)
            session = None
        if session and not session.is_available_to(connection_id):
            raise RequestRefusedError("busy", f"another connection is sending the feed {request.name!r}")
        if session and isinstance(request, SendAudio):
            session.append_audio(request, connection_id)
        elif session and not isinstance(request, DeleteFeed):
            session.append_end(connection_id)
        else:
            if not self._store_guard.fault_message:
                with self._store_guard.catch_store_errors():
                    self._handle_catalog_request(connection_id, request, session)
                    return
            raise RequestRefusedError("unavailable", self._store_guard.fault_message)

    def _handle_catalog_request(
        self, connection_id: bytes, request: AnyFeedRequest, open_session: FeedSession | None
    ) -> None:
        name = request.name
        if isinstance(request, SendAudio):
            self._open_session(connection_id, request).append_audio(request, connection_id)
        elif not (entry := self._catalog.by_path.get(FEED_PREFIX + name.encode())):
            raise RequestRefusedError("not_found", f"unknown feed {name!r}")
        elif isinstance(request, DeleteFeed):
            self._catalog.delete_entries([entry])
            if open_session:
                self._feeds.close_feed(open_session.feed)
            self._sessions.pop(name, None)
            self._send_reply(connection_id, FeedDeleted(name=name))
        elif entry.failure_reason:
            raise RequestRefusedError("unavailable", entry.failure_reason)
        else:
            self._send_reply(connection_id, FeedEnded(name=name, recording_id=entry.id, errors=entry.faults))

    def _open_session(self, connection_id: bytes, request: SendAudio) -> FeedSession:
        self._discard_closed_sessions()
        if sum(session.is_open for session in self._sessions.values()) >= (
            limit := self._config.limits.feeds
        ):
            raise RequestRefusedError("busy", f"{limit} feeds are open, which is the value of limits.feeds")
        entry = self._open_entry(request)
        session = FeedSession(request, connection_id, entry, self._feeds, self._send_reply)
        self._sessions[request.name] = session
        return session

    def _open_entry(self, request: SendAudio) -> CatalogEntry:
        config = self._config
        metadata = RecordingMetadata(
            sanitize_text(request.title), sanitize_text(request.channel), sport=(request.sport or "").lower()
        )
        try:
            validate_choice("sport", metadata.sport or None, list_sport_names(config.sports))
        except ValueError as error:
            raise RequestRefusedError("invalid", str(error)) from error
        path = FEED_PREFIX + request.name.encode()
        sport = classify_sport(metadata, path, FEED_PREFIX, config.rules, config.analysis.sport)
        if sport == SKIP_SPORT:
            raise RequestRefusedError("forbidden", f"a configured rule skips the feed {request.name!r}")
        return open_feed_entry(self._catalog, request.name, metadata, sport)

    def _discard_closed_sessions(self) -> None:
        self._sessions = {
            name: session
            for name, session in self._sessions.items()
            if session.is_open or _is_in_backoff(session)
        }

    def _send_reply(self, connection_id: bytes, reply: FeedReply) -> bool:
        """Return False if the connection has closed. The reply is discarded if the sender reads too slowly."""
        try:
            self._socket.send_multipart([connection_id, protocol.encode_message(reply)], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN
        return True


def _is_in_backoff(session: FeedSession) -> bool:
    return time.monotonic() - session.failed_at < FAILURE_BACKOFF_S


def _read_name(data: bytes) -> str:
    """Return the name in a refused message, or an empty string."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return msgspec.msgpack.decode(data, type=_NameHeader).name[:MAX_ERROR_LENGTH]
    return ""
