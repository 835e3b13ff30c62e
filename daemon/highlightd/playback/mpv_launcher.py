"""Launch an mpv for `highlightd play`, and handle its key bindings."""

import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

from highlightd.errors import HighlightdError
from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.players.mpv import MpvPlayer, connect_mpv
from highlightd.playback.players.mpv_socket import resolve_socket_address
from highlightd.playback.settings import ABSTRACT_SOCKET_PREFIX, Action

STARTUP_TIMEOUT_S = 60.0
STARTUP_POLL_INTERVAL_S = 0.05
EXIT_TIMEOUT_S = 5.0
SCRIPT_MESSAGE_NAME = "highlightd"
KEY_BINDINGS: dict[str, Action] = {
    "PGUP": "next",
    "NEXT": "next",
    "PGDWN": "previous",
    "PREV": "previous",
    "BS": "back",
    "END": "digest",
    "INS": "mark",
    "DEL": "reject",
    "HOME": "undo-correction",
}

logger = logging.getLogger(__name__)


def bind_keys(mpv: MpvPlayer) -> None:
    """Make each key of `KEY_BINDINGS` send a script message."""
    for key, action in KEY_BINDINGS.items():
        mpv.run_command("keybind", key, f"script-message {SCRIPT_MESSAGE_NAME} {action}")


def handle_keys(mpv: MpvPlayer, perform_action: Callable[[Action], object]) -> None:
    """Perform the actions of the keys that `bind_keys` bound, until mpv exits."""
    for arguments in mpv.receive_script_messages():
        match arguments:
            case [name, action] if name == SCRIPT_MESSAGE_NAME and action in KEY_BINDINGS.values():
                try:
                    perform_action(cast(Action, action))
                except HighlightdError as error:
                    logger.info("%s: %s", action, error)  # Its notice was already shown on the screen.


@contextmanager
def launch_mpv(configured_socket_path: str | None, options: Sequence[str]) -> Iterator[str]:
    """Run mpv and yield its socket path: the configured one if possible, so that other controls find it."""
    executable = shutil.which("mpv")
    if not executable:
        raise HighlightdError("`play` needs mpv, which is not installed")
    with ExitStack() as stack:
        socket_path = configured_socket_path
        if not (socket_path and _can_listen(socket_path)):
            if socket_path:
                logger.warning("cannot create mpv's socket at %r; using a temporary path", socket_path)
            socket_path = f"{stack.enter_context(tempfile.TemporaryDirectory(prefix='highlightd-'))}/mpv"
        required_options = ["--idle=once", "--no-resume-playback", f"--input-ipc-server={socket_path}"]
        command = [executable, "--quiet", *options, *required_options]
        process = stack.enter_context(subprocess.Popen(command, stdout=2))
        stack.callback(process.terminate)
        deadline = time.monotonic() + STARTUP_TIMEOUT_S
        while not is_mpv_listening(socket_path):
            if process.poll() is not None:
                raise HighlightdError(f"mpv did not start: it exited with status {process.returncode}")
            if time.monotonic() > deadline:
                raise HighlightdError(f"mpv did not start within {STARTUP_TIMEOUT_S:g} s")
            time.sleep(STARTUP_POLL_INTERVAL_S)
        yield socket_path
        with suppress(subprocess.TimeoutExpired):
            process.wait(EXIT_TIMEOUT_S)


def _can_listen(socket_path: str) -> bool:
    if socket_path.startswith(ABSTRACT_SOCKET_PREFIX):
        return True
    path = Path(resolve_socket_address(socket_path))
    # mpv unlinks any existing file at its socket path.
    return os.access(path.parent, os.W_OK) and (path.is_socket() or not os.path.lexists(path))


def is_mpv_listening(socket_path: str) -> bool:
    try:
        connect_mpv(socket_path).close()
    except PlayerUnavailableError:
        return False
    return True
