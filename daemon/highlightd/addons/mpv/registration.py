"""The files through which the phone page finds each mpv that runs the script as the same user."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from highlightd import paths
from highlightd.playback.players.base import PlayerEndpoint
from highlightd.playback.players.mpv import connect_mpv
from highlightd.playback.settings import PlaybackSettings

DIRECTORY_NAME = "mpv"


class Registration(NamedTuple):
    """How to reach one mpv."""

    name: str
    state_key: str
    socket: str
    """An absolute path, or `@NAME`."""


def get_registration_directory(runtime_dir: Path | None) -> Path:
    return (runtime_dir or paths.get_default_runtime_dir()) / DIRECTORY_NAME


@contextmanager
def register_mpv(directory: Path, registration: Registration) -> Iterator[None]:
    """Keep `registration` in a file that is named after this process."""
    path = directory / f"{os.getpid()}.json"
    try:
        path.write_text(json.dumps(registration))
        yield
    finally:
        path.unlink(missing_ok=True)


def list_registered_endpoints(directory: Path, settings: PlaybackSettings) -> list[PlayerEndpoint]:
    """Return an endpoint for each registration whose process exists, oldest first."""
    entries = []
    for path in directory.glob("*.json"):
        with suppress(OSError, ValueError):  # The process was killed, or is writing or deleting the file.
            os.kill(int(path.stem), 0)
            entries.append((path.stat().st_mtime_ns, Registration(*json.loads(path.read_text()))))
    return [
        PlayerEndpoint(name, "mpv", state_key, partial(connect_mpv, socket), settings.paths)
        for _, (name, state_key, socket) in sorted(entries)
    ]
