"""Create the endpoints of the configured players. A client module is imported only if it is configured."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from highlightd.playback.players.base import PlayerEndpoint, PlayerGroup
from highlightd.playback.settings import PlaybackSettings, PlayerSettings

NO_PLAYER_MESSAGE = (
    "no player is set; give --mpv SOCKET or --kodi HOST, or set one in the daemon's [playback]"
)


def build_player_sources(
    settings: PlaybackSettings, endpoints: Iterable[PlayerEndpoint] | None = None
) -> dict[str, PlayerEndpoint | PlayerGroup]:
    """Return the players of `settings`, or else `endpoints`, by name. Each inherits `settings.paths`."""
    if endpoints is not None:
        return {each.name: replace(each, paths={**settings.paths, **each.paths}) for each in endpoints}
    return {
        name: build_player_source(name, player, settings.paths | player.paths)
        for name, player in settings.collect_players().items()
    }


def build_player_source(
    name: str, player: PlayerSettings, path_map: Mapping[str, str]
) -> PlayerEndpoint | PlayerGroup:
    """Return the endpoint of an mpv or Kodi, or the group of a Jellyfin server's sessions. Nothing connects."""
    if player.mpv:
        from highlightd.playback.players.mpv import connect_mpv
        from highlightd.playback.players.mpv_socket import get_mpv_state_key

        return PlayerEndpoint(
            name, "mpv", get_mpv_state_key(player.mpv), partial(connect_mpv, player.mpv), path_map
        )
    if player.kodi:
        from highlightd.playback.players.kodi import connect_kodi, parse_address

        host, port = parse_address(player.kodi)
        state_key = f"kodi:{'127.0.0.1' if host == 'localhost' else host}:{port}"
        return PlayerEndpoint(name, "kodi", state_key, partial(connect_kodi, (host, port)), path_map)
    from highlightd.playback.players.jellyfin import list_jellyfin_endpoints

    return PlayerGroup(name, "jellyfin", partial(list_jellyfin_endpoints, name, player, path_map))
