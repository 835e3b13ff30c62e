"""The report of `highlightd evaluate`: every metric that a recording's truth supports."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from highlightd.analysis import AnalysisResult
from highlightd.errors import HighlightdError
from highlightd.evaluation import scoring
from highlightd.evaluation.broadcast_scoring import (
    NEUTRAL_KINDS,
    compute_marked_s,
    count_whole_points,
    score_broadcast,
)
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.selection import SelectionCriteria, filter_by_score, select_highlights

MARKER_KINDS = ("highlight", "ordinary")
EVENT_KINDS = ("hit", "applause", "cheering", "excited_speech", "umpire", "advert")
BROADCAST_KINDS = (*NEUTRAL_KINDS, "studio", "point")
SCORED_KINDS = MARKER_KINDS + EVENT_KINDS + BROADCAST_KINDS


def _summarize_counts(counts: scoring.DetectionCounts) -> dict[str, float]:
    return {
        "true": counts.true,
        "detected": counts.detected,
        "correct": counts.correct,
        "precision": round(counts.precision, 3),
        "recall": round(counts.recall, 3),
        "f1": round(counts.f1, 3),
    }


def validate_truth(truth: Sequence[TruthSpan], duration_s: float) -> None:
    """Raise HighlightdError if `truth` has no known kind, or a span that starts after `duration_s`."""
    kinds = {span.kind for span in truth}
    if truth and kinds.isdisjoint(SCORED_KINDS):
        raise HighlightdError(
            f"the truth has only the kinds {', '.join(sorted(kinds)[:5])}; "
            f"expected at least one of {', '.join(SCORED_KINDS)}"
        )
    if (last_start_s := max((span.start for span in truth), default=0)) > duration_s + 1:
        raise HighlightdError(
            f"the truth has a span at {last_start_s:g} s, but the recording lasts {duration_s:g} s"
        )


def build_report(analysis: AnalysisResult, truth: Sequence[TruthSpan], threshold: float) -> dict[str, Any]:
    """Return the metrics by name, as JSON-serialisable values. `threshold` is the minimum marker score."""
    validate_truth(truth, analysis.duration_s)
    kinds, markers = {span.kind for span in truth}, filter_by_score(analysis.markers, threshold)
    marker_counts = scoring.score_markers(markers, truth)
    equal_counts = scoring.score_equal_count(analysis.markers, truth)
    false_marker_count = marker_counts.detected - marker_counts.correct
    broadcast, duration_s = score_broadcast(markers, truth), max(analysis.duration_s, 1)
    report: dict[str, Any] = {
        "broadcast": {
            "found": len(broadcast.found),
            "of": marker_counts.true,
            "false": len(broadcast.false_markers),
            "marked": round(broadcast.marked_s / duration_s, 3),
        },
        "equal_count": {"found": equal_counts.correct, "of": equal_counts.true},
        "markers": _summarize_counts(marker_counts),
        "false_markers_per_hour": round(false_marker_count * 3600 / duration_s, 1),
        "markers_in_adverts": scoring.count_markers_in_adverts(markers, truth),
    }
    if delays_s := scoring.compute_delays_s(analysis.markers, analysis.detected_at_s, truth):
        median_s, percentile_95_s = np.percentile(delays_s, [50, 95]).round(2).tolist()
        report["delay_s"] = {"median": median_s, "95th_percentile": percentile_95_s}
    if points := filter_spans(truth, "point"):
        kept = select_highlights(analysis.markers, SelectionCriteria(threshold, every_point=True))
        report["points"] = {
            "whole": count_whole_points(kept, truth),
            "of": len(points),
            "kept": round(compute_marked_s(kept) / duration_s, 3),
        }
    if kinds.issuperset(MARKER_KINDS):
        report["reel_auc"] = round(scoring.compute_reel_auc(analysis.curve, truth), 3)
    for kind in EVENT_KINDS:
        if kind in kinds:
            report[kind] = _summarize_counts(scoring.score_events(analysis.events, truth, kind))
    if kinds.intersection(scoring.CROWD_KINDS):
        crowd_counts = scoring.score_events(analysis.events, truth, *scoring.CROWD_KINDS)
        report["applause_or_cheering"] = _summarize_counts(crowd_counts)
    if unscored_kinds := kinds.difference(SCORED_KINDS):
        report["kinds_not_scored"] = sorted(unscored_kinds)
    return report
