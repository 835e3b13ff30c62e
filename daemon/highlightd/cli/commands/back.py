"""`highlightd back`: undo the last skip."""

import argparse

from highlightd.cli.playback_actions import add_action_arguments, run_player_action


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_action_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_player_action("back", arguments)
