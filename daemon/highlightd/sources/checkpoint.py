"""The checkpoints of a recording source, and the snapshots that they are made of."""

from collections import deque
from typing import Any, Literal

import msgspec

from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.faults import FaultRecord
from highlightd.sources.renderer import ResamplerSegment
from highlightd.sources.timeline import TimelineState
from highlightd.sources.tracks.selector_state import SelectorState

_MIN_SNAPSHOT_INTERVAL_S = 1.9  # just under the anchor interval, because snapshots are taken at anchors
# The interval grows with the position. A resume decodes up to two intervals again.
_SNAPSHOT_INTERVAL_RATIO, _MAX_SNAPSHOT_INTERVAL_S = 0.04, 15.0
# An upper bound on the history that the resampler and loss concealment depend on.
_SETTLING_TIME_S = 1.0


class SourceSnapshot(msgspec.Struct):
    """The source's state between two demuxer steps, except the decoder's and the resampler's buffers."""

    position_s: float
    step_count: int
    byte_offset: int
    demuxer_state: dict[str, Any]
    selector_state: SelectorState
    timeline_state: TimelineState
    segment: ResamplerSegment
    faults: dict[str, FaultRecord]


class RecordingCheckpoint(msgspec.Struct):
    """The state from which a `RecordingSource` resumes. Renaming a field at any depth needs a new `version`.

    The source warms up its decoder from the first snapshot to the second, and replays the timeline from
    there. It thus reaches `read_sample_count` in the same state as an uninterrupted run. Without snapshots,
    it replays from the start of the file.
    """

    version: Literal[3]
    read_sample_count: int
    has_sound: bool
    is_transport: bool
    snapshots: list[SourceSnapshot]


class SnapshotQueue:
    """Keeps the latest pair of snapshots from which the unread samples can be replayed, and any later ones."""

    def __init__(self) -> None:
        self.usable_pair: list[SourceSnapshot] = []
        self._snapshots: deque[SourceSnapshot] = deque()

    def is_due(self, position_s: float) -> bool:
        if not self._snapshots:
            return True
        last_s = self._snapshots[-1].position_s
        interval_s = min(
            max(last_s * _SNAPSHOT_INTERVAL_RATIO, _MIN_SNAPSHOT_INTERVAL_S), _MAX_SNAPSHOT_INTERVAL_S
        )
        return position_s >= last_s + interval_s

    def add_snapshot(self, snapshot: SourceSnapshot) -> None:
        self._snapshots.append(snapshot)

    def drop_old_snapshots(self, read_sample_count: int) -> None:
        """Update `usable_pair`, now that the samples before `read_sample_count` have been read."""
        snapshots, read_position_s = self._snapshots, read_sample_count / SAMPLE_RATE_HZ
        while len(snapshots) > 1 and snapshots[1].position_s + _SETTLING_TIME_S <= read_position_s:
            first, second = snapshots.popleft(), snapshots[0]
            # A warm-up runs without the selector, so it cannot cross a change of track.
            if first.selector_state.switch_count == second.selector_state.switch_count:
                self.usable_pair = [first, second]
