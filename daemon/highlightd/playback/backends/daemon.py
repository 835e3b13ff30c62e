"""The playback backend that reads markers from the daemon and stores player state in it."""

from pathlib import Path
from typing import Unpack

from highlightd.anchors import Anchor
from highlightd.client import Client
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.errors import UnknownRecordingError
from highlightd.playback.player_state import PlayerStateChanges
from highlightd.protocol import Recording, RecordingMarkers, RequestRefusedError
from highlightd.viewer_schema import PlayerState


class DaemonMarkerSource:
    """Implements `MarkerSource` for every recording in the daemon's catalog."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def list_recordings(self) -> list[Recording]:
        return self._client.list_recordings()

    def get_markers(self, path: Path) -> RecordingMarkers:
        try:
            return self._client.markers(path)
        except RequestRefusedError as error:
            if error.code not in ("not_found", "forbidden"):
                raise
            raise UnknownRecordingError(
                f"{str(path)!r} is not in the daemon's catalog;"
                " watch its directory, or map the player's directory with --map"
            ) from error

    def get_anchors(self, path: Path, *, sparse: bool = False) -> list[Anchor]:
        return self._client.get_anchors(path, sparse=sparse)


class DaemonPlayerStateStore:
    """Implements `PlayerStateStore`. The state is shared between processes, and survives a restart."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def load_state(self, state_key: str) -> PlayerState:
        return self._client.get_player_state(state_key)

    def update_state(self, state_key: str, **changes: Unpack[PlayerStateChanges]) -> None:
        self._client.update_player_state(state_key, **changes)


def create_daemon_backend(client: Client) -> PlaybackBackend:
    """Return a backend that sends its requests through `client`, which the caller closes."""
    return PlaybackBackend(DaemonMarkerSource(client), DaemonPlayerStateStore(client), client)
