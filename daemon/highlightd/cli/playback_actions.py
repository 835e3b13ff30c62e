"""The shared implementation of `next`, `previous`, `back` and `press`."""

import argparse
from pathlib import Path

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.marker_lookup import fetch_analysed_markers
from highlightd.cli.options.player import add_player_options, resolve_playback_settings
from highlightd.cli.options.selection import add_playback_selection_options, get_selection_overrides
from highlightd.cli.output import add_json_option
from highlightd.client import Client
from highlightd.constraints import PositionSeconds
from highlightd.errors import HighlightdError
from highlightd.navigation import find_next_highlight, find_previous_highlight, get_no_target_notice
from highlightd.playback.settings import Action, fetch_playback_settings
from highlightd.selection import SelectionOverrides, select_highlights


def add_action_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `run_player_action`."""
    add_player_options(parser)
    add_json_option(parser, "print the target position as JSON; it is null if there is none")


def add_skip_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `run_skip`."""
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="with --at: print the target position in this recording, without controlling a player",
    )
    parser.add_argument(
        "--at",
        type=ConstrainedNumber(PositionSeconds),
        metavar="SECONDS",
        help="the current position in FILE",
    )
    add_action_arguments(parser)
    add_playback_selection_options(parser, threshold_default="the current playback setting")


def run_skip(action: Action, arguments: argparse.Namespace) -> int:
    """Perform `next` or `previous` in the player, or with FILE and `--at` only print the target position."""
    overrides = get_selection_overrides(arguments)
    if arguments.file is None and arguments.at is None:
        return run_player_action(action, arguments, overrides)
    if arguments.file is None or arguments.at is None or arguments.mpv or arguments.kodi or arguments.player:
        raise HighlightdError("FILE and --at must be given together, and without --player, --mpv or --kodi")
    with Client(arguments.runtime_dir) as client:
        recording_markers = fetch_analysed_markers(client, arguments.file)
        criteria = fetch_playback_settings(client).criteria.apply_overrides(overrides)
    highlights = select_highlights(recording_markers.markers, criteria)
    if action == "next":
        target = find_next_highlight(highlights, arguments.at, recording_markers.recording)
    else:
        target = find_previous_highlight(highlights, arguments.at)
    if target:
        _print_result(str(target.start), target.start, as_json=arguments.json)
    else:
        _print_result(get_no_target_notice(action, recording_markers.recording), None, as_json=arguments.json)
    return 0


def run_player_action(
    action: Action, arguments: argparse.Namespace, overrides: SelectionOverrides | None = None
) -> int:
    """Perform `action` in the player. If it starts a digest, return when the digest ends."""
    from highlightd.playback.backends.daemon import create_daemon_backend
    from highlightd.playback.controller import PlaybackController

    with Client(arguments.runtime_dir) as client:
        settings = resolve_playback_settings(client, arguments)
        controller = PlaybackController(create_daemon_backend(client), settings, overrides)
        result = controller.perform_action(action)
        _print_result(result.notice, result.position_s, as_json=arguments.json)
        try:
            controller.wait_for_digest()
        finally:
            controller.stop()
    return 0


def _print_result(notice: str, position_s: float | None, *, as_json: bool) -> None:
    position = "null" if position_s is None else round(position_s, 3)
    print(f'{{"position": {position}}}' if as_json else notice, flush=True)
