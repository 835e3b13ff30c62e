"""`highlightd announce`: notify the daemon, from a DVR's hook, that a recording has started or ended."""

import argparse
from pathlib import Path

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.client import Client
from highlightd.constraints import UnixTimeSeconds
from highlightd.protocol import Announcement
from highlightd.text import make_printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("event", choices=("start", "end"), help="whether the recording started or ended")
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help="the recording, in a watched directory. For `start` it need not exist yet, and may be omitted if"
        " its name contains --title",
    )
    parser.add_argument("--title", type=make_printable, help="the programme's title")
    parser.add_argument("--channel", type=make_printable, help="the channel's name")
    parser.add_argument(
        "--start-time",
        type=ConstrainedNumber(UnixTimeSeconds),
        metavar="SECONDS",
        help="the recording's start, as Unix time",
    )
    parser.add_argument(
        "--genre", type=make_printable, help="the programme guide's genre or category, as text"
    )
    parser.add_argument(
        "--sport",
        type=str.lower,
        help="the sport, overriding rules and metadata; `skip` excludes the recording from analysis",
    )
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    metadata = {
        name: getattr(arguments, name) for name in ("title", "channel", "start_time", "genre", "sport")
    }
    with Client(arguments.runtime_dir) as client:
        client.send_announcement(Announcement(event=arguments.event, path=arguments.file, **metadata))
    return 0
