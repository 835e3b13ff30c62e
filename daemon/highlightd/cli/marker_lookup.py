"""Fetch a recording's markers from the daemon."""

from pathlib import Path

from highlightd.client import Client
from highlightd.errors import HighlightdError
from highlightd.protocol import RecordingMarkers


def fetch_analysed_markers(client: Client, path: Path) -> RecordingMarkers:
    """Raise HighlightdError for an unanalysed recording, which would otherwise appear to have no highlights."""
    recording_markers = client.markers(path)
    recording = recording_markers.recording
    if recording.state == "skipped":
        raise HighlightdError(
            f"{path} was skipped as not sport; run `highlightd announce end FILE --sport S` to analyse it"
        )
    if recording.state == "failed" and not recording.duration:
        raise HighlightdError("; ".join(recording.errors))
    return recording_markers
