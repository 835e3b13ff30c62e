"""The process that the mpv script starts. It performs the actions of mpv's keys, and exits with mpv."""

import argparse
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from highlightd.addons.mpv.chapters import LiveChapters
from highlightd.addons.mpv.connection import ScriptConnection
from highlightd.addons.mpv.registration import Registration, get_registration_directory, register_mpv
from highlightd.addons.mpv.script import SCRIPT_NAME, format_key_bindings
from highlightd.client import Client
from highlightd.errors import HighlightdError
from highlightd.paths import DaemonUnreachableError
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.controller import DIGEST_POLL_INTERVAL_S, PlaybackController
from highlightd.playback.errors import (
    ActionRejectedError,
    PlayerIdleError,
    PlayerUnavailableError,
    describe_error,
)
from highlightd.playback.players.base import PlayerEndpoint
from highlightd.playback.players.mpv import MpvPlayer
from highlightd.playback.players.mpv_socket import get_mpv_state_key, resolve_socket_address
from highlightd.playback.players.registry import build_player_sources
from highlightd.playback.settings import (
    ABSTRACT_SOCKET_PREFIX,
    Action,
    PlaybackSettings,
    fetch_playback_settings,
)
from highlightd.text import make_printable

CHAPTER_POLL_INTERVAL_S = 2.0
DAEMON_TIMEOUT_S = 2.0
PLAYER_NAME_OPTION = f"{SCRIPT_NAME}-player"
DEFAULT_PLAYER_NAME = "mpv"


