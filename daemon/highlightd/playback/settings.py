"""The configuration tables [playback] and [remote]."""

from collections.abc import Callable
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from highlightd.client import Client
from highlightd.constraints import LeadInSeconds, Minutes, NonEmptyString, Threshold
from highlightd.markers import DEFAULT_THRESHOLD
from highlightd.playback.errors import UnknownPlayerError
from highlightd.selection import DEFAULT_DIGEST_MINUTES, SelectionCriteria

# Plain aliases, so that `typing.get_args` lists the values and `Literal` can nest them.
Action = Literal[
    "next",
    "previous",
    "back",
    "digest",
    "more",
    "fewer",
    "earlier",
    "later",
    "every-point",
    "mark",
    "reject",
    "undo-correction",
    "play-pause",
]
KeyBinding = Literal[Action, "none"]

MAX_PLAYER_COUNT = 32
DEVICE_SEPARATOR = "/"
"""Separates a Jellyfin table's name from a device's name in the name of one session."""
AUTO_DETECT = "auto"
"""The `evdev` value that selects devices by their capabilities."""
ABSTRACT_SOCKET_PREFIX = "@"

type PlayerName = Annotated[str, msgspec.Meta(pattern=r"^[^/\x00-\x1f]{1,64}\Z")]


class PlayerSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A named player. Set exactly one of `mpv`, `kodi` and `jellyfin`. The name must not contain `/`."""

    mpv: NonEmptyString | None = None
    """mpv's IPC socket, as in its `input-ipc-server` option: a path, or `@NAME` for an abstract socket."""
    kodi: NonEmptyString | None = None
    """Kodi's JSON-RPC TCP address, as `HOST` (port 9090) or `HOST:PORT`."""
    jellyfin: NonEmptyString | None = None
    """The URL of a Jellyfin server, such as `http://nas:8096`. Each of its sessions is a player."""
    token_file: NonEmptyString | None = None
    """Required for Jellyfin: a file, not world-readable, that holds an API key."""
    device: NonEmptyString | None = None
    """For Jellyfin: control only the device with this name or id. If unset, every device."""
    user: NonEmptyString | None = None
    """For Jellyfin: control only the sessions of this user. If unset, those of every user."""
    paths: dict[NonEmptyString, NonEmptyString] = {}
    """Additions to `paths` of `[playback]`, for this player only."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.mpv, self.kodi, self.jellyfin))) != 1:
            raise ValueError("expected exactly one of mpv, kodi and jellyfin")
        if not self.jellyfin:
            if self.token_file or self.device or self.user:
                raise ValueError("token_file, device and user apply only to jellyfin")
            return
        url = urlsplit(self.jellyfin)
        is_http = url.scheme in ("http", "https") and url.hostname and url.port != 0
        if not is_http or "@" in url.netloc or url.query or url.fragment:
            # The value is not quoted, because it may contain a password or a token.
            raise ValueError("jellyfin must be an http or https URL without credentials, query or fragment")
        if not self.token_file:
            raise ValueError("jellyfin requires token_file")


class PlaybackSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The players to control, and the initial values of the settings that a viewer can adjust."""

    mpv: NonEmptyString | None = None
    """The IPC socket of the player named `mpv`, as in mpv's `input-ipc-server` option: a path or `@NAME`."""
    kodi: NonEmptyString | None = None
    """The JSON-RPC TCP address of the player named `kodi`, as `HOST` (port 9090) or `HOST:PORT`."""
    paths: dict[NonEmptyString, NonEmptyString] = {}
    """Maps each directory or URL prefix that a player uses to the daemon's path for the same directory.
    The longest matching prefix applies."""
    threshold: Threshold = DEFAULT_THRESHOLD
    """The minimum score of a highlight. The actions `more` and `fewer` adjust it."""
    lead_in_s: LeadInSeconds = 0.0
    """Seconds of extra playback before each highlight. The actions `earlier` and `later` adjust it."""
    every_point: bool = False
    """Whether every tennis point is a highlight. The action `every-point` toggles it."""
    digest_minutes: Minutes = DEFAULT_DIGEST_MINUTES
    """The maximum length of a digest, in minutes."""
    players: Annotated[dict[PlayerName, PlayerSettings], msgspec.Meta(max_length=MAX_PLAYER_COUNT)] = {}
    """Further players, by name."""

    def __post_init__(self) -> None:
        for name, address in (("mpv", self.mpv), ("kodi", self.kodi)):
            if address and name in self.players:
                raise ValueError(f"the key {name} and the table players.{name} name the same player")

    @property
    def criteria(self) -> SelectionCriteria:
        """The selection keys of this table."""
        return SelectionCriteria(self.threshold, self.lead_in_s, self.every_point, self.digest_minutes)

    @property
    def has_players(self) -> bool:
        return bool(self.mpv or self.kodi or self.players)

    def collect_players(self) -> dict[str, PlayerSettings]:
        """Return every player by name, in order of preference: `mpv`, `kodi`, then `players`."""
        players = {"mpv": PlayerSettings(mpv=self.mpv)} if self.mpv else {}
        if self.kodi:
            players["kodi"] = PlayerSettings(kodi=self.kodi)
        return players | self.players

    def restrict_to_player(self, player_name: str) -> Self:
        """Return a copy whose only player is `player_name`, which may be `NAME/DEVICE` for Jellyfin."""
        players = self.collect_players()
        name, _, device = player_name.partition(DEVICE_SEPARATOR)
        if name not in players or (device and not players[name].jellyfin):
            raise UnknownPlayerError(f"unknown player {player_name!r}; expected one of {[*players]}")
        player = replace(players[name], device=device) if device else players[name]
        return replace(self, mpv=None, kodi=None, players={name: player})

    def resolve_paths(self, resolve_path: Callable[[str], str]) -> PlaybackSettings:
        """Return a copy with `resolve_path` applied to every local path."""

        def resolve_table[T: (PlaybackSettings, PlayerSettings)](table: T) -> T:
            is_path = table.mpv and not table.mpv.startswith((ABSTRACT_SOCKET_PREFIX, "~~"))
            return replace(
                table,
                mpv=resolve_path(str(table.mpv)) if is_path else table.mpv,
                paths={prefix: resolve_path(directory) for prefix, directory in table.paths.items()},
            )

        players = {
            name: replace(
                resolve_table(player), token_file=player.token_file and resolve_path(player.token_file)
            )
            for name, player in self.players.items()
        }
        return replace(resolve_table(self), players=players)


