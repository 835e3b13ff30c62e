"""`highlightd players`: list the players of the daemon's [playback] table."""

import argparse
import json
from dataclasses import asdict

from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.output import add_json_option
from highlightd.client import Client
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.controller import PlaybackController
from highlightd.playback.settings import fetch_playback_settings
from highlightd.text import make_printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    with Client(arguments.runtime_dir) as client:
        players = PlaybackController(
            create_daemon_backend(client), fetch_playback_settings(client)
        ).list_players()
    if arguments.json:
        print(json.dumps([asdict(player) for player in players]))
    else:
        lines = [f"{player.state:<11}  {player.kind:<8}  {make_printable(player.name)}" for player in players]
        print("\n".join(lines) or "No player is set in [playback].")
    return 0
