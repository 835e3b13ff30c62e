"""The bounded, persistent storage behind the `viewer` request: one key-value map per player."""

from typing import Any

from highlightd.once_logger import OnceLogger
from highlightd.protocol import RequestRefusedError, encode_message
from highlightd.service.catalog.database import StoreUnavailableError
from highlightd.service.catalog.user_values import UserValues

MAX_PLAYER_COUNT = 64
MAX_MAP_BYTES = 8192
MAX_MAP_DEPTH = 8
VALUE_NAME_PREFIX = "viewer:"
DIGEST_HEARTBEAT_KEY = "digest_alive"
"""It changes every few seconds during a digest and is meaningless after a restart, so it is not stored."""


class ViewerMapCache:
    """Keeps the maps of the MAX_PLAYER_COUNT most recently used players.

    A change is journaled at once, but synced in the background, so a key press never waits for the disk.
    """

    def __init__(self, user_values: UserValues) -> None:
        self._user_values = user_values
        self._error_logger = OnceLogger("errors storing player state")
        self._maps: dict[str, dict[str, Any]] = {
            name.removeprefix(VALUE_NAME_PREFIX): user_values.get(name, dict[str, Any]) or {}
            for name in user_values.list_names(VALUE_NAME_PREFIX)
        }

    def merge_changes(self, player: str, changes: dict[str, Any]) -> dict[str, Any]:
        """Apply `changes`, in which None deletes a key, and return the map of `player`."""
        merged = self._maps.get(player, {}) | changes
        viewer_map = {key: value for key, value in merged.items() if value is not None}
        if not _is_plain_data(viewer_map, MAX_MAP_DEPTH):
            raise RequestRefusedError(
                "invalid",
                f"the map of player {player!r} must contain only scalars, arrays and maps,"
                f" nested at most {MAX_MAP_DEPTH} levels deep",
            )
        if (size := len(encode_message(viewer_map))) > MAX_MAP_BYTES:
            raise RequestRefusedError(
                "invalid", f"the map of player {player!r} has {size} bytes; expected at most {MAX_MAP_BYTES}"
            )
        self._maps.pop(player, None)
        if viewer_map:
            self._maps[player] = viewer_map
        if len(self._maps) > MAX_PLAYER_COUNT:
            evicted_player = next(iter(self._maps))
            del self._maps[evicted_player]
            self._store_map(evicted_player, {})
        if changes:
            self._store_map(player, viewer_map)
        return viewer_map

    def _store_map(self, player: str, viewer_map: dict[str, Any]) -> None:
        """A full disk must not disable the keys, so an error is only logged."""
        stored_map = {key: value for key, value in viewer_map.items() if key != DIGEST_HEARTBEAT_KEY}
        try:
            self._user_values.put(VALUE_NAME_PREFIX + player, stored_map or None, sync=False)
        except StoreUnavailableError as error:
            self._error_logger.log_warning(str(error), "player state will not survive a restart: %s", error)


def _is_plain_data(value: Any, max_depth: int) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return max_depth > 0 and all(_is_plain_data(item, max_depth - 1) for item in value)
    return value is None or isinstance(value, str | bytes | int | float)
