"""Conversion of per-step excitement to markers, which open early, are updated, and close."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from highlightd.detect.methods.base import DetectionMethod, MethodOutput
from highlightd.detect.play_locator import ONSET_TOLERANCE_S, PlayLocator, Rally, StepHits
from highlightd.detect.stage import Stage, Stateful
from highlightd.markers import DEFAULT_THRESHOLD, Event, Marker
from highlightd.settings import AnalysisSettings
from highlightd_kernels.layout import STEP_S

MIN_CANDIDATE_EXCITEMENT = 0.06
MIN_EXCITEMENT_AFTER_POINT = 0.25
REACTION_PRESENCE_RATIO = 0.4
"""A reaction extends to each step whose presence is at least this fraction of the marker's maximum."""
ONSET_PRESENCE_RATIO = 0.3
"""The onset search follows presence above this fraction of the maximum over the last RISE_STEPS."""
RISE_STEPS = 6
ONSET_SEARCH_STEPS = 20
ONSET_MAX_GAP_STEPS = 3
WEAK_MARKER_GAP_S = 1.5
MAX_REACTION_S = 180.0
END_PADDING_S = 1.0
SERVE_HOLDOFF_S = 3.0
"""No serve occurs this soon after a strong reaction; hits in that interval are the last claps."""
CALL_TIMEOUT_S = 6.0
UNDETECTED_CALL_PADDING_S = 2.5


@dataclass(slots=True)
class OpenMarker(Stateful):
    """The mutable state of the marker that has not yet closed."""

    state_fields = (
        "id",
        "start_s",
        "onset_s",
        "peak_s",
        "reaction_end_s",
        "last_active_s",
        "call_end_s",
        "score",
        "peak_value",
        "max_presence",
        "cues",
        "last_published",
    )

    id: int
    start_s: float = 0.0
    onset_s: float = 0.0
    peak_s: float = 0.0
    reaction_end_s: float = 0.0
    last_active_s: float = 0.0
    """The last time at which excitement or a rally extended the marker."""
    call_end_s: float = 0.0
    """The end of the umpire's call, or 0 if there is none."""
    score: float = -1.0
    peak_value: float = -1.0
    """Excitement times presence at `peak_s`."""
    max_presence: float = 0.0
    cues: dict[str, float] = field(default_factory=dict)
    last_published: list[float] = field(default_factory=list)
    """The start, end and score of the latest published version."""

    @property
    def is_strong(self) -> bool:
        return self.score >= DEFAULT_THRESHOLD

    @property
    def is_point(self) -> bool:
        return "point" in self.cues


@dataclass(slots=True)
class TrackerInput:
    start_s: float
    method_output: MethodOutput
    hits: Sequence[Event]
    hit_masking: float
    """The probability of applause, cheering or an advert."""
    umpire_calls: Sequence[Event]


