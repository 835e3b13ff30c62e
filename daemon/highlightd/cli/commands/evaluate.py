"""`highlightd evaluate`: score a recording's markers and events against a truth file."""

import argparse
import json
from pathlib import Path
from typing import Any

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.analysis import add_analysis_options, build_analysis_settings
from highlightd.cli.output import add_json_option, print_warnings
from highlightd.constraints import Threshold
from highlightd.markers import DEFAULT_THRESHOLD


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    parser.add_argument(
        "truth",
        type=Path,
        nargs="?",
        metavar="TRUTH",
        help="CSV with the columns kind,start,end, or Audacity labels (default: FILE's name with .csv)",
    )
    add_analysis_options(parser)
    parser.add_argument(
        "--threshold",
        type=ConstrainedNumber(Threshold),
        default=DEFAULT_THRESHOLD,
        metavar="T",
        help="the minimum score at which a marker counts as a detection (default: %(default)s)",
    )
    add_json_option(parser, "print one JSON object")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="plot the excess-time curve")


def run(arguments: argparse.Namespace) -> int:
    from highlightd import plots
    from highlightd.analysis import analyze_recording
    from highlightd.evaluation.report import build_report
    from highlightd.evaluation.scoring import compute_excess_time_curve
    from highlightd.evaluation.truth import read_truth
    from highlightd.models import load_models

    if arguments.plot:
        plots.validate_plot_path(arguments.plot)
    truth = read_truth(arguments.truth or arguments.file.with_suffix(".csv"))
    result = analyze_recording(
        arguments.file, build_analysis_settings(arguments, arguments.sport), load_models(arguments.models)
    )
    print_warnings(result.faults)
    metrics = build_report(result, truth, arguments.threshold)
    excess_time_curve = compute_excess_time_curve(result.markers, truth)
    if arguments.json:
        print(json.dumps(metrics | {"excess_time": excess_time_curve}))
    else:
        print("\n".join(_format_metric(name, value) for name, value in metrics.items()))
    if arguments.plot:
        plots.draw_excess_time(arguments.plot, {arguments.method: excess_time_curve})
    return 0


def _format_metric(name: str, value: Any) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{key.replace('_', ' ')} {number:g}" for key, number in value.items())
    return f"{name.replace('_', ' '):<26}{value}"
