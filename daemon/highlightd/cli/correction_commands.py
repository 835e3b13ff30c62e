"""The options and output that `mark` and `reject` share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.output import add_json_option, format_position, print_struct_json
from highlightd.client import Client
from highlightd.constraints import PositionSeconds
from highlightd.corrections import Correction, CorrectionKind
from highlightd.errors import HighlightdError
from highlightd.protocol import CorrectionResult

PAST_PARTICIPLES = {"mark": "marked", "reject": "rejected"}


def add_correction_options(parser: argparse.ArgumentParser, kind: CorrectionKind) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording that the daemon has analysed")
    parser.add_argument(
        "--at", type=ConstrainedNumber(PositionSeconds), metavar="SECONDS", help="a position in the highlight"
    )
    parser.add_argument(
        "--undo",
        action="store_true",
        help=f"undo the latest `{kind}`; with --at, the latest one that holds that position",
    )
    add_json_option(parser)
    add_runtime_dir_option(parser)


def run_correction(
    arguments: argparse.Namespace,
    kind: CorrectionKind,
    add_correction: Callable[[Client, Path, float], CorrectionResult],
) -> int:
    """Add a correction with `add_correction`, or undo one of `kind`, and print it."""
    if arguments.at is None and not arguments.undo:
        raise argparse.ArgumentError(None, "one of the arguments --at and --undo is required")
    with Client(arguments.runtime_dir) as client:
        if arguments.undo:
            correction = _find_latest_correction(client, arguments.file, kind, arguments.at)
            result = client.undo_correction(arguments.file, correction.id)
        else:
            result = add_correction(client, arguments.file, arguments.at)
    if arguments.json:
        print_struct_json(result.correction)
    else:
        outcome = f"{'no longer ' if arguments.undo else ''}{PAST_PARTICIPLES[kind]}"
        print(
            f"{format_position(result.correction.start)} to {format_position(result.correction.end)}: {outcome}"
        )
    return 0


def _find_latest_correction(
    client: Client, path: Path, kind: CorrectionKind, position_s: float | None
) -> Correction:
    for correction in reversed(client.get_corrections(path)):
        if correction.kind == kind and (
            position_s is None or correction.start <= position_s <= correction.end
        ):
            return correction
    location = "" if position_s is None else f" at {position_s:g} s"
    raise HighlightdError(f"nothing was {PAST_PARTICIPLES[kind]}{location} in {path}")
