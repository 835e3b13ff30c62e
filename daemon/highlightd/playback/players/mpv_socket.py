"""Interpret the value of mpv's `input-ipc-server` option as mpv does."""

import os

from highlightd.playback.settings import ABSTRACT_SOCKET_PREFIX

_XDG_DIRECTORIES = {
    "": ("XDG_CONFIG_HOME", "~/.config"),
    "home": ("XDG_CONFIG_HOME", "~/.config"),
    "cache": ("XDG_CACHE_HOME", "~/.cache"),
    "state": ("XDG_STATE_HOME", "~/.local/state"),
}
"""The environment variable and its default for each of mpv's path prefixes `~~NAME/`."""


def resolve_socket_address(option_value: str) -> str:
    """Return the address to connect to: a file path, or a name with a leading NUL for an abstract socket."""
    if option_value.startswith(ABSTRACT_SOCKET_PREFIX):
        return "\0" + option_value.removeprefix(ABSTRACT_SOCKET_PREFIX)
    prefix, _, relative_path = option_value.partition("/")
    if prefix.startswith("~~") and (directory := _XDG_DIRECTORIES.get(prefix.removeprefix("~~"))):
        return os.path.join(_find_mpv_directory(*directory), relative_path)
    return os.path.expanduser(option_value)


def get_mpv_state_key(option_value: str) -> str:
    """Return the name of the viewer map, which is equal for every spelling of one socket."""
    address = resolve_socket_address(option_value)
    return f"mpv:{option_value if address.startswith('\0') else os.path.realpath(address)!a}"


def _find_mpv_directory(variable_name: str, default_parent: str) -> str:
    if mpv_home := os.environ.get("MPV_HOME"):
        return mpv_home
    return os.path.join(os.environ.get(variable_name) or os.path.expanduser(default_parent), "mpv")
