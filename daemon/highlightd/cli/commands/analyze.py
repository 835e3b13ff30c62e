"""`highlightd analyze`: list the highlights of finished recordings."""

import argparse
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.analysis import add_analysis_options, build_analysis_settings
from highlightd.cli.options.selection import add_selection_options, get_selection_criteria
from highlightd.cli.output import add_json_option, build_marker_json, format_marker_table, print_warnings
from highlightd.constraints import PositiveCount
from highlightd.errors import HighlightdError
from highlightd.recording_paths import is_vdr_directory
from highlightd.selection import select_highlights
from highlightd.text import make_printable

type ProgressCallback = Callable[[float], None]


class _Report(NamedTuple):
    text: str
    faults: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="a recording, an audio file, a VDR .rec directory, or a directory to search for those",
    )
    add_analysis_options(parser)
    add_selection_options(parser)
    add_json_option(
        parser,
        "print one JSON object with the markers, the excitement curve and the events; for several recordings,"
        ' one line each, with "path", and with "error" instead if it failed',
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE.png", help="plot the excitement curve, the cues and the markers"
    )
    parser.add_argument(
        "--jobs",
        type=ConstrainedNumber(PositiveCount),
        metavar="N",
        help="analyse N recordings at once (default: one for each processor)",
    )


def run(arguments: argparse.Namespace) -> int:
    # The analysis multiplies no large matrices, and starting BLAS threads costs CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # These imports create no garbage, and scanning their objects would take a tenth of the start-up time.
    gc.disable()
    from highlightd import plots
    from highlightd.analysis import analyze_recording
    from highlightd.models import load_models

    gc.freeze()
    gc.enable()
    first_path, *other_paths = arguments.paths
    is_batch = bool(other_paths) or (first_path.is_dir() and not is_vdr_directory(first_path.resolve()))
    if arguments.plot:
        if is_batch:
            raise argparse.ArgumentError(None, "argument --plot: not allowed with several recordings")
        plots.validate_plot_path(arguments.plot)
    settings, criteria = (
        build_analysis_settings(arguments, arguments.sport),
        get_selection_criteria(arguments),
    )
    models = load_models(arguments.models)

    def create_report(path: Path, on_progress: ProgressCallback | None) -> _Report:
        result = analyze_recording(path, settings, models, on_progress)
        highlights = select_highlights(result.markers, criteria)
        if arguments.plot:
            plots.draw_analysis(arguments.plot, result.curve, highlights, result.events)
        if not arguments.json:
            return _Report(format_marker_table(result.duration_s, highlights), result.faults)
        fields = {"path": os.fspath(path)} if is_batch else {}
        fields |= build_marker_json(result.duration_s, highlights, result.curve)
        return _Report(json.dumps(fields | {"events": list(map(asdict, result.events))}), result.faults)

    if is_batch:
        from highlightd.detect.detector import warm_up_detectors

        warm_up_detectors(models)  # Otherwise each process would load the models and kernels again.
        return _run_batch(arguments, create_report)
    with _show_progress_bar() as on_progress:
        report = create_report(first_path, on_progress)
    print_warnings(report.faults)
    print(report.text)
    return 0


def _run_batch(
    arguments: argparse.Namespace, create_report: Callable[[Path, ProgressCallback], _Report]
) -> int:
    """Print each recording's report or error. Return 1 if any recording failed."""
    from tqdm import tqdm

    from highlightd.cli.batch import expand_directories, run_tasks

    tqdm.monitor_interval = 0  # Its thread must not exist when a process is forked.
    paths, has_failed = expand_directories(arguments.paths), False
    job_count = arguments.jobs or os.process_cpu_count() or 1
    with _show_progress_bar() as on_progress:
        for path, outcome in zip(paths, run_tasks(create_report, paths, job_count, on_progress), strict=True):
            with tqdm.external_write_mode():
                if isinstance(outcome, HighlightdError):
                    has_failed = True
                    print_warnings([str(outcome)])
                    if arguments.json:
                        print(json.dumps({"path": os.fspath(path), "error": str(outcome)}), flush=True)
                else:
                    print_warnings(f"{path}: {fault}" for fault in outcome.faults)
                    print(
                        outcome.text if arguments.json else f"{make_printable(path)}\n{outcome.text}\n",
                        flush=True,
                    )
    return int(has_failed)


@contextmanager
def _show_progress_bar() -> Iterator[ProgressCallback | None]:
    """Yield a callback that takes the completed fraction, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    # A serial console reports a size of 0, at which tqdm would draw nothing.
    columns, rows = os.get_terminal_size(sys.stderr.fileno())
    bar_format = "Analysing {l_bar}{bar}| {remaining} left"
    with tqdm(total=100, bar_format=bar_format, leave=False, ncols=columns or 80, nrows=rows or 24) as bar:
        yield lambda fraction: bar.update(round(100 * fraction) - bar.n)
