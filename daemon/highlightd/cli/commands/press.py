"""`highlightd press`: perform any remote control action, for use in a player's key map."""

import argparse
from typing import get_args

from highlightd.cli.playback_actions import add_action_arguments, run_player_action
from highlightd.playback.settings import Action


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=get_args(Action),
        help="the action to perform; `digest` blocks until the digest ends",
    )
    add_action_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_player_action(arguments.action, arguments)
