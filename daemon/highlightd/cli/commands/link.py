"""`highlightd link`: print the link to the service's phone page, which contains the HTTP token."""

import argparse

from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.errors import HighlightdError
from highlightd.web.link import read_link


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--token", action="store_true", help="print only the token, for an add-on or a script"
    )
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    link = read_link(arguments.runtime_dir)
    token = link.partition("#")[2]
    if arguments.token and not token:
        raise HighlightdError(
            f"{link} is on loopback and has no token; for other devices set `address` in [http]"
        )
    print(token if arguments.token else link)
    return 0
