"""Options that configure an analysis."""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path

from highlightd import paths
from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.config_file import read_config_file
from highlightd.constraints import PaddingSeconds, PositiveCount, ProgrammeNumber, Share
from highlightd.custom_sports import SportConfig, SportTables, build_custom_sport, list_sport_names
from highlightd.settings import METHODS, SPORTS, AnalysisSettings


def add_analysis_options(parser: argparse.ArgumentParser) -> None:
    """Add `--models` and the options that `build_analysis_settings` reads."""
    defaults = AnalysisSettings()
    parser.add_argument(
        "--sport",
        type=str.lower,
        default=defaults.sport,
        help=f"{', '.join(SPORTS)}, or a configured sport (default: %(default)s)",
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="the configuration file whose [sports.NAME] tables apply (default: the user's, or else the system's)",
    )
    parser.add_argument(
        "--method",
        choices=METHODS,
        type=str.lower,
        default=defaults.method,
        help="the detection method (default: %(default)s)",
    )
    parser.add_argument(
        "--before",
        type=ConstrainedNumber(PaddingSeconds),
        metavar="SECONDS",
        help="start each marker this long before the reaction's onset (default: at the start of the play)",
    )
    parser.add_argument(
        "--after",
        type=ConstrainedNumber(PaddingSeconds),
        metavar="SECONDS",
        help="end each marker this long after the reaction's onset (default: at the end of the reaction)",
    )
    parser.add_argument(
        "--share",
        type=ConstrainedNumber(Share),
        default=defaults.share,
        metavar="FRACTION",
        help="for xiong: a highlight's minimum duration, relative to the longest reaction"
        " (default: %(default)s)",
    )
    parser.add_argument(
        "--programme",
        type=ConstrainedNumber(ProgrammeNumber),
        metavar="N",
        help="analyse the programme with this service id (default: the best one that carries sound)",
    )
    parser.add_argument(
        "--audio-track",
        type=ConstrainedNumber(PositiveCount),
        metavar="N",
        help="analyse this audio track, counted from 1 (default: the best one that carries sound)",
    )
    parser.add_argument(
        "--models",
        type=Path,
        metavar="DIR",
        help="a directory written by `highlightd train` (default: the bundled models)",
    )


def validate_sport_option(name: str | None, tables: Mapping[str, SportConfig]) -> None:
    """Raise a usage error unless `name` is None, a built-in sport or one of `tables`."""
    if name is not None and name not in (names := list_sport_names(tables)):
        raise argparse.ArgumentError(None, f"argument --sport: {name!r} is not one of {', '.join(names)}")


def build_analysis_settings(arguments: argparse.Namespace, sport: str) -> AnalysisSettings:
    """Return the settings for `sport`, with its `[sports.NAME]` table applied."""
    default_paths = (
        path for path in (paths.get_user_config_path(), paths.SYSTEM_CONFIG_PATH) if os.access(path, os.R_OK)
    )
    config_path = arguments.config or next(default_paths, None)
    tables = read_config_file(config_path, SportTables).sports if config_path else {}
    validate_sport_option(sport, tables)
    return AnalysisSettings(
        sport,
        arguments.method,
        arguments.before,
        arguments.after,
        arguments.share,
        build_custom_sport(sport, tables),
        arguments.programme,
        arguments.audio_track,
    )
