"""A stream of JSON objects over a socket: the transport of both mpv and Kodi."""

import codecs
import json
import socket
import time
from typing import Any, Protocol

from highlightd.playback.errors import PlayerUnavailableError

CONNECT_TIMEOUT_S = 1.5
RESPONSE_TIMEOUT_S = 5.0
MAX_MESSAGE_BYTES = 8_000_000
RECEIVE_SIZE_BYTES = 1 << 18


class MessageConnection(Protocol):
    """A bidirectional stream of JSON objects. Failures raise PlayerUnavailableError."""

    def send_messages(self, *messages: dict[str, Any]) -> None: ...

    def receive_message(self, deadline: float | None) -> dict[str, Any]: ...

    def close(self) -> None: ...


class JsonConnection:
    """Implements `MessageConnection` on a connected socket. `label` names the player in error messages."""

    def __init__(self, label: str, connected_socket: socket.socket) -> None:
        self._label, self._socket = label, connected_socket
        # mpv sends the raw bytes of a file name, which need not be valid UTF-8.
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._buffer = ""

    def close(self) -> None:
        self._socket.close()

    def send_messages(self, *messages: dict[str, Any]) -> None:
        text = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)
        try:
            self._socket.sendall(text.encode(errors="surrogateescape"))
        except OSError as error:
            raise PlayerUnavailableError(f"{self._label} closed the connection") from error

    def receive_message(self, deadline: float | None) -> dict[str, Any]:
        """Return the next object. `deadline` is a `time.monotonic` value, or None to wait indefinitely."""
        while (message := self._pop_message()) is None:
            if len(self._buffer) > MAX_MESSAGE_BYTES or self._buffer[:1] not in ("", "{"):
                raise PlayerUnavailableError(f"{self._label} sent a response that is not a JSON object")
            try:
                if deadline is not None and time.monotonic() >= deadline:
                    raise TimeoutError
                self._socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 1e-3))
                data = self._socket.recv(RECEIVE_SIZE_BYTES)
            except TimeoutError as error:
                raise PlayerUnavailableError(f"timed out waiting for {self._label}") from error
            except OSError:
                data = b""
            if not data:
                raise PlayerUnavailableError(f"{self._label} closed the connection")
            self._buffer = (self._buffer + self._decoder.decode(data)).lstrip()
        return message

    def _pop_message(self) -> dict[str, Any] | None:
        # Kodi sends no delimiter between objects, so only parsing finds the end of one.
        if not self._buffer.startswith("{"):
            return None
        try:
            message, length = json.JSONDecoder().raw_decode(self._buffer)
        except ValueError, RecursionError:
            return None
        self._buffer = self._buffer[length:].lstrip()
        return message


def open_json_connection(label: str, address: str | tuple[str, int], setup_hint: str) -> JsonConnection:
    """Connect to a Unix socket address or a TCP (host, port). On failure, `setup_hint` ends the message."""
    try:
        return JsonConnection(label, _connect_socket(address))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        if isinstance(error, PermissionError) and isinstance(address, str):
            setup_hint = "its socket is accessible only to the user who runs it"
        raise PlayerUnavailableError(f"cannot reach {label} ({reason}); {setup_hint}") from error


def _connect_socket(address: str | tuple[str, int]) -> socket.socket:
    if isinstance(address, tuple):
        connection = socket.create_connection(address, CONNECT_TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(CONNECT_TIMEOUT_S)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection
