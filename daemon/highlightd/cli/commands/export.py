"""`highlightd export`: write a recording's highlights as a sidecar file, a reel or a truth file."""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

from highlightd import paths
from highlightd.anchors import Anchor
from highlightd.cli.options.local_analysis import (
    add_recording_options,
    get_local_analysis_options,
    resolve_recording_path,
)
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.options.selection import add_playback_selection_options, get_selection_criteria
from highlightd.client import Client
from highlightd.corrections import Correction
from highlightd.errors import HighlightdError
from highlightd.exports.formats.registry import SIDECAR_FORMATS, get_default_sidecar_path, write_sidecar
from highlightd.exports.labels import format_labels, write_labels
from highlightd.exports.request import ExportRequest
from highlightd.markers import DEFAULT_THRESHOLD, Marker
from highlightd.playback.backends.local import fetch_corrections, select_backend
from highlightd.protocol import STREAM_SCHEMES, Recording
from highlightd.selection import select_highlights
from highlightd.text import make_printable

REEL_FORMAT, LABELS_FORMAT = "reel", "labels"
STANDARD_OUTPUT = Path("-")


class _Results(NamedTuple):
    markers: list[Marker]
    """With the corrections applied."""
    anchors: list[Anchor]
    corrections: list[Correction] | None
    """None if no daemon is running."""
    recording: Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_options(parser)
    parser.add_argument(
        "--format",
        required=True,
        choices=[*SIDECAR_FORMATS, REEL_FORMAT, LABELS_FORMAT],
        type=str.lower,
        help="a sidecar format, `reel` for a media file of the highlights, or `labels` for a truth file of the"
        " markers and corrections",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="the output file; `-` prints a sidecar or labels to standard output"
        " (default: the path that the format's player, or `evaluate`, reads;"
        " for a reel, a file in the working directory)",
    )
    add_playback_selection_options(parser, threshold_default=str(DEFAULT_THRESHOLD))
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    is_stream = str(arguments.file).startswith(STREAM_SCHEMES)
    if is_stream and arguments.format == REEL_FORMAT:
        raise HighlightdError(f"cannot cut a reel from {str(arguments.file)!r}: its audio is not stored")
    if is_stream and not arguments.output:
        raise HighlightdError(f"{str(arguments.file)!r} has no file to export beside; pass --output")
    recording = arguments.file if is_stream else resolve_recording_path(arguments)
    export = {REEL_FORMAT: _export_reel, LABELS_FORMAT: _export_labels}.get(arguments.format, _export_sidecar)
    export(recording, arguments)
    return 0


def _export_labels(recording: Path, arguments: argparse.Namespace) -> None:
    output_path = arguments.output or recording.with_suffix(".csv")
    markers, _, corrections, _ = _load_results(recording, arguments)
    if corrections is None:
        print("No daemon is running, so the labels include no corrections.", file=sys.stderr)
    content = format_labels(markers, corrections or [], get_selection_criteria(arguments))
    if output_path == STANDARD_OUTPUT:
        sys.stdout.buffer.write(content)
    else:
        write_labels(content, output_path, recording)
        print(make_printable(output_path))


def _export_reel(recording: Path, arguments: argparse.Namespace) -> None:
    from highlightd.exports.reel import resolve_reel_path, write_reel
    from highlightd.sources.tracks.track import TrackChoice

    output_path = resolve_reel_path(arguments.output, recording)
    results = _load_results(recording, arguments)
    # The options cause a local analysis. Otherwise the daemon's rule, if any, has made the choice.
    choice = TrackChoice(
        arguments.programme or results.recording.programme,
        arguments.audio_track or results.recording.audio_track,
    )
    write_reel(_build_request(recording, results, arguments), output_path, choice)
    print(make_printable(output_path))


def _export_sidecar(recording: Path, arguments: argparse.Namespace) -> None:
    output_path = _resolve_sidecar_path(arguments.format, arguments.output, recording)
    request = _build_request(recording, _load_results(recording, arguments), arguments)
    if output_path == STANDARD_OUTPUT:
        sys.stdout.buffer.write(SIDECAR_FORMATS[arguments.format].merge_highlights(b"", request))
        return
    write_sidecar(arguments.format, request, output_path)
    if request.highlights:
        print(make_printable(output_path))
    else:
        print(f"No highlights to write to {make_printable(output_path)}.", file=sys.stderr)


def _resolve_sidecar_path(format_name: str, requested_path: Path | None, recording: Path) -> Path:
    default_path = get_default_sidecar_path(format_name, recording)
    if default_path is None and format_name == "vdr":
        raise HighlightdError(f"cannot export {str(recording)!r} as vdr; expected a VDR .rec directory")
    if not (path := requested_path or default_path):
        raise HighlightdError(f"{format_name} has no default path in a VDR recording; pass --output")
    return path


def _build_request(recording: Path, results: _Results, arguments: argparse.Namespace) -> ExportRequest:
    highlights = select_highlights(results.markers, get_selection_criteria(arguments))
    return ExportRequest(recording, highlights, results.anchors, paths.get_default_state_dir())


def _load_results(recording: Path, arguments: argparse.Namespace) -> _Results:
    """`recording` is relative only if it names a stream."""
    with Client(arguments.runtime_dir) as client:
        if not recording.is_absolute():
            reply, anchors = client.markers(recording), client.get_anchors(recording)
            return _Results(reply.markers, anchors, client.get_corrections(recording), reply.recording)
        options = get_local_analysis_options(arguments)
        source = select_backend(recording, client, options, follow=False).marker_source
        reply, corrections = source.get_markers(recording), fetch_corrections(client, recording)
        return _Results(reply.markers, source.get_anchors(recording), corrections, reply.recording)
