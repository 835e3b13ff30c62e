"""`highlightd ui`: serve the phone page and the HTTP interface in a process of their own."""

import argparse

from highlightd import paths
from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.player import add_player_options, resolve_playback_settings
from highlightd.client import Client
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.controller import PlaybackController
from highlightd.web.service import start_http_server
from highlightd.web.settings import DEFAULT_ADDRESS, DEFAULT_PORT, HttpSettings, ListenPort


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default=DEFAULT_ADDRESS,
        help="the address to listen on; 0.0.0.0 accepts other devices (default: %(default)s)",
    )
    parser.add_argument(
        "--port",
        type=ConstrainedNumber(ListenPort),
        default=DEFAULT_PORT,
        help="the TCP port; 0 selects a free one (default: %(default)s)",
    )
    parser.add_argument(
        "--token-file",
        metavar="FILE",
        help="require the token in this file, even on loopback; it is created if missing"
        " (default beyond loopback: ui-token in the state directory)",
    )
    add_player_options(parser)


def run(arguments: argparse.Namespace) -> int:
    with Client(arguments.runtime_dir) as client:
        playback = resolve_playback_settings(client, arguments)
        server, link = start_http_server(
            HttpSettings(arguments.host, arguments.port, arguments.token_file),
            playback,
            PlaybackController(create_daemon_backend(client), playback),
            runtime_dir=arguments.runtime_dir,
            state_dir=paths.get_default_state_dir(),
            discovers_players=not (arguments.player or arguments.mpv or arguments.kodi),
        )
        print(link, flush=True)
        server.wait()
    return 0
