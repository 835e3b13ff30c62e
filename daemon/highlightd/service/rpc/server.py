"""The daemon's ZeroMQ sockets. Neither a slow subscriber nor a request flood blocks the daemon."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import zmq

from highlightd import paths, protocol
from highlightd.errors import HighlightdError
from highlightd.feed_protocol import MAX_BLOCK_BYTES
from highlightd.protocol import PROTOCOL_VERSION, Heartbeat, Message, Reply, RequestRefusedError
from highlightd.service.config import NetworkConfig
from highlightd.service.rpc import tcp
from highlightd.service.rpc.rate_limiter import RequestRateLimiter
from highlightd.text import make_printable

MAX_REQUESTS_PER_POLL = 32
MAX_QUEUED_MESSAGES_PER_CLIENT = 64
MAX_RECEIVED_BLOCKS_PER_SENDER = 16
MAX_SUBSCRIPTION_BYTES = 1024
_RESULT_KEY, _NIL = protocol.encode_message("result"), protocol.encode_message(None)

type RequestCallback = Callable[[protocol.AnyRequest], Any]


class _VersionHeader(msgspec.Struct):
    v: int = PROTOCOL_VERSION


def decode_request(data: bytes, request_type: Any) -> Any:
    """Decode and validate a request, or raise RequestRefusedError."""
    try:
        if (version := protocol.decode_message(data, _VersionHeader).v) != PROTOCOL_VERSION:
            raise RequestRefusedError(
                "version", f"unsupported protocol version {version}; expected {PROTOCOL_VERSION}"
            )
        return protocol.decode_message(data, request_type)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise RequestRefusedError("invalid", f"malformed request: {error}") from error


def _build_result(data: bytes, handle_request: RequestCallback) -> bytearray:
    """Return the encoded result. A handler returns a bytearray for one that it has encoded itself."""
    protocol.check_request_size(data)
    result = handle_request(decode_request(data, protocol.AnyRequest))
    return result if isinstance(result, bytearray) else bytearray(protocol.encode_message(result))


def _wrap_result(reply: Reply, result: bytearray) -> bytearray:
    """Add the envelope `reply` around `result` in place, as a list of recordings can have many megabytes."""
    head, key, tail = protocol.encode_message(reply).partition(_RESULT_KEY)
    result[:0] = head + key
    result += tail.removeprefix(_NIL)
    return result


class RpcServer:
    """Binds the sockets, numbers the published changes, and frames replies. The caller polls the sockets."""

    def __init__(self, runtime_dir: Path, network: NetworkConfig) -> None:
        self._runtime_dir = runtime_dir
        self._network = network
        self._epoch = time.time_ns() // 1000
        self._seq = 0
        self._rate_limiter = RequestRateLimiter()
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self.read_callbacks: dict[zmq.Socket[bytes], Callable[[], None]] = {}
        """Maps each socket other than `request_socket` to the function to call when it is readable."""
        if network.allowed_keys:
            zap_socket = context.socket(zmq.REP)
            zap_socket.bind(tcp.ZAP_ENDPOINT)
            self.read_callbacks[zap_socket] = partial(tcp.authenticate_client, zap_socket, network)
        self._event_socket = context.socket(zmq.XPUB)
        self._event_socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._event_socket.maxmsgsize = MAX_SUBSCRIPTION_BYTES
        self._bind_socket(self._event_socket, paths.EVENT_SOCKET_NAME, network.event_port)
        self.read_callbacks[self._event_socket] = self._acknowledge_subscription
        self.request_socket = context.socket(zmq.ROUTER)
        # ZeroMQ disconnects a client that exceeds this size. A smaller oversized request gets an error reply.
        self.request_socket.maxmsgsize = 4 * protocol.MAX_REQUEST_BYTES
        self.request_socket.hwm = MAX_QUEUED_MESSAGES_PER_CLIENT
        self._bind_socket(self.request_socket, paths.REQUEST_SOCKET_NAME, network.request_port)
        self.feed_socket = context.socket(zmq.ROUTER)
        self.feed_socket.maxmsgsize = 2 * MAX_BLOCK_BYTES
        self.feed_socket.rcvhwm = MAX_RECEIVED_BLOCKS_PER_SENDER
        self.feed_socket.router_mandatory = True  # A failed send shows that a sender has disconnected.
        self._bind_socket(self.feed_socket, paths.FEED_SOCKET_NAME, network.feed_port)

    def close(self) -> None:
        for socket in (self.request_socket, self.feed_socket, *self.read_callbacks):
            socket.close()
        for socket_name in (paths.REQUEST_SOCKET_NAME, paths.EVENT_SOCKET_NAME, paths.FEED_SOCKET_NAME):
            (self._runtime_dir / socket_name).unlink(missing_ok=True)

    def publish_message(self, message: Message) -> None:
        """Set the epoch and sequence number of `message` and send it. A heartbeat repeats the last number."""
        self._seq += not isinstance(message, Heartbeat)
        message.epoch, message.seq = self._epoch, self._seq
        self._event_socket.send(protocol.encode_message(message))

    def publish_sequence_gap(self) -> None:
        """Skip a sequence number, so that every subscriber resynchronizes."""
        self._seq += 1
        self.publish_message(Heartbeat())

    def serve_requests(self, handle_request: RequestCallback) -> None:
        """Reply to at most MAX_REQUESTS_PER_POLL queued requests with the result of `handle_request`."""
        for _ in range(MAX_REQUESTS_PER_POLL):
            try:
                client_id, *frames = self.request_socket.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            # A REQ socket prepends an empty delimiter frame and expects one in the reply.
            envelope = [client_id, b""] if len(frames) > 1 and not frames[0] else [client_id]
            reply, result = Reply(epoch=self._epoch, seq=0), bytearray(_NIL)
            try:
                if (frame_count := len(frames) - len(envelope) + 1) != 1:
                    raise RequestRefusedError("invalid", f"the request has {frame_count} frames; expected 1")
                build_result = partial(_build_result, frames[-1], handle_request)
                result = self._rate_limiter.run_metered(client_id, build_result)
            except RequestRefusedError as error:
                reply.error, reply.message = error.code, make_printable(str(error))
            reply.seq = self._seq
            self.request_socket.send_multipart([*envelope, _wrap_result(reply, result)], copy=False)

    def _acknowledge_subscription(self) -> None:
        """Publish a heartbeat, which tells a new subscriber that it is connected and can request a snapshot."""
        if self._event_socket.recv().startswith(b"\x01"):
            self.publish_message(Heartbeat())

    def _bind_socket(self, socket: zmq.Socket[bytes], socket_name: str, port: int | None) -> None:
        socket.linger = 0
        try:
            socket.bind(paths.build_ipc_endpoint(self._runtime_dir, socket_name))
            os.chmod(self._runtime_dir / socket_name, 0o660)
            if self._network.address and port:
                tcp.bind_tcp(socket, self._network, port)
        except zmq.ZMQError as error:
            raise HighlightdError(f"cannot listen: {error}") from error
