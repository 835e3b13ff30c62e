"""`highlightd events`: print the daemon's events as they are published."""

import argparse
import sys
import time

from highlightd import paths
from highlightd.alerts.tracker import AlertTracker
from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.output import add_json_option, format_cues, format_position, print_struct_json
from highlightd.client import Client, DaemonUnreachableError, Subscription
from highlightd.constraints import Threshold
from highlightd.markers import DEFAULT_THRESHOLD
from highlightd.protocol import MarkerChanged, Message, RecordingChanged, RecordingRemoved
from highlightd.text import make_printable

DIRECTORY_POLL_INTERVAL_S = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--all", action="store_true", help="first print every stored recording and marker")
    group.add_argument(
        "--highlights",
        action="store_true",
        help="print only one line for each new highlight of a live recording or feed",
    )
    parser.add_argument(
        "--threshold",
        type=ConstrainedNumber(Threshold),
        metavar="T",
        help=f"with --highlights: the minimum score (default: {DEFAULT_THRESHOLD})",
    )
    add_json_option(parser, "print one JSON object for each event")
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.threshold is not None and not arguments.highlights:
        raise argparse.ArgumentError(None, "argument --threshold: requires --highlights")
    include_history = arguments.all
    try:
        paths.find_daemon(arguments.runtime_dir)
    except DaemonUnreachableError as error:
        if not arguments.runtime_dir:
            raise
        print(f"highlightd: {error}; waiting", file=sys.stderr)
        # The daemon may finish a recording before this client connects.
        include_history = not arguments.highlights
        while not arguments.runtime_dir.exists():
            time.sleep(DIRECTORY_POLL_INTERVAL_S)
    with (
        Client(arguments.runtime_dir) as client,
        client.subscribe(history=include_history, live_only=arguments.highlights) as subscription,
    ):
        if arguments.highlights:
            threshold = DEFAULT_THRESHOLD if arguments.threshold is None else arguments.threshold
            _print_alerts(subscription, threshold, as_json=arguments.json)
        else:
            _print_messages(subscription, as_json=arguments.json)
    return 0


def _print_alerts(subscription: Subscription, threshold: float, *, as_json: bool) -> None:
    tracker = AlertTracker(threshold)
    for message in subscription:
        for alert in tracker.process_messages([message]):
            if as_json:
                print_struct_json(alert)
            else:
                name = (alert.title or alert.path) + (f" ({alert.channel})" if alert.channel else "")
                line = f"{name}: highlight at {format_position(alert.position)}, score {alert.score:.2f}"
                print(make_printable(line), flush=True)


def _print_messages(subscription: Subscription, *, as_json: bool) -> None:
    last_line_by_id: dict[int, str] = {}
    for message in subscription:
        if as_json:
            print_struct_json(message)
        elif line := _format_message(message, last_line_by_id):
            print(line, flush=True)


def _format_message(message: Message, last_line_by_id: dict[int, str]) -> str | None:
    """Return None for heartbeats and progress updates. Updates `last_line_by_id`, keyed by recording."""
    match message:
        case MarkerChanged(path=path, marker=marker):
            return (
                f"{make_printable(path)}: marker {marker.id} {'closed' if marker.final else 'open'},"
                f" {format_position(marker.start)} to {format_position(marker.end)},"
                f" score {marker.score:.2f} {format_cues(marker)}"
            )
        case RecordingChanged(recording=recording):
            state = f"{recording.state}, live" if recording.live else recording.state
            line = "; ".join([f"{make_printable(recording.path)}: {state}", *recording.errors])
            if last_line_by_id.get(recording.id) != line:
                last_line_by_id[recording.id] = line
                return line
        case RecordingRemoved(recording_id=recording_id, path=path):
            last_line_by_id.pop(recording_id, None)
            return f"{make_printable(path)}: removed"
    return None
