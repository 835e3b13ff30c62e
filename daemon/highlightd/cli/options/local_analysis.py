"""Options of the commands that analyse a recording in-process when the daemon has no markers for it."""

import argparse
from dataclasses import replace
from pathlib import Path

from highlightd.cli.options.analysis import add_analysis_options, build_analysis_settings
from highlightd.playback.backends.local import LocalAnalysisOptions
from highlightd.recording_paths import get_recording_path
from highlightd.settings import AnalysisSettings


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    """Add FILE and the analysis options."""
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording, or a VDR .rec directory")
    add_analysis_options(parser)


def resolve_recording_path(arguments: argparse.Namespace) -> Path:
    """Return FILE as an absolute path, or its `.rec` directory if it is a VDR part file."""
    path: Path = arguments.file.absolute()
    return get_recording_path(path)


def get_local_analysis_options(arguments: argparse.Namespace) -> LocalAnalysisOptions:
    """Any non-default analysis option requires a local analysis. `--every-point` implies tennis."""
    settings, defaults = build_analysis_settings(arguments, arguments.sport), AnalysisSettings()
    is_required = replace(settings, custom_sport=None) != defaults or bool(
        arguments.models or arguments.config
    )
    if arguments.every_point and settings.sport == defaults.sport:
        settings = build_analysis_settings(arguments, "tennis")
    return LocalAnalysisOptions(settings, arguments.models, is_required)
