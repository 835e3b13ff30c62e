"""`highlightd status`: show the state of the daemon and its recordings."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence

from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.output import add_json_option, format_position, print_struct_json
from highlightd.client import Client
from highlightd.protocol import DaemonStatus, Recording
from highlightd.text import make_printable

DEFAULT_ROW_COUNT = 20
"""Without --all, later recordings are listed only if they have errors or are being analysed."""
JIT_NOTICE = (
    "The kernels were not compiled at installation, so the daemon needs twice the memory;"
    " install a C compiler and reinstall highlightd"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"list every recording (default: {DEFAULT_ROW_COUNT}, plus those with errors or being analysed)",
    )
    add_json_option(parser)
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    with Client(arguments.runtime_dir) as client:
        status, recordings = client.get_status(), client.list_recordings()
    if arguments.json:
        print_struct_json(status, recordings=recordings)
    else:
        print("\n".join([*_format_daemon(status), *_format_recordings(recordings, list_all=arguments.all)]))
    return 0


def _format_daemon(status: DaemonStatus) -> Iterator[str]:
    readiness = f"ready, with {status.kernels} kernels" if status.ready else "warming up"
    yield f"Daemon {status.pid}: {readiness}, method {status.method}, version {status.version}"
    dropped_audio = f"; {status.dropped_s:.1f} s of live audio dropped" if status.dropped_s else ""
    yield f"Load: {status.load:.1%} of a core{dropped_audio}"
    if status.kernels == "jit":
        yield JIT_NOTICE
    yield from (f"Watching {make_printable(directory)}" for directory in status.watching)
    yield from (f"Problem: {problem}" for problem in status.problems)


def _format_recordings(recordings: Sequence[Recording], *, list_all: bool) -> Iterator[str]:
    if not recordings:
        yield "No recordings yet."
        return
    yield f"\n{'state':<9}  {'live':<4}  {'sport':<8}  {'analysed':>8}  {'lag':>8}  recording"
    omitted_counts: Counter[str] = Counter()
    for index, recording in enumerate(recordings):
        if not (list_all or index < DEFAULT_ROW_COUNT or recording.errors or recording.state == "analysing"):
            omitted_counts[recording.state] += 1
            continue
        sport = "-" if recording.state == "skipped" else recording.sport
        yield (
            f"{recording.state:<9}  {'yes' if recording.live else '':<4}  {sport:<8}"
            f"  {format_position(recording.duration):>8}  {format_position(recording.lag):>8}"
            f"  {make_printable(recording.path)}"
        )
        yield from (f"{'':<11}! {error}" for error in recording.errors)
    if omitted_counts:
        summary = ", ".join(f"{count} {state}" for state, count in omitted_counts.items())
        yield f"and {summary}; --all lists them"
