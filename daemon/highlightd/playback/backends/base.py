"""The interfaces through which the controller reads markers, and stores player state and corrections."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Unpack

from highlightd.anchors import Anchor
from highlightd.corrections import Correction
from highlightd.playback.player_state import PlayerStateChanges
from highlightd.protocol import CorrectionResult, Recording, RecordingMarkers
from highlightd.viewer_schema import PlayerState


class MarkerSource(Protocol):
    """Read access to analysis results. Implementations are thread-safe."""

    def list_recordings(self) -> list[Recording]: ...

    def get_markers(self, path: Path) -> RecordingMarkers:
        """Return the candidates of the recording at `path`.

        Raises UnknownRecordingError if the source has no such recording.
        """

    def get_anchors(self, path: Path, *, sparse: bool = False) -> list[Anchor]:
        """With `sparse`, only the first and last anchors and those at discontinuities are required."""


class PlayerStateStore(Protocol):
    """A `PlayerState` for each `PlayerEndpoint.state_key`. Implementations are thread-safe."""

    def load_state(self, state_key: str) -> PlayerState:
        """Return the stored state, which is empty for an unknown player."""

    def update_state(self, state_key: str, **changes: Unpack[PlayerStateChanges]) -> None:
        """Atomically replace the given fields."""


class CorrectionStore(Protocol):
    """The corrections of each recording, by its id. `Client` implements this."""

    def mark_highlight(self, recording: int, position: float) -> CorrectionResult: ...

    def reject_highlight(self, recording: int, *, marker_id: int) -> CorrectionResult: ...

    def undo_correction(self, recording: int) -> CorrectionResult: ...

    def get_corrections(self, recording: int) -> list[Correction]: ...


@dataclass(frozen=True, slots=True)
class PlaybackBackend:
    """A marker source with its stores. They belong together because the stores refer to the source's ids."""

    marker_source: MarkerSource
    state_store: PlayerStateStore
    correction_store: CorrectionStore | None = None
    """None if the markers are not the daemon's."""
