"""`highlightd reject`: remove the highlight that holds a position."""

import argparse

from highlightd.cli.correction_commands import add_correction_options, run_correction
from highlightd.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_correction_options(parser, "reject")


def run(arguments: argparse.Namespace) -> int:
    return run_correction(arguments, "reject", Client.reject_highlight)
