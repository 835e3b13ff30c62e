"""`highlightd previous`: restart the current highlight, or skip to the previous one."""

import argparse

from highlightd.cli.playback_actions import add_skip_arguments, run_skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_skip_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_skip("previous", arguments)
