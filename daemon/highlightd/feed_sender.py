"""Send a byte stream to the daemon's feed socket without loss, at the pace of the analysis."""

import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec
import zmq

from highlightd import paths, protocol
from highlightd.errors import HighlightdError
from highlightd.feed_protocol import (
    MAX_QUEUED_BLOCKS,
    MAX_QUEUED_BYTES,
    Acknowledgement,
    AnyFeedReply,
    EndFeed,
    FeedEnded,
    FeedError,
    SendAudio,
)
from highlightd.paths import DaemonUnreachableError
from highlightd.protocol import RequestRefusedError

READ_BYTES = 256 * 1024
WINDOW_BYTES = MAX_QUEUED_BYTES // 2
WINDOW_BLOCKS = MAX_QUEUED_BLOCKS // 2
RECONNECT_TIMEOUT_S = 60.0
RECONNECT_INTERVAL_S = 0.2


class FeedSender:
    """Sends blocks like `template`, and repeats the unacknowledged ones if the daemon restarts."""

    def __init__(self, template: SendAudio, runtime_dir: Path | None = None) -> None:
        self.partial_frame = b""
        """The input after the last whole PCM frame."""
        self._template = template
        self._runtime_dir = paths.find_daemon(runtime_dir)
        if not (self._runtime_dir / paths.FEED_SOCKET_NAME).exists():
            raise DaemonUnreachableError(f"the daemon in {self._runtime_dir} has no feed socket; restart it")
        self._last_sequence = 0
        self._unsent: deque[SendAudio] = deque()
        self._unacknowledged: deque[SendAudio] = deque()
        self._queued_bytes = 0
        self._position_s: float | None = None
        """The feed's time at the end of the acknowledged blocks."""
        self._needs_timestamp = self._has_input_ended = self._is_end_sent = False

    def send_stream(self, descriptor: int) -> FeedEnded:
        """Read `descriptor` to its end, and return once the daemon has analysed it.

        Raise RequestRefusedError if the daemon refuses the feed or cannot analyse it.
        """
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        while True:
            with (
                context.socket(zmq.DEALER) as socket,
                socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED) as monitor,
            ):
                socket.linger = socket.hwm = 0
                # Automatic reconnection would send later blocks ahead of the lost ones.
                socket.reconnect_ivl = -1
                socket.connect(paths.build_ipc_endpoint(self._runtime_dir, paths.FEED_SOCKET_NAME))
                try:
                    with suppress(zmq.Again):
                        if result := self._serve_connection(socket, monitor, descriptor):
                            return result
                finally:
                    socket.disable_monitor()
            self._wait_for_daemon()
            self._unsent.extendleft(reversed(self._unacknowledged))
            self._unacknowledged.clear()
            # A transport stream's own timestamps show the daemon which part it has analysed.
            self._needs_timestamp, self._is_end_sent = self._template.format != "mpegts", False

    def _serve_connection(
        self, socket: zmq.Socket[bytes], monitor: zmq.Socket[bytes], descriptor: int
    ) -> FeedEnded | None:
        """Return None if the daemon disconnects."""
        while True:
            self._send_queued_messages(socket)
            sources: list[zmq.Socket[bytes] | int] = [socket, monitor]
            block_count = len(self._unsent) + len(self._unacknowledged)
            if (
                not self._has_input_ended
                and self._queued_bytes < WINDOW_BYTES
                and block_count < WINDOW_BLOCKS
            ):
                sources.append(descriptor)
            ready_sources = dict(zmq.zmq_poll([(source, zmq.POLLIN) for source in sources], -1))
            if socket in ready_sources:
                reply = protocol.decode_message(socket.recv(), AnyFeedReply)
                if isinstance(reply, FeedError):
                    raise RequestRefusedError(reply.error, reply.message)
                if isinstance(reply, Acknowledgement):
                    self._handle_acknowledgement(reply)
                elif isinstance(reply, FeedEnded) and self._is_end_sent and not self._unacknowledged:
                    return reply
            elif monitor in ready_sources:
                return None
            else:
                self._queue_input(os.read(descriptor, READ_BYTES))

    def _queue_input(self, data: bytes) -> None:
        if not data:
            if not self._last_sequence:
                raise HighlightdError("the input is empty")
            self._has_input_ended = True
            return
        if not self._last_sequence:
            # The acknowledgement of an empty block gives the position at which the audio will start.
            self._unsent.append(msgspec.structs.replace(self._template, sequence=0))
        data = self.partial_frame + data
        length = len(data) - len(data) % self._template.frame_bytes
        self.partial_frame = data[length:]
        self._last_sequence += 1
        self._unsent.append(
            msgspec.structs.replace(self._template, data=data[:length], sequence=self._last_sequence)
        )
        self._queued_bytes += length

    def _send_queued_messages(self, socket: zmq.Socket[bytes]) -> None:
        while self._unsent and (self._position_s is not None or not self._unacknowledged):
            self._unacknowledged.append(block := self._unsent.popleft())
            if self._needs_timestamp and block.data:
                block.timestamp, self._needs_timestamp = self._position_s, False
            socket.send(protocol.encode_message(block), zmq.NOBLOCK)
        if self._has_input_ended and not (self._unsent or self._is_end_sent):
            self._is_end_sent = True
            socket.send(protocol.encode_message(EndFeed(name=self._template.name)), zmq.NOBLOCK)

    def _handle_acknowledgement(self, acknowledgement: Acknowledgement) -> None:
        self._position_s = acknowledgement.position
        while self._unacknowledged and (self._unacknowledged[0].sequence or 0) <= acknowledgement.sequence:
            self._queued_bytes -= len(self._unacknowledged.popleft().data)

    def _wait_for_daemon(self) -> None:
        deadline = time.monotonic() + RECONNECT_TIMEOUT_S
        while time.monotonic() < deadline:
            time.sleep(RECONNECT_INTERVAL_S)
            with suppress(DaemonUnreachableError):
                paths.find_daemon(self._runtime_dir)
                return
        raise DaemonUnreachableError(
            f"the daemon stopped, and did not restart within {RECONNECT_TIMEOUT_S:g} s"
        )
