"""The playback backend that analyses one recording in this process, if the daemon has no usable markers."""

import logging
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from highlightd.anchors import Anchor
from highlightd.client import Client, DaemonUnreachableError
from highlightd.corrections import Correction, apply_corrections
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.errors import UnknownRecordingError
from highlightd.playback.player_state import PlayerStateChanges
from highlightd.protocol import Recording, RecordingMarkers, RequestRefusedError
from highlightd.recording_paths import list_part_paths
from highlightd.settings import AnalysisSettings
from highlightd.text import make_printable
from highlightd.viewer_schema import PlayerState

IDLE_TIMEOUT_S = 30.0
"""A recording that has not been modified for this long is complete."""
GROWTH_PROBE_S = 2.0
MAX_DAEMON_LAG_S = 10.0
LOCAL_RECORDING_ID = -1

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LocalAnalysisOptions:
    """The parameters of an in-process analysis."""

    settings: AnalysisSettings
    models_directory: Path | None
    is_required: bool
    """True if the user chose these options explicitly, so that the daemon's markers must not be used."""


def select_backend(
    path: Path, client: Client, options: LocalAnalysisOptions, *, follow: bool
) -> PlaybackBackend:
    """Return the daemon's backend if it has current markers for `path`, or else analyse `path` locally.

    With `follow`, a local analysis continues as the recording grows. The daemon's corrections apply to it.
    """
    if not options.is_required and _has_current_markers(client, path):
        return create_daemon_backend(client)
    corrections = fetch_corrections(client, path) or []
    marker_source = LocalMarkerSource(path, options, corrections, growing=follow and _is_growing(path))
    return PlaybackBackend(marker_source, MemoryPlayerStateStore())


def fetch_corrections(client: Client, path: Path) -> list[Correction] | None:
    """Return the corrections of the recording at `path`, or None if no daemon is running."""
    try:
        return client.get_corrections(path)
    except DaemonUnreachableError:
        return None
    except RequestRefusedError as error:
        if error.code not in ("not_found", "forbidden"):
            raise
        return []


class LocalMarkerSource:
    """Implements `MarkerSource` for one recording. `get_markers` first analyses any newly written audio."""

    def __init__(
        self, path: Path, options: LocalAnalysisOptions, corrections: Sequence[Correction], *, growing: bool
    ) -> None:
        # Deferred, because these import numpy and av, which the daemon's backend does not need.
        from highlightd.analysis import AnalysisPipeline, AnalysisResult
        from highlightd.detect.detector import Detector
        from highlightd.models import load_models
        from highlightd.sources.recording import open_recording

        self._path, self._corrections = path.absolute(), corrections
        source = open_recording(
            path,
            growing=growing,
            programme=options.settings.programme,
            audio_track=options.settings.audio_track,
        )
        if sys.stderr.isatty():
            print(f"Analysing {make_printable(path.name)} ...", file=sys.stderr)
        detector = Detector(options.settings, load_models(options.models_directory))
        self._pipeline = AnalysisPipeline(source, detector)
        self._result = AnalysisResult()
        self._lock = threading.Lock()
        self._analyze_new_audio()

    def list_recordings(self) -> list[Recording]:
        return [self.get_markers(self._path).recording]

    def get_markers(self, path: Path) -> RecordingMarkers:
        if path.resolve() != self._path.resolve():
            raise UnknownRecordingError(f"{str(path)!r} is not the analysed recording, {str(self._path)!r}")
        with self._lock:
            self._analyze_new_audio()
            is_live = not self._pipeline.is_finished
            recording = Recording(
                id=LOCAL_RECORDING_ID,
                path=self._path,
                state="analysing" if is_live else "done",
                live=is_live,
                duration=self._pipeline.position_s,
            )
            return RecordingMarkers(recording, apply_corrections(self._result.markers, self._corrections))

    def get_anchors(self, path: Path, *, sparse: bool = False) -> list[Anchor]:
        """Return every anchor. They are already in memory, so `sparse` would save nothing."""
        with self._lock:
            return list(self._result.anchors)

    def _analyze_new_audio(self) -> None:
        if self._pipeline.is_finished:
            return
        if _get_idle_time_s(self._path) > IDLE_TIMEOUT_S:
            self._pipeline.source.mark_complete()
        for update in self._pipeline.process_available_audio():
            self._result.add_update(update)
            if update.is_final:
                for fault in self._pipeline.source.faults:
                    print(f"highlightd: {make_printable(fault)}", file=sys.stderr)
                self._pipeline.close()


class MemoryPlayerStateStore:
    """Implements `PlayerStateStore` for a single process."""

    def __init__(self) -> None:
        self._states: dict[str, PlayerState] = {}
        self._lock = threading.Lock()

    def load_state(self, state_key: str) -> PlayerState:
        return self._states.get(state_key, PlayerState())

    def update_state(self, state_key: str, **changes: Unpack[PlayerStateChanges]) -> None:
        with self._lock:
            self._states[state_key] = replace(self.load_state(state_key), **changes)


def _has_current_markers(client: Client, path: Path) -> bool:
    try:
        recording = client.markers(path).recording
    except (DaemonUnreachableError, RequestRefusedError) as error:
        logger.info("analysing %r locally: %s", str(path), error)
        return False
    # A file that was just copied counts as live even if the daemon has analysed none of it.
    is_following = recording.live and recording.state == "analysing" and recording.duration > 0
    if recording.state == "done" or (is_following and recording.lag < MAX_DAEMON_LAG_S):
        return True
    logger.info(
        "analysing %r locally: its state is %s, %g s behind", str(path), recording.state, recording.lag
    )
    return False


def _get_idle_time_s(path: Path) -> float:
    return time.time() - list_part_paths(path)[-1].stat().st_mtime


def _is_growing(path: Path) -> bool:
    """Return True if `path` is modified within the next `GROWTH_PROBE_S`, for which this call may sleep."""
    if not path.exists() or _get_idle_time_s(path) > IDLE_TIMEOUT_S:
        return False
    time.sleep(GROWTH_PROBE_S)
    return _get_idle_time_s(path) < GROWTH_PROBE_S