class Bridge:
    """Handles key presses one at a time. It wakes otherwise only for a digest or for live chapters."""

    def __init__(self, connection: ScriptConnection, runtime_dir: Path | None) -> None:
        self._connection, self._runtime_dir = connection, runtime_dir
        self._player = MpvPlayer(connection, "mpv")
        self._is_digest_active = False
        self._chapters: LiveChapters | None = None
        self._ended_file_count = connection.ended_file_count
        self._own_socket_path = get_registration_directory(runtime_dir) / f"{os.getpid()}.sock"

    def run(self) -> None:
        """Bind the keys and handle them. Raises PlayerUnavailableError when mpv exits."""
        # With `default`, a binding in the user's input.conf takes precedence.
        self._player.run_command("define-section", SCRIPT_NAME, format_key_bindings(), "default")
        self._player.run_command("enable-section", SCRIPT_NAME, "allow-hide-cursor+allow-vo-dragging")
        with ExitStack() as stack:
            try:
                self._register_player(stack)
            except OSError as error:
                _print_error(f"the phone page cannot find this mpv: {error}")
            self._handle_presses()

    def _register_player(self, stack: ExitStack) -> None:
        """Register mpv's IPC socket until `stack` closes. If mpv has none, make it listen on a private one."""
        directory = self._own_socket_path.parent
        directory.mkdir(parents=True, exist_ok=True)
        socket_option = self._player.run_command("get_property", "input-ipc-server")
        if not socket_option:
            if self._player.run_command("get_property", "input-ipc-client"):
                return  # Changing either option makes mpv start a second reader on that client's descriptor.
            socket_option = str(self._own_socket_path)
            stack.callback(self._own_socket_path.unlink, missing_ok=True)
            self._player.run_command("set_property", "input-ipc-server", socket_option)
        elif not socket_option.startswith(ABSTRACT_SOCKET_PREFIX):
            socket_option = os.path.abspath(resolve_socket_address(socket_option))
        stack.enter_context(register_mpv(directory, Registration(*self._identify_player(), socket_option)))

    def _handle_presses(self) -> None:
        while True:
            press = self._connection.wait_for_press(self._get_deadline())
            if self._ended_file_count != self._connection.ended_file_count:
                # Chapters reveal the highlights, so they are requested for each file.
                self._chapters, self._is_digest_active = None, False
                self._ended_file_count = self._connection.ended_file_count
            try:
                self._run_iteration(press)
            except HighlightdError as error:
                self._handle_error(error, is_requested=press is not None)

    def _get_deadline(self) -> float | None:
        if self._is_digest_active:
            return time.monotonic() + DIGEST_POLL_INTERVAL_S
        return time.monotonic() + CHAPTER_POLL_INTERVAL_S if self._chapters else None

    def _run_iteration(self, press: str | None) -> None:
        if press == "chapters" and self._chapters:
            self._chapters.restore()
            self._chapters = None
            self._player.show_notice("Highlight chapters off")
            return
        if press not in (None, "chapters", *get_args(Action)):
            raise ActionRejectedError(
                "Unknown highlightd action",
                f"unknown action {press!r}; expected chapters or one of {get_args(Action)}",
            )
        with self._open_controller() as controller:
            if press and press != "chapters":
                controller.perform_action(cast(Action, press))
            if press == "digest" or self._is_digest_active:
                self._is_digest_active = controller.advance_digest()
            if press == "chapters" or self._chapters:
                with controller.open_context() as context:
                    self._chapters = self._chapters or LiveChapters(self._player)
                    self._chapters.update(context)
        if press == "chapters":
            self._player.show_notice("Highlight chapters on")

    def _handle_error(self, error: HighlightdError, *, is_requested: bool) -> None:
        """Report a failed press or the end of a digest. A failed update of the chapters is retried."""
        if is_requested or (self._is_digest_active and not isinstance(error, PlayerIdleError)):
            with suppress(PlayerUnavailableError):  # If mpv has exited, `wait_for_press` raises this again.
                self._player.show_notice(describe_error(error).notice)
                _print_error(str(error))
        self._is_digest_active = False
        if isinstance(error, DaemonUnreachableError):
            self._connection.presses.clear()  # Presses made during a timeout would each wait for another.

    @contextmanager
    def _open_controller(self) -> Iterator[PlaybackController]:
        """Connect anew, so that a stopped daemon is noticed at once and a changed configuration applies."""
        with Client(self._runtime_dir, timeout_s=DAEMON_TIMEOUT_S) as client:
            settings = fetch_playback_settings(client)
            yield PlaybackController(
                create_daemon_backend(client),
                settings,
                endpoints=[self._build_endpoint(settings)],
                is_polled=True,
            )

    def _identify_player(self) -> tuple[str, str]:
        """Return the name and the state key. With the user's IPC socket, the key is that of other controls."""
        name = (
            self._player.run_command("get_property", "script-opts").get(PLAYER_NAME_OPTION)
            or DEFAULT_PLAYER_NAME
        )
        socket_option = self._player.run_command("get_property", "input-ipc-server")
        has_user_socket = socket_option not in ("", None, str(self._own_socket_path))
        return name, get_mpv_state_key(socket_option) if has_user_socket else f"mpv-script:{name!a}"

    def _build_endpoint(self, settings: PlaybackSettings) -> PlayerEndpoint:
        name, state_key = self._identify_player()
        for source in build_player_sources(settings).values():
            if isinstance(source, PlayerEndpoint) and source.state_key == state_key:
                return replace(source, connect=lambda: self._player)
        return PlayerEndpoint(name, "mpv", state_key, lambda: self._player)


def _print_error(message: str) -> None:
    print(make_printable(f"highlightd: {message}"), file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpv-ipc-fd", type=int, required=True, help="mpv passes this to the script")
    parser.add_argument("--runtime-dir", type=Path)
    arguments = parser.parse_args()
    os.umask(0o077)  # A missing parent of the registration directory may be the daemon's state directory.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in mpv's terminal is for mpv to handle.
    with socket.socket(fileno=arguments.mpv_ipc_fd) as mpv_socket, suppress(PlayerUnavailableError):
        Bridge(ScriptConnection(mpv_socket), arguments.runtime_dir).run()


if __name__ == "__main__":
    main()
