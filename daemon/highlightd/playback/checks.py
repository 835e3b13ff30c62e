"""The checks of [playback] and [remote] that `highlightd check` runs."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from highlightd.errors import HighlightdError
from highlightd.playback.errors import PlayerIdleError
from highlightd.playback.players.base import PlayerGroup
from highlightd.playback.players.registry import build_player_source
from highlightd.playback.remote.input_devices import EvdevReader, find_input_devices
from highlightd.playback.remote.key_map import is_evdev_key
from highlightd.playback.settings import AUTO_DETECT, PlaybackSettings, RemoteSettings


def find_playback_problems(playback: PlaybackSettings, remote: RemoteSettings) -> list[str]:
    """Return one message for each path mapping, player, input device or key that cannot be used."""
    problems = [
        *_find_path_problems(playback),
        *_find_player_problems(playback),
        *_find_remote_problems(remote),
    ]
    if remote.has_inputs and not playback.has_players:
        problems.append("[remote] has no player to control: set `mpv`, `kodi` or `players` in [playback]")
    return problems


def _find_path_problems(playback: PlaybackSettings) -> Iterator[str]:
    path_maps = {f"playback.players.{name}": player.paths for name, player in playback.players.items()}
    for table_name, path_map in ({"playback": playback.paths} | path_maps).items():
        for player_path, daemon_path in path_map.items():
            if not os.path.isdir(daemon_path):
                yield f"[{table_name}] paths maps {player_path!r} to {daemon_path!r}, which is not a directory"


def _find_player_problems(playback: PlaybackSettings) -> Iterator[str]:
    for name, settings in playback.collect_players().items():
        try:
            source = build_player_source(name, settings, {})
            if isinstance(source, PlayerGroup):
                with suppress(PlayerIdleError):  # Sessions exist only while their applications run.
                    source.list_endpoints()
            else:
                with closing(source.connect()) as player:
                    player.ping()
        except HighlightdError as error:
            yield f"player {name!r}: {error}" if name in playback.players else str(error)


def _find_remote_problems(remote: RemoteSettings) -> Iterator[str]:
    for pattern, _ in remote.list_evdev_patterns():
        if find_input_devices(RemoteSettings(evdev=[pattern], keys=remote.keys)):
            continue
        if pattern == AUTO_DETECT:
            yield "no input device can send a bound key at present; connect the remote or set [remote] keys"
        else:
            yield f"no input device matches {pattern!r} at present"
    for path, open_reader in find_input_devices(remote).items():
        try:
            with closing(open_reader()) as reader:
                if isinstance(reader, EvdevReader) and reader.is_grabbed():
                    yield (
                        f"another program has grabbed the remote control {path!r}, so its keys do not arrive;"
                        " for Kodi, use the add-on (`highlightd install kodi`), and for lircd, set `lirc`"
                    )
        except OSError as error:
            needs_input_group = isinstance(error, PermissionError) and path != remote.lirc
            hint = "; join the group `input`" if needs_input_group else ""
            yield f"cannot read the remote control {path!r}: {error.strerror or error}{hint}"
    if not remote.lirc:  # LIRC's own configuration defines its key names, so they cannot be checked.
        for key_name in remote.keys:
            if not is_evdev_key(key_name):
                yield f"[remote] keys: {key_name!r} is not a known key; use the code that `evtest` prints"
