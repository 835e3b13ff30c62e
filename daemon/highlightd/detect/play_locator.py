"""Location of the start of the play that caused a reaction, from the recent ball hits."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from highlightd.detect.cues.hits import CONFIDENT_HIT_SCORE
from highlightd.detect.stage import Stage
from highlightd.markers import Event
from highlightd.settings import Sport
from highlightd_kernels.layout import STEP_S

PRE_HIT_S = 2.6
"""The duration of the wind-up, swing or toss. In tennis it also covers an undetected serve."""
MIN_LEAD_S = 4.0
MIN_STORED_HIT_SCORE = 0.2
ONSET_TOLERANCE_S = 0.5
"""A hit may be detected this long after the onset of the reaction that it caused."""
MAX_STROKE_GAP_S = 3.9
"""The longest interval between the strokes of one rally: a high lob, or an undetected stroke."""
MIN_SERVE_SCORE_RATIO = 0.85
"""The minimum score of a serve, relative to the median score of the rally's confident hits."""
MAX_RALLY_S = 180.0


@dataclass(frozen=True, slots=True)
class PlayStart:
    start_s: float
    hit_score: float
    """The confidence that a hit or a rally was detected."""


@dataclass(frozen=True, slots=True)
class Rally:
    serve_s: float
    last_stroke_s: float
    score: float

    @property
    def play_start(self) -> PlayStart:
        return PlayStart(self.serve_s - PRE_HIT_S, self.score)


@dataclass(slots=True)
class StepHits:
    start_s: float
    hits: Sequence[Event]
    masking: float
    """The probability of applause, cheering or an advert, during which no rally starts."""


class _StoredHit(NamedTuple):
    time_s: float
    score: float


class PlayLocator(Stage[StepHits, Rally | None]):
    """Stores the latest sequence of hits, and searches it backwards from a reaction."""

    state_fields = ("hits", "is_applauded")

    def __init__(self, sport: Sport) -> None:
        self.sport = sport
        self.hits: list[_StoredHit] = []
        self.is_applauded = False

    def restore_state(self, state: dict[str, Any]) -> None:
        super().restore_state(state)
        self.hits = [_StoredHit(*hit) for hit in self.hits]

    def process_step(self, step: StepHits, /) -> Rally | None:
        """Store the step's hits, and return the rally in progress at the end of the step, if any."""
        is_masked = step.masking >= 0.5
        for hit in step.hits:
            if hit.score >= MIN_STORED_HIT_SCORE:
                self._store_hit(hit, is_masked=is_masked)
        self.is_applauded |= is_masked and self._has_recent_hit(step.start_s)
        if not (self.sport.has_rallies and self._has_recent_hit(step.start_s + STEP_S)):
            return None
        # A rally requires two confident strokes, or one that is followed by applause.
        confident_count = sum(hit.score >= CONFIDENT_HIT_SCORE for hit in self.hits)
        return self._build_rally() if confident_count + self.is_applauded >= 2 else None

    def find_play_start(self, onset_s: float, min_hit_time_s: float) -> PlayStart:
        """Return the start of the play whose reaction begins at `onset_s`."""
        earliest_s = max(onset_s - self.sport.hit_reach_s, min_hit_time_s)
        candidates = [hit for hit in self.hits if earliest_s <= hit.time_s <= onset_s + ONSET_TOLERANCE_S]
        if not candidates:
            return PlayStart(onset_s - self.sport.lead_s, 0.0)
        if self.sport.has_rallies:
            return self._build_rally().play_start
        # Prefer the first confident hit: a later one may be a clap or a throw, and an early start
        # costs less than a missed play.
        best_hit = max(candidates, key=lambda hit: (hit.score, hit.time_s))
        hit_s, score = next((hit for hit in candidates if hit.score >= CONFIDENT_HIT_SCORE), best_hit)
        latest_start_s = onset_s - (MIN_LEAD_S if score >= CONFIDENT_HIT_SCORE else self.sport.lead_s)
        return PlayStart(min(hit_s - PRE_HIT_S, latest_start_s), score)

    def _store_hit(self, hit: Event, *, is_masked: bool) -> None:
        if not self.sport.has_rallies:
            expiry_s = hit.start - 2 * self.sport.hit_reach_s
            self.hits = [stored for stored in self.hits if stored.time_s > expiry_s]
        elif not (self._has_recent_hit(hit.start) and hit.start - self.hits[0].time_s < MAX_RALLY_S):
            if is_masked or hit.score < CONFIDENT_HIT_SCORE:
                return
            self.hits, self.is_applauded = [], False
        self.hits.append(_StoredHit(hit.start, hit.score))

    def _has_recent_hit(self, now_s: float) -> bool:
        return bool(self.hits) and now_s - self.hits[-1].time_s <= MAX_STROKE_GAP_S

    def _build_rally(self) -> Rally:
        # An unrelated transient just before the serve usually scores lower than the strokes.
        median_score = median(hit.score for hit in self.hits if hit.score >= CONFIDENT_HIT_SCORE)
        serve_s = next(hit.time_s for hit in self.hits if hit.score >= MIN_SERVE_SCORE_RATIO * median_score)
        return Rally(serve_s, self.hits[-1].time_s, round(median_score, 3))
