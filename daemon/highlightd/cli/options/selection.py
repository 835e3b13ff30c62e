"""Options that select highlights from a recording's markers."""

import argparse

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.constraints import LeadInSeconds, Minutes, PositiveCount, Threshold
from highlightd.markers import DEFAULT_THRESHOLD
from highlightd.selection import SelectionCriteria, SelectionOverrides


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    """Add `--threshold`, `--top` and `--minutes`, for commands that list markers."""
    _add_common_options(parser, threshold_default=str(DEFAULT_THRESHOLD))
    parser.set_defaults(every_point=False, lead_in_s=None)


def add_playback_selection_options(parser: argparse.ArgumentParser, *, threshold_default: str) -> None:
    """Add those options, `--every-point` and `--lead-in`. `threshold_default` is for the help text."""
    group = _add_common_options(parser, threshold_default=threshold_default)
    group.add_argument(
        "--every-point", action="store_true", help="for tennis: select every point, regardless of its score"
    )
    parser.add_argument(
        "--lead-in",
        dest="lead_in_s",
        type=ConstrainedNumber(LeadInSeconds),
        metavar="SECONDS",
        help="start each highlight this much earlier",
    )


def get_selection_overrides(arguments: argparse.Namespace) -> SelectionOverrides:
    """Return the criteria that the command line sets. Any other selection mode disables `every_point`."""
    overrides: SelectionOverrides = {}
    if arguments.threshold is not None:
        overrides["threshold"] = arguments.threshold
    if arguments.top is not None:
        if arguments.threshold is not None:
            raise argparse.ArgumentError(None, "argument --top: not allowed with argument --threshold")
        overrides["top"] = arguments.top
    if arguments.minutes is not None:
        overrides["minutes"] = arguments.minutes
    if overrides or arguments.every_point:
        overrides["every_point"] = arguments.every_point
    if arguments.lead_in_s is not None:
        overrides["lead_in_s"] = arguments.lead_in_s
    return overrides


def get_selection_criteria(arguments: argparse.Namespace) -> SelectionCriteria:
    """Return the default criteria with the command line's overrides applied."""
    return SelectionCriteria().apply_overrides(get_selection_overrides(arguments))


def _add_common_options(
    parser: argparse.ArgumentParser, *, threshold_default: str
) -> argparse._MutuallyExclusiveGroup:
    parser.add_argument(
        "--threshold",
        type=ConstrainedNumber(Threshold),
        metavar="T",
        help=f"select markers with at least this score; 0 selects every candidate (default: {threshold_default})",
    )
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--top", type=ConstrainedNumber(PositiveCount), metavar="N", help="select the N best highlights"
    )
    group.add_argument(
        "--minutes",
        type=ConstrainedNumber(Minutes),
        metavar="M",
        help="of the markers that reach the threshold, select the best that fit in M minutes",
    )
    return group
