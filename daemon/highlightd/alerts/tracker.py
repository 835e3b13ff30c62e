"""Reduce a subscription's messages to exactly one alert for each highlight of a live recording."""

import os
from collections.abc import Iterable

from msgspec import Struct

from highlightd.corrections import MARKED_CUE
from highlightd.markers import Marker, sort_by_start
from highlightd.protocol import Heartbeat, MarkerChanged, Message, Recording, RecordingChanged
from highlightd.text import make_printable

MAX_TRACKED_RECORDINGS = 256
REANALYSIS_TOLERANCE_S = 10.0
"""Another analysis may detect the same highlight up to this much earlier."""


class HighlightAlert(Struct, frozen=True, tag="highlight"):
    """A highlight of a live recording. Positions are in seconds, as in markers."""

    id: str
    """Unique to the highlight, and equal in every retry."""
    recording_id: int
    marker_id: int
    path: str
    title: str
    channel: str
    sport: str
    position: float
    """The start of the play: the position to seek to."""
    peak: float
    score: float
    """The score so far. It can still rise."""
    delay: float
    """Seconds of audio between `peak` and the recording's end."""


class AlertHistory(Struct):
    """The highlights of one recording that must cause no further alert. The field names are persisted."""

    path: bytes
    is_finished: bool = False
    peaks_s: dict[int, float] = {}
    """By marker id."""
    inherited_peaks_s: list[float] = []
    """From the analysis of the same file under an earlier id, and not yet detected again."""


class AlertTracker:
    """Highlights that precede the subscription cause no alert, unless `histories` shows that they were missed."""

    def __init__(self, threshold: float, histories: dict[int, AlertHistory] | None = None) -> None:
        self.histories = histories or {}
        """By recording id, the least recently active first."""
        self.has_unsaved_changes = False
        """Set when the content of `histories` changes. A caller that persists them clears it."""
        self._threshold = threshold
        self._has_snapshot = False
        self._epoch = 0
        self._followed_ids: set[int] = set()
        """The recordings that were analysed live, until the analysis of their last seconds finishes."""
        self._pending_markers: dict[int, list[Marker]] = {}

    def process_messages(self, messages: Iterable[Message]) -> list[HighlightAlert]:
        """Return the alerts that `messages` cause."""
        alerts = []
        for message in messages:
            if message.epoch != self._epoch:
                self._epoch = message.epoch
                self._followed_ids.clear()
            match message:
                case MarkerChanged(marker=marker):
                    # The recording's own message follows its markers, and has the current title and duration.
                    if marker.score >= self._threshold and not marker.is_withdrawn:
                        self._pending_markers.setdefault(message.recording_id, []).append(marker)
                case RecordingChanged(recording=recording):
                    alerts += self._process_recording(recording, self._pending_markers.pop(recording.id, []))
                case Heartbeat():
                    self._has_snapshot = True
        return alerts

    def _process_recording(self, recording: Recording, markers: list[Marker]) -> list[HighlightAlert]:
        is_followed = recording.live or recording.id in self._followed_ids
        is_finished = not recording.live and recording.state in ("done", "skipped", "failed")
        if is_finished:
            self._followed_ids.discard(recording.id)
        elif recording.live and recording.state == "analysing":
            self._followed_ids.add(recording.id)
        is_known = recording.id in self.histories
        if not (is_followed or is_known):
            return []
        history = self.histories.pop(recording.id, None) or self._create_history(recording)
        old_summary = (history.path, history.is_finished, len(history.peaks_s)) if is_known else None
        history.path, history.is_finished = os.fsencode(recording.path), is_finished
        self.histories[recording.id] = history
        if len(self.histories) > MAX_TRACKED_RECORDINGS:
            self._followed_ids.discard(oldest_id := next(iter(self.histories)))
            del self.histories[oldest_id]
        new_markers = [marker for marker in sort_by_start(markers) if _record_highlight(history, marker)]
        self.has_unsaved_changes |= old_summary != (history.path, is_finished, len(history.peaks_s))
        if not is_followed or not (self._has_snapshot or is_known):
            return []
        return [_build_alert(recording, marker) for marker in new_markers if MARKED_CUE not in marker.cues]

    def _create_history(self, recording: Recording) -> AlertHistory:
        """A reanalysis gives an unfinished recording a new id, so take over the history of its path."""
        history = AlertHistory(os.fsencode(recording.path))
        for recording_id, earlier in list(self.histories.items()):
            if earlier.path == history.path and not earlier.is_finished:
                history.inherited_peaks_s += [*earlier.peaks_s.values(), *earlier.inherited_peaks_s]
                self._followed_ids.discard(recording_id)
                del self.histories[recording_id]
        return history


def _record_highlight(history: AlertHistory, marker: Marker) -> bool:
    """Add `marker` to `history`, and return True unless it, or an earlier analysis of it, was there."""
    if marker.id in history.peaks_s:
        return False
    history.peaks_s[marker.id] = marker.peak
    same_peaks_s = [
        peak_s
        for peak_s in history.inherited_peaks_s
        if marker.start <= peak_s <= marker.end + REANALYSIS_TOLERANCE_S
    ]
    if same_peaks_s:
        history.inherited_peaks_s.remove(min(same_peaks_s))
    return not same_peaks_s


def _build_alert(recording: Recording, marker: Marker) -> HighlightAlert:
    end_s = recording.origin + recording.duration + recording.lag
    return HighlightAlert(
        id=f"{recording.id}-{marker.id}",
        recording_id=recording.id,
        marker_id=marker.id,
        path=make_printable(recording.path),
        title=recording.title,
        channel=recording.channel,
        sport=recording.sport,
        position=marker.start,
        peak=marker.peak,
        score=marker.score,
        delay=round(max(end_s - marker.peak, 0.0), 1),
    )
