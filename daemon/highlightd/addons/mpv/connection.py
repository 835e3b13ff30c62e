"""The one IPC connection that mpv gives a script, which carries both replies and key presses."""

import socket
from collections import deque
from typing import Any

from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.players.json_connection import JsonConnection

MAX_QUEUED_PRESSES = 8


class ScriptConnection(JsonConnection):
    """Records the key presses and file changes that arrive while any caller is reading."""

    def __init__(self, connected_socket: socket.socket) -> None:
        super().__init__("mpv", connected_socket)
        self.presses: deque[str] = deque(maxlen=MAX_QUEUED_PRESSES)
        """The names of the `script-binding` commands that are not yet handled."""
        self.ended_file_count = 0
        """The number of files whose playback has ended."""

    def close(self) -> None:
        """Keep the socket open after an action. It closes when the process exits."""

    def receive_message(self, deadline: float | None) -> dict[str, Any]:
        message = super().receive_message(deadline)
        match message:
            # The key state starts with d (down), p (pressed), u (up) or r (repeated).
            case {"event": "client-message", "args": ["key-binding", name, state, *_]} if state[:1] in "dp":
                self.presses.append(name)
            case {"event": "end-file"}:
                self.ended_file_count += 1
        return message

    def wait_for_press(self, deadline: float | None) -> str | None:
        """Return the next press, or None at the `time.monotonic` value `deadline`.

        Raises PlayerUnavailableError when mpv exits.
        """
        try:
            while not self.presses:
                self.receive_message(deadline)
        except PlayerUnavailableError as error:
            if isinstance(error.__cause__, TimeoutError):
                return None
            raise
        return self.presses.popleft()