class MarkerTracker(Stage[TrackerInput, list[Marker]]):
    """Tracks one open marker. Its score never decreases, and its start is fixed at the default threshold."""

    state_fields = ("play_locator", "presence_history", "previous_excitement", "next_id", "last_end_s")

    def __init__(self, settings: AnalysisSettings, hold_ratio: float = DetectionMethod.hold_ratio) -> None:
        self.settings, self.sport, self.hold_ratio = settings, settings.sport_parameters, hold_ratio
        self.play_locator = PlayLocator(self.sport)
        self.presence_history = [0.0] * ONSET_SEARCH_STEPS
        self.previous_excitement = 0.0
        self.next_id = 1
        self.last_end_s = 0.0
        """The end of the last strong reaction or point. Nothing earlier belongs to the next play."""
        self.open_marker: OpenMarker | None = None

    def get_state(self) -> dict[str, Any]:
        marker_state = self.open_marker.get_state() if self.open_marker else None
        return super().get_state() | {"open_marker": marker_state}

    def restore_state(self, state: dict[str, Any]) -> None:
        super().restore_state(state)
        self.open_marker = None
        if marker_state := state["open_marker"]:
            self.open_marker = OpenMarker(id=0)
            self.open_marker.restore_state(marker_state)

    def process_step(self, step: TrackerInput, /) -> list[Marker]:
        """Return a new version of each marker that this step opens, changes or closes."""
        now_s, output = step.start_s + STEP_S, step.method_output
        self.presence_history = [*self.presence_history[1:], output.presence]
        is_rising = output.excitement > self.previous_excitement
        self.previous_excitement = output.excitement
        rally = None
        if self.sport.hit:
            rally = self.play_locator.process_step(StepHits(step.start_s, step.hits, step.hit_masking))
        for call in step.umpire_calls:
            self._attach_call(call)
        rally, closed_markers = self._assign_rally(rally, now_s)
        if self.open_marker is None:
            if not (rally or (is_rising and output.excitement >= MIN_CANDIDATE_EXCITEMENT)):
                return closed_markers
            self.open_marker = OpenMarker(self.next_id)
            self.next_id += 1
        self._update_marker(self.open_marker, output, rally, now_s)
        return closed_markers + self._publish_marker(self.open_marker, now_s)

    def flush(self, end_s: float, umpire_calls: Sequence[Event]) -> list[Marker]:
        """Apply the last `umpire_calls`, close the open marker at `end_s`, and return its final version."""
        for call in umpire_calls:
            self._attach_call(call)
        return [self._close_marker(self.open_marker, end_s)] if self.open_marker else []

    def _attach_call(self, call: Event) -> None:
        marker = self.open_marker
        if marker and call.start >= marker.reaction_end_s - CALL_TIMEOUT_S and not marker.call_end_s:
            marker.call_end_s = call.end
            marker.cues["umpire"] = round(call.score, 3)

    def _assign_rally(self, rally: Rally | None, now_s: float) -> tuple[Rally | None, list[Marker]]:
        """Return `rally` if it is a new point or the open marker's, and the marker that a new point closes."""
        marker = self.open_marker
        if rally is None or rally.serve_s < self.last_end_s:
            return None, []
        if not (
            marker
            and marker.onset_s < rally.serve_s - ONSET_TOLERANCE_S
            and (marker.is_strong or marker.is_point)
        ):
            return rally, []
        if rally.serve_s < marker.reaction_end_s + (SERVE_HOLDOFF_S if marker.is_strong else 0):
            return (None if marker.is_strong else rally), []
        return rally, [self._close_marker(marker, now_s)]

    def _update_marker(
        self, marker: OpenMarker, output: MethodOutput, rally: Rally | None, now_s: float
    ) -> None:
        excitement = output.excitement
        min_excitement = MIN_EXCITEMENT_AFTER_POINT if marker.is_point else MIN_CANDIDATE_EXCITEMENT
        if marker.score < 0 or excitement >= max(self.hold_ratio * marker.score, min_excitement):
            if excitement > marker.score and not marker.is_strong:
                self._locate_start(marker, rally, now_s)
            self._extend_reaction(marker, output, now_s)
        if rally:
            self._extend_rally(marker, rally, now_s)
        marker.score = max(marker.score, excitement)

    def _locate_start(self, marker: OpenMarker, rally: Rally | None, now_s: float) -> None:
        """Search backwards, across short gaps, for the reaction's onset, and from there for the play."""
        history = self.presence_history
        threshold = ONSET_PRESENCE_RATIO * max(history[-RISE_STEPS:])
        index = max(index for index in range(ONSET_SEARCH_STEPS) if history[index] >= threshold)
        marker.reaction_end_s = now_s - (ONSET_SEARCH_STEPS - 1 - index) * STEP_S
        while index and max(history[max(index - ONSET_MAX_GAP_STEPS, 0) : index]) > threshold:
            index -= 1
        marker.onset_s = max(now_s - (ONSET_SEARCH_STEPS - index) * STEP_S, self.last_end_s)
        marker.peak_value, marker.call_end_s = -1.0, 0.0
        play = (
            rally.play_start if rally else self.play_locator.find_play_start(marker.onset_s, self.last_end_s)
        )
        if self.settings.before_s is not None:
            marker.start_s = max(marker.onset_s - self.settings.before_s, 0.0)
        elif not marker.is_point:
            marker.start_s = max(play.start_s, 0.0)
        if self.sport.hit:
            marker.cues["hit"] = max(play.hit_score, marker.cues.get("point", 0.0))

    def _extend_reaction(self, marker: OpenMarker, output: MethodOutput, now_s: float) -> None:
        marker.last_active_s = now_s
        marker.max_presence = max(marker.max_presence, output.presence)
        if output.presence >= REACTION_PRESENCE_RATIO * marker.max_presence:
            marker.reaction_end_s = now_s
        if (value := output.excitement * output.presence) > marker.peak_value:
            marker.peak_value, marker.peak_s = value, now_s - STEP_S
        for name, probability in output.cues.items():
            if probability > marker.cues.get(name, -1.0):
                marker.cues[name] = round(probability, 3)

    def _extend_rally(self, marker: OpenMarker, rally: Rally, now_s: float) -> None:
        if not marker.is_strong and self.settings.before_s is None:
            marker.start_s = max(rally.play_start.start_s, 0.0)
        if rally.last_stroke_s > marker.call_end_s:
            marker.call_end_s = 0.0
        marker.cues["point"] = rally.score
        marker.onset_s = max(marker.onset_s, rally.serve_s)
        marker.reaction_end_s = max(marker.reaction_end_s, rally.last_stroke_s)
        marker.last_active_s = now_s

    def _publish_marker(self, marker: OpenMarker, now_s: float) -> list[Marker]:
        """Return the marker's new version if it closes, or if its start, end or score changed."""
        if self._has_ended(marker, now_s):
            return [self._close_marker(marker, now_s)]
        version = self._build_version(marker, now_s, is_final=False)
        summary = [version.start, version.end, version.score]
        if summary == marker.last_published:
            return []
        marker.last_published = summary
        return [version]

    def _has_ended(self, marker: OpenMarker, now_s: float) -> bool:
        gap_s = WEAK_MARKER_GAP_S
        if marker.is_strong:
            if now_s < marker.onset_s + (self.settings.after_s or 0):
                return False
            reaction_s = marker.reaction_end_s - marker.onset_s
            gap_s = max(self.sport.merge_gap_s, min(reaction_s, self.sport.max_gap_s))
        if marker.is_point and not marker.call_end_s:
            gap_s = max(gap_s, CALL_TIMEOUT_S)
        return now_s - marker.last_active_s >= gap_s or now_s - marker.onset_s >= MAX_REACTION_S

    def _close_marker(self, marker: OpenMarker, now_s: float) -> Marker:
        if marker.is_strong or marker.is_point:
            self.last_end_s = marker.reaction_end_s
        self.open_marker = None
        return self._build_version(marker, now_s, is_final=True)

    def _build_version(self, marker: OpenMarker, now_s: float, *, is_final: bool) -> Marker:
        end_s = max(marker.reaction_end_s, marker.call_end_s) + END_PADDING_S
        if self.sport.has_rallies and not marker.call_end_s:
            end_s += UNDETECTED_CALL_PADDING_S
        if self.settings.after_s is not None:
            end_s = marker.onset_s + self.settings.after_s
        end_s = round(min(end_s, now_s), 2)
        start_s = round(min(marker.start_s, end_s), 2)
        peak_s = min(max(marker.peak_s, start_s), end_s)
        # Truncate, because rounding could raise a score to the threshold.
        score = int(marker.score * 1000) / 1000
        return Marker(marker.id, start_s, peak_s, end_s, score, dict(marker.cues), is_final)
