"""Identify the recording that a player has open, and check that a recording can be opened."""

import logging
import os
import time
from pathlib import Path

from highlightd.playback.backends.base import MarkerSource, PlaybackBackend
from highlightd.playback.errors import RecordingUnavailableError, UnknownRecordingError
from highlightd.playback.path_mapping import map_to_local_path
from highlightd.playback.players.base import PlayerEndpoint, PlayerStatus
from highlightd.playback.pvr_matching import find_pvr_recording
from highlightd.protocol import RecordingMarkers
from highlightd.recording_paths import get_recording_path, list_part_paths

DELETED_NOTICE = "That recording has been deleted or moved"
MAX_WRITE_INTERVAL_S = 10.0

logger = logging.getLogger(__name__)


def find_open_recording(
    backend: PlaybackBackend, endpoint: PlayerEndpoint, status: PlayerStatus
) -> tuple[RecordingMarkers, Path | None]:
    """Return the recording, and the local path of the open file, or None if the player has all its files open.

    Raises ActionRejectedError if the recording is unknown or ambiguous.
    """
    marker_source = backend.marker_source
    if status.pvr_metadata is None:
        path = map_to_local_path(status.item, endpoint.paths)
        return marker_source.get_markers(get_recording_path(path)), None if status.is_concatenated else path
    # After a restart, Tvheadend serves another file for the same item. Only the duration reveals that.
    item_prefix = f"{status.item}#"
    cache_key = f"{item_prefix}{status.duration_s}"
    cached = backend.state_store.load_state(endpoint.state_key).resolved_pvr_item
    if cached and cached[0].startswith(item_prefix):
        cached_path = Path(os.fsdecode(cached[1]))
        try:
            result = marker_source.get_markers(cached_path)
        except UnknownRecordingError:
            logger.info("%r was renamed or removed; matching its PVR item again", str(cached_path))
        else:
            if cached[0] == cache_key or (result.recording.live and _is_being_written(result.recording.path)):
                return result, None
    path = find_pvr_recording(status.pvr_metadata, marker_source.list_recordings()).path
    backend.state_store.update_state(endpoint.state_key, resolved_pvr_item=(cache_key, os.fsencode(path)))
    return marker_source.get_markers(path), None


def check_playable(marker_source: MarkerSource, path: Path) -> None:
    """Raise RecordingUnavailableError if opening `path` would only stop what the player is playing."""
    if not path.is_absolute():
        raise RecordingUnavailableError(
            "Only the sound of this programme was received", f"{path} has no file"
        )
    try:
        result = marker_source.get_markers(path)
        path.stat()
    except (UnknownRecordingError, FileNotFoundError, NotADirectoryError) as error:
        raise RecordingUnavailableError(DELETED_NOTICE, f"the recording {str(path)!r} is missing") from error
    except OSError as error:  # The player may have access that this process lacks.
        logger.info("cannot stat %r: %s", str(path), error.strerror)
    if result.recording.state == "failed" and not result.markers:
        reason = "; ".join(result.recording.errors)
        raise RecordingUnavailableError(
            "That recording is damaged or has no sound", f"the analysis of {str(path)!r} failed: {reason}"
        )


def _is_being_written(recording_path: Path) -> bool:
    """A recording stays live for minutes after its writer has died, so this tests the modification time."""
    try:
        return abs(time.time() - list_part_paths(recording_path)[-1].stat().st_mtime) < MAX_WRITE_INTERVAL_S
    except OSError:  # This process may lack access to the file.
        return True
