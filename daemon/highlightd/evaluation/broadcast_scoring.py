"""Scoring of continuous broadcasts, by what a viewer who skips from marker to marker would see."""

from collections.abc import Sequence
from dataclasses import dataclass

from highlightd.evaluation.scoring import PEAK_TOLERANCE_S
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.markers import Marker, sort_by_start
from highlightd.selection import merge_spans

NEUTRAL_KINDS = ("replay", "unscored")
"""A marker in these spans is neither right nor wrong."""
NEUTRAL_MARGINS_S = (1.0, 3.0)


@dataclass(frozen=True)
class BroadcastScore:
    found: list[TruthSpan]
    """The highlights whose start lies inside a marker, so that the viewer sees the shot."""
    missed: list[TruthSpan]
    false_markers: list[Marker]
    marked_s: float


def compute_marked_s(markers: Sequence[Marker]) -> float:
    """Return the duration of the union of `markers`."""
    return sum(end_s - start_s for start_s, end_s in merge_spans(sort_by_start(markers)))


def _is_false(marker: Marker, highlights: Sequence[TruthSpan], neutral_spans: Sequence[TruthSpan]) -> bool:
    before_s, after_s = NEUTRAL_MARGINS_S
    return not (
        any(marker.start <= span.start <= marker.end for span in highlights)
        or any(span.start <= marker.peak <= span.end + PEAK_TOLERANCE_S for span in highlights)
        or any(span.start - before_s <= marker.peak <= span.end + after_s for span in neutral_spans)
    )


def score_broadcast(markers: Sequence[Marker], truth: Sequence[TruthSpan]) -> BroadcastScore:
    highlights, neutral_spans = filter_spans(truth, "highlight"), filter_spans(truth, *NEUTRAL_KINDS)
    found = [
        span for span in highlights if any(marker.start <= span.start <= marker.end for marker in markers)
    ]
    return BroadcastScore(
        found,
        [span for span in highlights if span not in found],
        [marker for marker in markers if _is_false(marker, highlights, neutral_spans)],
        compute_marked_s(markers),
    )


def count_whole_points(markers: Sequence[Marker], truth: Sequence[TruthSpan]) -> int:
    """Count the `point` spans that `markers` cover without a gap."""
    spans = merge_spans(sort_by_start(markers))
    return sum(
        any(start_s <= point.start and point.end <= end_s for start_s, end_s in spans)
        for point in filter_spans(truth, "point")
    )
