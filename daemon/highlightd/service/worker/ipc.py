"""Communication between the supervisor and the worker: a message socket and a shared-memory heartbeat."""

import mmap
import socket
import struct
from typing import Any

import msgspec

NO_JOB = 0
MAX_HEARTBEAT_INTERVAL_S = 1.0
"""The longest that a worker with jobs sleeps."""
_LENGTH_PREFIX = struct.Struct("<I")
_RECEIVE_BYTES = 1 << 16
_SOCKET_BUFFER_BYTES = 1 << 20  # for a feed's blocks; the kernel limits it to net.core.wmem_max
_MAX_READS_PER_CALL = 64


class MessageChannel:
    """Length-prefixed msgpack over a stream socket. If it is non-blocking, a hung peer cannot block a call."""

    def __init__(self, connection: socket.socket, incoming_type: Any) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
        self.connection = connection
        self._send_buffer = bytearray()
        self._receive_buffer = bytearray()
        self._decoder = msgspec.msgpack.Decoder(incoming_type)

    @property
    def has_unsent_data(self) -> bool:
        return bool(self._send_buffer)

    def send_message(self, message: msgspec.Struct) -> None:
        data = msgspec.msgpack.encode(message)
        self._send_buffer += _LENGTH_PREFIX.pack(len(data))
        self._send_buffer += data
        self.flush()

    def flush(self) -> None:
        """Send as much buffered data as the socket accepts."""
        try:
            while self._send_buffer:
                del self._send_buffer[: self.connection.send(self._send_buffer)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._send_buffer.clear()  # `receive_messages` reports the disconnection.

    def receive_messages(self) -> list[Any]:
        """Return the complete messages without blocking. Raise EOFError if the peer has disconnected."""
        for read_count in range(_MAX_READS_PER_CALL):
            try:
                data = self.connection.recv(_RECEIVE_BYTES, socket.MSG_DONTWAIT)
            except BlockingIOError:
                break
            except ConnectionError:
                data = b""
            if not data and not read_count:
                raise EOFError
            self._receive_buffer += data
            if len(data) < _RECEIVE_BYTES:
                break
        messages = []
        while len(self._receive_buffer) >= _LENGTH_PREFIX.size:
            end_offset = _LENGTH_PREFIX.size + _LENGTH_PREFIX.unpack_from(self._receive_buffer)[0]
            if len(self._receive_buffer) < end_offset:
                break
            with memoryview(self._receive_buffer)[_LENGTH_PREFIX.size : end_offset] as encoded_message:
                messages.append(self._decoder.decode(encoded_message))
            del self._receive_buffer[:end_offset]
        return messages


class WorkerHeartbeat:
    """A step counter and the current job id in shared memory, to attribute a crash or a hang to a job."""

    _LAYOUT = struct.Struct("II")
    SIZE_BYTES = _LAYOUT.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.SIZE_BYTES)

    @property
    def step_count(self) -> int:
        """The number of steps, modulo 2**32."""
        return self._LAYOUT.unpack_from(self._memory)[0]

    @property
    def job_id(self) -> int:
        """The job that the worker is executing, or NO_JOB."""
        return self._LAYOUT.unpack_from(self._memory)[1]

    def record_step(self, job_id: int = NO_JOB) -> None:
        self._LAYOUT.pack_into(self._memory, 0, (self.step_count + 1) % 2**32, job_id)
