"""Convert between a player's paths or URLs and local paths.

A `path_map` maps directories as the player names them to the same directories as the daemon names them.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from highlightd.playback.errors import UnknownRecordingError

PERCENT_ENCODED_SCHEMES = ("file://", "http://", "https://", "dav://", "davs://")


def map_to_local_path(item: str, path_map: Mapping[str, str]) -> Path:
    """Return the local path of a player's `item`, using the longest matching prefix in `path_map`."""
    item = _normalize_item(item)
    for player_directory in sorted(path_map, key=lambda directory: -len(_normalize_item(directory))):
        prefix = _normalize_item(player_directory).rstrip("/") + "/"
        if item.startswith(prefix):
            return Path(path_map[player_directory], item.removeprefix(prefix).lstrip("/"))
    if not item.startswith("/"):
        raise UnknownRecordingError(
            f"the player's item {item!r} is not a local path; map its directory with --map or [playback] paths",
            "highlightd needs a path mapping for this share",
        )
    return Path(item)


def map_to_player_item(path: Path, path_map: Mapping[str, str]) -> str:
    """Return the player's name for a local `path`. This is the inverse of `map_to_local_path`."""
    for player_directory, local_directory in sorted(path_map.items(), key=lambda pair: -len(pair[1])):
        if path.is_relative_to(local_directory):
            relative_path = str(path.relative_to(local_directory))
            if player_directory.startswith(PERCENT_ENCODED_SCHEMES):
                relative_path = quote(relative_path, errors="surrogateescape")
            return f"{player_directory.rstrip('/')}/{relative_path}"
    return str(path)


def _normalize_item(item: str) -> str:
    """Remove credentials, decode percent escapes, and convert Windows path separators."""
    item = re.sub(r"^(\w+://)[^/]*@", r"\1", item)
    if item.startswith(PERCENT_ENCODED_SCHEMES):
        item = unquote(item.split("?")[0].split("|")[0], errors="surrogateescape").removeprefix("file://")
    return item.replace("\\", "/") if re.match(r"[A-Za-z]:\\|\\\\", item) else item
