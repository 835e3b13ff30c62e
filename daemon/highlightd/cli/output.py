"""Format markers, positions and messages for standard output and standard error."""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from highlightd.markers import CURVE_HOP_S, Marker
from highlightd.text import make_printable

MIN_DISPLAYED_CUE_PROBABILITY = 0.3


def add_json_option(parser: argparse.ArgumentParser, help_text: str = "print JSON instead of text") -> None:
    parser.add_argument("--json", action="store_true", help=help_text)


def format_position(position_s: float) -> str:
    """Return `H:MM:SS`, rounded down."""
    minutes, seconds = divmod(int(position_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def format_cues(marker: Marker) -> str:
    """List the cues that reach `MIN_DISPLAYED_CUE_PROBABILITY`, most probable first."""
    sorted_cues = sorted(marker.cues.items(), key=lambda cue: -cue[1])
    return ", ".join(
        name.replace("_", " ")
        for name, probability in sorted_cues
        if probability >= MIN_DISPLAYED_CUE_PROBABILITY
    )


def format_marker_table(duration_s: float, markers: Sequence[Marker]) -> str:
    """Return the text output of `analyze` and `markers`."""
    if not markers:
        return f"No highlights in {format_position(duration_s)}."
    lines = [f"{'id':>4}  {'start':>8}  {'peak':>8}  {'end':>8}  score  heard"]
    for marker in markers:
        start, peak, end = map(format_position, (marker.start, marker.peak, marker.end))
        lines.append(
            f"{marker.id:>4}  {start:>8}  {peak:>8}  {end:>8}  {marker.score:5.2f}"
            f"  {format_cues(marker)}{'' if marker.final else ' (still going on)'}"
        )
    return "\n".join(lines)


def build_marker_json(duration_s: float, markers: Sequence[Marker], curve: Sequence[float]) -> dict[str, Any]:
    """Return the JSON fields that `analyze` and `markers` share."""
    return {
        "duration": round(duration_s, 3),
        "markers": [asdict(marker) for marker in markers],
        "curve": {"hop": CURVE_HOP_S, "values": list(curve)},
    }


def print_struct_json(struct: msgspec.Struct, **extra_fields: Any) -> None:
    """Print and flush one line. A path byte that is not UTF-8 becomes a lone surrogate, as in Python."""
    encoded_struct, encoded_extra_fields = msgspec.to_builtins((struct, extra_fields), enc_hook=os.fspath)
    print(json.dumps(encoded_struct | encoded_extra_fields), flush=True)


def print_warnings(messages: Iterable[str]) -> None:
    """Print each message as one line on standard error."""
    for message in messages:
        print(make_printable(f"highlightd: {message}"), file=sys.stderr)
