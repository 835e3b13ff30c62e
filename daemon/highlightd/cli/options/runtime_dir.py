"""The option that locates the daemon."""

import argparse
from pathlib import Path


def add_runtime_dir_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runtime-dir",
        type=Path,
        metavar="DIR",
        help="the directory of the daemon's sockets (default: your own daemon's, or else the system's)",
    )
