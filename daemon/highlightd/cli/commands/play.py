"""`highlightd play`: play a digest of the highlights of one or more recordings."""

import argparse
from pathlib import Path

from msgspec.structs import replace

from highlightd.cli.options.analysis import add_analysis_options
from highlightd.cli.options.local_analysis import get_local_analysis_options
from highlightd.cli.options.player import add_player_options, resolve_playback_settings
from highlightd.cli.options.selection import add_playback_selection_options, get_selection_overrides
from highlightd.client import Client
from highlightd.errors import HighlightdError
from highlightd.playback.backends.local import select_backend
from highlightd.playback.controller import PlaybackController
from highlightd.playback.digest_playlist import build_playlist, play_digest
from highlightd.playback.settings import PlaybackSettings
from highlightd.protocol import MAX_DIGEST_RECORDINGS
from highlightd.recording_paths import get_recording_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a recording, or a VDR .rec directory; several share one time budget and play in this order",
    )
    add_analysis_options(parser)
    add_playback_selection_options(parser, threshold_default="the player's setting")
    add_player_options(parser, supports_kodi=False)
    parser.add_argument(
        "--mpv-option",
        action="append",
        default=[],
        metavar="OPTION",
        help="an option to pass to mpv, as in --mpv-option=--fs; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    paths = [*dict.fromkeys(get_recording_path(path.absolute()) for path in arguments.files)]
    if len(paths) > MAX_DIGEST_RECORDINGS:
        raise HighlightdError(f"{len(paths)} recordings were given; expected at most {MAX_DIGEST_RECORDINGS}")
    overrides, options = get_selection_overrides(arguments), get_local_analysis_options(arguments)
    with Client(arguments.runtime_dir) as client:
        settings = resolve_playback_settings(client, arguments, requires_player=False)
        if arguments.player is None:
            settings = _restrict_to_first_mpv(settings)
        backends = {path: select_backend(path, client, options, follow=len(paths) == 1) for path in paths}
        criteria = PlaybackController(backends[paths[0]], settings).load_criteria()
        if "every_point" not in overrides:  # Every selection mode sets this key.
            overrides["minutes"] = criteria.digest_minutes
        entries = build_playlist(backends, criteria.apply_overrides(overrides))
        play_digest(entries, settings, overrides, arguments.mpv_option)
    return 0


def _restrict_to_first_mpv(settings: PlaybackSettings) -> PlaybackSettings:
    for name, player in settings.collect_players().items():
        if player.mpv:
            return settings.restrict_to_player(name)
    return replace(settings, kodi=None, players={})
