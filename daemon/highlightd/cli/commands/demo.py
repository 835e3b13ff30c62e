"""`highlightd demo`: run a temporary daemon on a match while it is recorded."""

import argparse
from pathlib import Path

from highlightd.settings import SPORTS, AnalysisSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help="a recording to replay (default: a simulated match)",
    )
    parser.add_argument(
        "--sport",
        choices=SPORTS,
        type=str.lower,
        default=AnalysisSettings().sport,
        help="the sport in FILE (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    from highlightd.cli.commands.demo_session import run_demo

    run_demo(arguments.file, arguments.sport)
    return 0
