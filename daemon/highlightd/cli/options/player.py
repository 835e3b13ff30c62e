"""Options that select a media player and map its paths."""

import argparse
import os

from msgspec.structs import replace

from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.client import Client, DaemonUnreachableError
from highlightd.playback.settings import PlaybackSettings, fetch_playback_settings


def parse_directory_mapping(text: str) -> tuple[str, str]:
    """Split `PLAYER_DIR=DIR` at the last `=`, and make DIR absolute."""
    player_directory, _, local_directory = text.rpartition("=")
    if not (player_directory and local_directory):
        raise argparse.ArgumentTypeError(f"invalid value {text!r}; expected PLAYER_DIR=DIR")
    return player_directory, os.path.abspath(local_directory)


def add_player_options(parser: argparse.ArgumentParser, *, supports_kodi: bool = True) -> None:
    """Add `--runtime-dir` and the options that `resolve_playback_settings` reads."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--player", metavar="NAME", help="one of the players that `highlightd players` lists")
    group.add_argument(
        "--mpv", metavar="SOCKET", help="mpv's --input-ipc-server (default: the daemon's [playback] table)"
    )
    if supports_kodi:
        group.add_argument("--kodi", metavar="HOST", help="Kodi's address, as HOST or HOST:PORT")
    else:
        parser.set_defaults(kodi=None)
    parser.add_argument(
        "--map",
        type=parse_directory_mapping,
        action="append",
        default=[],
        metavar="PLAYER_DIR=DIR",
        help="map a directory in the player's paths to the same directory in the daemon's; may be repeated",
    )
    add_runtime_dir_option(parser)


def resolve_playback_settings(
    client: Client, arguments: argparse.Namespace, *, requires_player: bool = True
) -> PlaybackSettings:
    """Return the daemon's [playback] settings, overridden by the command line.

    An unreachable daemon is an error only if `requires_player` and the command line gives no address, or if
    it names a player.
    """
    has_address = bool(arguments.mpv or arguments.kodi)
    try:
        settings = fetch_playback_settings(client)
    except DaemonUnreachableError as error:
        # Continuing lets the player's on-screen display report that the daemon is unreachable.
        if arguments.player or (requires_player and not has_address):
            raise
        import logging  # Deferred: the import would add several milliseconds to every `next`.

        logging.getLogger(__name__).debug("using the default playback settings: %s", error)
        settings = PlaybackSettings()
    if has_address:
        settings = replace(settings, mpv=arguments.mpv, kodi=arguments.kodi, players={})
    elif arguments.player is not None:
        settings = settings.restrict_to_player(arguments.player)
    path_map = dict(arguments.map)
    players = {
        name: replace(player, paths=player.paths | path_map) for name, player in settings.players.items()
    }
    return replace(settings, paths=settings.paths | path_map, players=players)
