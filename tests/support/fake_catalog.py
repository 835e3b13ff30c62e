"""A marker source with test-supplied markers, so that seek targets can be checked exactly."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, encode_recording
from highlightd.markers import Marker, sort_by_start
from highlightd.playback.backends.base import PlaybackBackend
from highlightd.playback.backends.local import MemoryPlayerStateStore
from highlightd.playback.errors import UnknownRecordingError
from highlightd.protocol import Recording, RecordingMarkers


def make_marker(marker_id, start_s, *, length_s=6.0, score=0.9, final=True, **cues):
    return Marker(marker_id, float(start_s), start_s + length_s / 2, start_s + length_s, score, cues, final)


def generate_tone(duration_s, frequency_hz=220):
    sample_indices = np.arange(round(duration_s * SAMPLE_RATE_HZ))
    return 0.2 * np.sin(2 * np.pi * frequency_hz * sample_indices / SAMPLE_RATE_HZ)


def mux_mono_recording(samples, path, **options):
    return encode_recording(samples, path, **{"codec": "mp2", "channels": 1} | options)


def read_anchors(path, **choice):
    from highlightd.sources.recording import open_recording

    source, anchors = open_recording(path, **choice), []
    while not source.is_exhausted:
        anchors += block.anchors if (block := source.read()) else ()
    source.close()
    return anchors


def _select_sparse_anchors(anchors):
    """Return only what `sparse` guarantees: the first and last anchors, and those at discontinuities."""
    indexes = {0, len(anchors) - 1}
    for index, (before, after) in enumerate(pairwise(anchors)):
        jump_s = (after.container_s - after.position_s) - (before.container_s - before.position_s)
        is_gap = (before.part, before.byte_offset) == (after.part, after.byte_offset)
        if is_gap or abs(jump_s) > 0.001:
            indexes |= {index, index + 1}
    return [anchor for index, anchor in enumerate(anchors) if index in indexes]


class FakeCatalog:
    """Implements `MarkerSource`. `backend` pairs it with an in-memory state store."""

    def __init__(self):
        self._markers_by_path, self._anchors_by_path = {}, {}
        self.backend = PlaybackBackend(self, MemoryPlayerStateStore())

    def add_recording(self, path, markers, *, anchors=(), **fields):
        path = Path(path)
        fields = {"state": "done", "duration": 120.0} | fields
        recording = Recording(id=len(self._markers_by_path) + 1, path=path, **fields)
        self._markers_by_path[path] = RecordingMarkers(recording, markers)
        self._anchors_by_path[path] = list(anchors)

    def update_recording(self, path, markers=None, **fields):
        previous = self._markers_by_path[path]
        self._markers_by_path[path] = RecordingMarkers(
            replace(previous.recording, **fields), sort_by_start(markers or previous.markers)
        )

    def list_recordings(self):
        return [entry.recording for entry in self._markers_by_path.values()]

    def get_markers(self, path):
        if entry := self._markers_by_path.get(path) or self._markers_by_path.get(path.parent):
            return entry
        raise UnknownRecordingError(f"{path} is not in the fake catalog")

    def get_anchors(self, path, *, sparse=False):
        anchors = self._anchors_by_path[path]
        return _select_sparse_anchors(anchors) if sparse else anchors
