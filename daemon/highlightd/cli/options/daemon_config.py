"""Options that select the daemon's configuration file and override its keys."""

import argparse
import os
from pathlib import Path

from msgspec.structs import replace

from highlightd import paths
from highlightd.cli.options.analysis import validate_sport_option
from highlightd.service.config import DaemonConfig, load_config
from highlightd.settings import METHODS, AnalysisSettings


def add_config_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `resolve_config` reads."""
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="the configuration file, whose keys the other options override"
        " (default: ~/.config/highlightd/highlightd.toml, if it exists)",
    )
    parser.add_argument(
        "--watch", action="append", metavar="DIR", help="a directory of recordings; may be repeated"
    )
    parser.add_argument("--capture", metavar="DEVICE", help="an audio capture device to analyse")
    parser.add_argument("--state-dir", metavar="DIR", help="the directory in which to store the markers")
    parser.add_argument("--runtime-dir", metavar="DIR", help="the directory in which to create the sockets")
    parser.add_argument(
        "--sport",
        type=str.lower,
        help="analyse every sport recording as this sport, overriding the DVR's metadata",
    )
    parser.add_argument(
        "--method",
        choices=METHODS,
        type=str.lower,
        help=f"the detection method (default: {AnalysisSettings().method})",
    )
    parser.add_argument(
        "--models",
        metavar="DIR",
        help="a directory written by `highlightd train` (default: the bundled models)",
    )


def resolve_config(arguments: argparse.Namespace) -> DaemonConfig:
    """Load the configuration file, if there is one, and replace each key whose option is given."""
    path = arguments.config
    if not path and os.path.exists(paths.get_user_config_path()):
        path = paths.get_user_config_path()
    config = load_config(path) if path else DaemonConfig()

    def get_overrides(*names: str) -> dict[str, object]:
        return {name: getattr(arguments, name) for name in names if getattr(arguments, name)}

    validate_sport_option(arguments.sport, config.sports)
    analysis = replace(config.analysis, **get_overrides("sport", "method", "models"))
    return replace(config, analysis=analysis, **get_overrides("watch", "capture", "state_dir", "runtime_dir"))
