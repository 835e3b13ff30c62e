"""Metrics that compare markers, events and the excitement curve with the truth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.markers import CURVE_HOP_S, Event, Marker, sort_by_score
from highlightd.selection import select_top

PEAK_TOLERANCE_S = 5.0
"""A marker's peak may follow the end of its highlight by this much."""
HIT_TOLERANCE_S = 0.1
REEL_TAIL_S = 6.0
CROWD_KINDS = ("applause", "cheering")


@dataclass(frozen=True)
class DetectionCounts:
    """The numbers of true positives (`correct`), of detections (`detected`) and of truth spans (`true`)."""

    correct: int = 0
    detected: int = 0
    true: int = 0

    def __add__(self, other: DetectionCounts) -> DetectionCounts:
        return DetectionCounts(
            self.correct + other.correct, self.detected + other.detected, self.true + other.true
        )

    @property
    def precision(self) -> float:
        return self.correct / max(self.detected, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.detected + self.true, 1)


def match_highlights(markers: Sequence[Marker], truth: Sequence[TruthSpan]) -> list[tuple[Marker, TruthSpan]]:
    """Pair each highlight with the highest-scoring marker whose peak is in it or within PEAK_TOLERANCE_S after it.

    Matching is one to one, so a second marker on a highlight is a false positive.
    """
    unmatched, pairs = filter_spans(truth, "highlight"), []
    for marker in sort_by_score(markers):
        if containing := [
            span for span in unmatched if span.start <= marker.peak <= span.end + PEAK_TOLERANCE_S
        ]:
            unmatched.remove(containing[-1])
            pairs.append((marker, containing[-1]))
    return pairs


def score_markers(markers: Sequence[Marker], truth: Sequence[TruthSpan]) -> DetectionCounts:
    """Count the `markers` that match a highlight."""
    highlight_count = len(filter_spans(truth, "highlight"))
    return DetectionCounts(len(match_highlights(markers, truth)), len(markers), highlight_count)


def score_equal_count(candidates: Sequence[Marker], truth: Sequence[TruthSpan]) -> DetectionCounts:
    """Score the top N `candidates`, where N is the number of highlights (the overlap metric of Rui et al.)."""
    return score_markers(select_top(candidates, len(filter_spans(truth, "highlight"))), truth)


def compute_excess_time_curve(
    candidates: Sequence[Marker], truth: Sequence[TruthSpan]
) -> list[tuple[float, int]]:
    """Return cumulative (marker duration / total highlight duration, highlights found), by descending score.

    The curve has at most 1.5 points per highlight.
    """
    highlights = filter_spans(truth, "highlight")
    true_duration_s = max(sum(span.end - span.start for span in highlights), CURVE_HOP_S)
    ranked = sort_by_score(candidates)[: math.ceil(1.5 * len(highlights))]
    correct_ids = {marker.id for marker, _ in match_highlights(ranked, truth)}
    durations_s = np.cumsum([marker.end - marker.start for marker in ranked])
    correct_counts = np.cumsum([marker.id in correct_ids for marker in ranked])
    return list(zip((durations_s / true_duration_s).tolist(), correct_counts.tolist(), strict=True))


def count_markers_in_adverts(markers: Sequence[Marker], truth: Sequence[TruthSpan]) -> int:
    """Count the `markers` whose peak is inside an advert."""
    adverts = filter_spans(truth, "advert")
    return sum(any(advert.start <= marker.peak <= advert.end for advert in adverts) for marker in markers)


def _has_overlap(event: Event, span: TruthSpan) -> bool:
    return event.start < span.end and span.start < event.end


EVENT_MATCH_RULES: dict[str, Callable[[Event, TruthSpan], bool]] = {
    "hit": lambda event, span: abs(event.start - span.start) <= HIT_TOLERANCE_S + 1e-9,
    "umpire": lambda event, span: span.start <= (event.start + event.end) / 2 <= span.end,
}


def score_events(events: Sequence[Event], truth: Sequence[TruthSpan], *kinds: str) -> DetectionCounts:
    """Match events to truth spans one to one, treating `kinds` as one class.

    The criterion is the first kind's entry in EVENT_MATCH_RULES, or any overlap if it has none.
    """
    is_match, spans = EVENT_MATCH_RULES.get(kinds[0], _has_overlap), filter_spans(truth, *kinds)
    detected, unmatched = [event for event in events if event.kind in kinds], list(spans)
    for event in detected:
        if span := next((span for span in unmatched if is_match(event, span)), None):
            unmatched.remove(span)
    return DetectionCounts(len(spans) - len(unmatched), len(detected), len(spans))


def compute_reel_scores(curve: Sequence[float], truth: Sequence[TruthSpan], kind: str) -> list[float]:
    """Return the maximum of `curve` over the last REEL_TAIL_S of each span of `kind`."""
    scores = []
    for span in filter_spans(truth, kind):
        start_index = round(max(span.end - REEL_TAIL_S, span.start) / CURVE_HOP_S)
        scores.append(max(curve[start_index : round(span.end / CURVE_HOP_S)], default=0))
    return scores


def compute_auc(positive_scores: Sequence[float], negative_scores: Sequence[float]) -> float:
    """Return the ROC AUC: the probability that a positive outscores a negative, with ties counted as half."""
    return float((1 + np.sign(np.subtract.outer(positive_scores, negative_scores)).mean()) / 2)


def compute_reel_auc(curve: Sequence[float], truth: Sequence[TruthSpan]) -> float:
    """Return the ROC AUC of `highlight` spans against `ordinary` spans."""
    return compute_auc(
        compute_reel_scores(curve, truth, "highlight"), compute_reel_scores(curve, truth, "ordinary")
    )


def find_reaction_onset_s(highlight: TruthSpan, truth: Sequence[TruthSpan]) -> float:
    """Return the start of the first reaction in `highlight`, or else `highlight.start`, which overstates delays."""
    reactions = filter_spans(truth, "reaction", "excited_speech", *CROWD_KINDS)
    return next(
        (span.start for span in reactions if highlight.start <= span.start < highlight.end), highlight.start
    )


def compute_delays_s(
    markers: Sequence[Marker], detected_at_s: dict[int, float], truth: Sequence[TruthSpan]
) -> list[float]:
    """Return the time from each matched highlight's reaction onset to its detection.

    `detected_at_s` maps a marker's id to the audio position at which it first reached the default threshold.
    """
    pairs = match_highlights([marker for marker in markers if marker.id in detected_at_s], truth)
    return [detected_at_s[marker.id] - find_reaction_onset_s(highlight, truth) for marker, highlight in pairs]
