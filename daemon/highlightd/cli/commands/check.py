"""`highlightd check`: report problems with the configuration and environment that `serve` would use."""

import argparse
import os
import pwd

from highlightd import paths
from highlightd.cli.options.daemon_config import add_config_options, resolve_config
from highlightd.errors import HighlightdError
from highlightd.service.checks import find_problems
from highlightd.text import make_printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.epilog = (
        f"Without --config, --watch, --capture or a user configuration file, {paths.SYSTEM_CONFIG_PATH} is"
        " checked. Permissions are checked for the current user: for the system service, run"
        " `sudo -u highlightd highlightd check`."
    )


def run(arguments: argparse.Namespace) -> int:
    has_user_config = (
        arguments.config
        or arguments.watch
        or arguments.capture
        or os.path.exists(paths.get_user_config_path())
    )
    if not has_user_config and paths.SYSTEM_CONFIG_PATH.exists():
        arguments.config = paths.SYSTEM_CONFIG_PATH
    if arguments.config == paths.SYSTEM_CONFIG_PATH:
        # For the system service, systemd creates these directories and sets these variables.
        os.environ.setdefault("STATE_DIRECTORY", str(paths.SYSTEM_STATE_DIR))
        os.environ.setdefault("RUNTIME_DIRECTORY", str(paths.SYSTEM_RUNTIME_DIR))
    try:
        problems = find_problems(resolve_config(arguments))
    except HighlightdError as error:
        problems = [str(error)]
    for problem in problems:
        print(make_printable(problem))
    if not problems:
        print(f"No problems found for the user {_get_user_name()}.")
    return 1 if problems else 0


def _get_user_name() -> str:
    """Return the effective user's name, or the numeric id if it has no passwd entry."""
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())