class PlayerRemotes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The remote controls that control only the player NAME."""

    evdev: list[NonEmptyString] = []
    """Paths or glob patterns of Linux input devices. They need not be listed in `[remote]` too."""
    lirc_remotes: list[NonEmptyString] = []
    """Names of LIRC remotes, as in the last column of `irw`."""


class RemoteSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The remote controls that the daemon reads. They control the players in `[playback]`."""

    evdev: list[NonEmptyString] = []
    """Paths or glob patterns of Linux input devices. `auto` selects every device that can send a bound key,
    but ignores the typing and function keys of keyboards."""
    lirc: NonEmptyString | None = None
    """The path of lircd's socket, usually `/run/lirc/lircd`. If unset, LIRC is not used."""
    keys: dict[NonEmptyString, KeyBinding] = {}
    """Key bindings that override the defaults; `none` unbinds a key. A key is a kernel name such as
    `KEY_BLUE`, a decimal code as `evtest` shows it, or a LIRC name as `irw` shows it."""
    player: NonEmptyString | None = None
    """The name of the player that the remote controls control. If unset, the one that is playing."""
    players: dict[NonEmptyString, PlayerRemotes] = {}
    """Remote controls that are assigned to one player, by the player's name."""

    def __post_init__(self) -> None:
        if not self.lirc and any(remotes.lirc_remotes for remotes in self.players.values()):
            raise ValueError("lirc_remotes requires lirc")

    @property
    def has_inputs(self) -> bool:
        return bool(self.lirc or self.list_evdev_patterns())

    def list_evdev_patterns(self) -> list[tuple[str, str | None]]:
        """Return (pattern, player name) for every `evdev` value. Assigned devices come last."""
        assigned = [(pattern, name) for name, remotes in self.players.items() for pattern in remotes.evdev]
        return [(pattern, self.player) for pattern in self.evdev] + assigned

    def validate_player_names(self, playback: PlaybackSettings) -> None:
        """Raise ValueError if this table refers to a player that `playback` lacks."""
        for player_name in filter(None, [self.player, *self.players]):
            try:
                playback.restrict_to_player(player_name)
            except UnknownPlayerError as error:
                raise ValueError(f"[remote] refers to an {error}") from error

    def resolve_paths(self, resolve_path: Callable[[str], str]) -> Self:
        """Return a copy with `resolve_path` applied to every path and pattern."""

        def resolve_patterns(patterns: list[str]) -> list[str]:
            return [pattern if pattern == AUTO_DETECT else resolve_path(pattern) for pattern in patterns]

        return replace(
            self,
            evdev=resolve_patterns(self.evdev),
            lirc=self.lirc and resolve_path(self.lirc),
            players={
                name: replace(remotes, evdev=resolve_patterns(remotes.evdev))
                for name, remotes in self.players.items()
            },
        )


def fetch_playback_settings(client: Client) -> PlaybackSettings:
    """Request the daemon's [playback] table."""
    result = client.get_playback_settings()
    table = msgspec.to_builtins(result, enc_hook=str)
    fields = table.pop("criteria") | table
    return msgspec.convert(
        {name: fields[name] for name in PlaybackSettings.__struct_fields__}, PlaybackSettings
    )
