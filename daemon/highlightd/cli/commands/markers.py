"""`highlightd markers`: list the daemon's markers for a recording."""

import argparse
import json
from pathlib import Path

from highlightd.cli.marker_lookup import fetch_analysed_markers
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.options.selection import add_selection_options, get_selection_criteria
from highlightd.cli.output import add_json_option, build_marker_json, format_marker_table, print_warnings
from highlightd.client import Client
from highlightd.selection import select_highlights


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording, feed:NAME or capture:DEVICE")
    add_selection_options(parser)
    add_json_option(parser, "print one JSON object with the markers and the excitement curve")
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    with Client(arguments.runtime_dir) as client:
        recording_markers = fetch_analysed_markers(client, arguments.file)
        recording = recording_markers.recording
        curve = client.get_curve(recording.path) if arguments.json else []
    print_warnings(recording.errors)
    highlights = select_highlights(recording_markers.markers, get_selection_criteria(arguments))
    if arguments.json:
        print(json.dumps(build_marker_json(recording.duration, highlights, curve)))
    else:
        print(format_marker_table(recording.duration, highlights))
    if recording.state != "done":
        print_warnings(["the analysis is not finished"])
    return 0
