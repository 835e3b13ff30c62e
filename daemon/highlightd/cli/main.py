"""Parse the command line and run a command. Only that command's module is imported, for fast start-up."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from highlightd import __version__
from highlightd.errors import HighlightdError
from highlightd.text import make_printable

# Each key names a module in `highlightd.cli.commands`.
COMMAND_SUMMARIES = {
    "analyze": "list the highlights of a recording",
    "serve": "run the daemon",
    "status": "show the state of the daemon and its recordings",
    "events": "print the daemon's events as they are published",
    "markers": "list the daemon's markers for a recording",
    "feed": "send audio from standard input to the daemon",
    "announce": "notify the daemon that a recording has started or ended",
    "next": "skip to the next highlight",
    "previous": "restart the current highlight, or skip to the previous one",
    "back": "undo the last skip",
    "press": "perform any remote control action, for use in a player's key map",
    "play": "play the best highlights of one or more recordings",
    "players": "list the players and what each is doing",
    "mark": "add a highlight to a recording",
    "reject": "remove a highlight from a recording",
    "export": "write markers in another program's format",
    "ui": "serve the phone page and the HTTP interface",
    "link": "print the link and the token of the daemon's HTTP interface",
    "install": "install the mpv script, or build the Kodi add-on",
    "demo": "run a temporary daemon on a match while it is recorded",
    "train": "rebuild the models from labelled audio",
    "evaluate": "score a recording's markers against a truth file",
    "check": "report problems with the configuration and the environment",
}
EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


class _SingleLineErrorParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_USAGE, make_printable(f"{self.prog}: {message}; see `{self.prog} --help`") + "\n")


def import_command(command_name: str) -> ModuleType:
    return import_module(f"highlightd.cli.commands.{command_name}")


def build_parser(selected_command: str) -> argparse.ArgumentParser:
    """Return a parser for `selected_command` and its options; if that is no command, one that lists them all."""
    parser = _SingleLineErrorParser(prog="highlightd", description="Find sport highlights by their sound.")
    parser.add_argument("--version", action="version", version=f"highlightd {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command_name in [selected_command] if selected_command in COMMAND_SUMMARIES else COMMAND_SUMMARIES:
        summary = COMMAND_SUMMARIES[command_name]
        subparser = subparsers.add_parser(command_name, help=summary, description=summary)
        if command_name == selected_command:
            import_command(command_name).add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: `sys.argv[1:]`) and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    atexit.register(gc.freeze)  # The interpreter's last collections would take a tenth of a key press's time.
    parser = build_parser(argv[0])
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return import_command(arguments.command).run(arguments)
    except argparse.ArgumentError as error:
        parser.prog += f" {arguments.command}"
        parser.error(str(error))
    except BrokenPipeError:
        # The reader exited, as `head` does. Redirect stdout so that the flush at exit does not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_FAILURE
    except (HighlightdError, OSError) as error:
        print(make_printable(f"highlightd: {error}"), file=sys.stderr)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
