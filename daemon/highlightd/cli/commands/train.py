"""`highlightd train`: train every model from a manifest of labelled audio."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.errors import HighlightdError

TRAINING_PACKAGES = ("sklearn", "scipy", "torch")

type Effort = Annotated[float, Meta(ge=0.01, le=10)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manifest", type=Path, metavar="MANIFEST", help="a manifest CSV, or a directory with manifest.csv"
    )
    parser.add_argument(
        "--recordings",
        type=Path,
        action="append",
        metavar="INDEX",
        help="a CSV file that lists whole recordings with truth files; may be repeated"
        " (default: broadcasts/index.csv beside the manifest, if it exists)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("models"),
        metavar="DIR",
        help="the output directory (default: %(default)s)",
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        help="the random seed; the same seed gives the same models (default: %(default)s)",
    )
    parser.add_argument(
        "--effort",
        type=ConstrainedNumber(Effort),
        default=1.0,
        help="scales the amount of simulation and training; 0.05 tests a manifest quickly (default: 1)",
    )


def run(arguments: argparse.Namespace) -> int:
    if missing_packages := [name for name in TRAINING_PACKAGES if not find_spec(name)]:
        raise HighlightdError(
            f"training requires {', '.join(missing_packages)}:"
            ' run `pip install ".[train]"` in the project\'s directory'
        )
    from highlightd.training.pipeline import train_models

    manifest = arguments.manifest / "manifest.csv" if arguments.manifest.is_dir() else arguments.manifest
    recording_indices = arguments.recordings or list(manifest.parent.glob("broadcasts/index.csv"))
    arguments.out.mkdir(parents=True, exist_ok=True)
    models = train_models(
        manifest,
        recording_indices,
        abs(arguments.seed),
        arguments.effort,
        lambda stage: print(stage, file=sys.stderr),
    )
    for file_name, content in models.files.items():
        (arguments.out / file_name).write_bytes(content)
        print(arguments.out / file_name)
    return 0
