"""The headline figures: the default detector on real television, cross-validated by match, beside its peers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import mean, median

import numpy as np
from scipy import stats

from benchmarks import peers
from benchmarks.cross_validation import assign_folds
from benchmarks.evaluation_audio import LEAD_IN_S, EvaluationAudio
from benchmarks.markdown import format_table
from highlightd.analysis import AnalysisResult
from highlightd.evaluation import scoring
from highlightd.evaluation.broadcast_scoring import compute_marked_s, count_whole_points, score_broadcast
from highlightd.evaluation.truth import filter_spans
from highlightd.markers import DEFAULT_THRESHOLD, Marker
from highlightd.selection import SelectionCriteria, filter_by_score, select_highlights
from highlightd.settings import SPORTS
from highlightd.training.recordings import NON_SPORT_LABEL, PROGRAMMES, RealRecording

PEER_THRESHOLD_COUNT = 300
COMPARISON_HEADER = ("Detector", "Live and studio: found", "False", "Time marked", "Edited: found")

type Analyzer = Callable[[np.ndarray, str], AnalysisResult]
"""Analyses samples as a sport."""


@dataclass
class Measurement:
    """Counts and durations by name, and the individual values of which a median is reported."""

    totals: Counter[str] = field(default_factory=Counter)
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)
    """A line for each miss and each false marker."""

    def add_broadcast(self, recording: RealRecording, markers: Sequence[Marker]) -> None:
        score = score_broadcast(markers, recording.truth)
        kind = {"edited": "edited", NON_SPORT_LABEL: "non_sport"}.get(recording.programme, "live")
        self.totals.update(
            {
                f"{kind}_found": len(score.found),
                f"{kind}_highlights": len(score.found) + len(score.missed),
                f"{kind}_false": len(score.false_markers),
                f"{kind}_marked_s": score.marked_s,
                f"{kind}_s": recording.duration_s,
            }
        )
        self.values[f"{kind}_{recording.sport}_lengths_s"] += [
            marker.end - marker.start for marker in markers
        ]
        self.errors += [
            f"{recording.name}: missed {span.detail} at {span.start:g} s" for span in score.missed
        ]
        self.errors += [
            f"{recording.name}: false at {each.peak:g} s, {each.score}" for each in score.false_markers
        ]

    def add_soccer_scores(self, recording: RealRecording, candidates: Sequence[Marker]) -> None:
        """Record the best score at each goal and at each chance."""
        for span in filter_spans(recording.truth, "highlight"):
            scores = [
                marker.score for marker in candidates if marker.start <= span.end and span.start <= marker.end
            ]
            self.values["chance_scores" if span.detail == "chance" else "goal_scores"].append(
                max(scores, default=0)
            )

    def add_points(self, recording: RealRecording, candidates: Sequence[Marker]) -> None:
        kept = select_highlights(candidates, SelectionCriteria(every_point=True))
        self.totals.update(
            points=len(filter_spans(recording.truth, "point")),
            points_whole=count_whole_points(kept, recording.truth),
            points_kept_s=compute_marked_s(kept),
            points_s=recording.duration_s,
        )


def measure_broadcasts(recordings: Sequence[RealRecording], analyzers: Sequence[Analyzer]) -> Measurement:
    """Score each recording that can be held out, with the analyzer of its fold."""
    measurement, folds = Measurement(), assign_folds(recordings)
    for recording in recordings:
        if recording.group in folds:
            candidates = analyzers[folds[recording.group]](recording.samples, recording.sport).markers
            measurement.add_broadcast(recording, filter_by_score(candidates))
            if recording.sport == "soccer":
                measurement.add_soccer_scores(recording, candidates)
            if filter_spans(recording.truth, "point"):
                measurement.add_points(recording, candidates)
    return measurement


def measure_untrained_audio(audio: EvaluationAudio, analyze: Analyzer) -> Measurement:
    """Score the reels, goal calls and simulated matches, which no model is trained on."""
    measurement = Measurement()
    totals = measurement.totals
    for reel in audio.reels:
        curve = analyze(reel.samples, reel.sport).curve
        for kind in ("highlight", "ordinary"):
            scores = scoring.compute_reel_scores(curve, reel.truth, kind)
            totals[f"reel_{kind}"] += len(scores)
            totals[f"reel_{kind}_marked"] += sum(score >= DEFAULT_THRESHOLD for score in scores)
    for scene in audio.build_goal_call_scenes():
        marker_count = sum(
            marker.peak >= LEAD_IN_S for marker in filter_by_score(analyze(scene, "soccer").markers)
        )
        totals.update(goals=1, goals_marked=int(marker_count > 0), goals_marked_once=int(marker_count == 1))
    for match in audio.matches:
        result = analyze(match.samples, match.sport)
        counts = scoring.score_markers(filter_by_score(result.markers), match.truth)
        totals.update(match_correct=counts.correct, match_detected=counts.detected, match_true=counts.true)
        measurement.values["delays_s"] += scoring.compute_delays_s(
            result.markers, result.detected_at_s, match.truth
        )
    return measurement


def average_measurements(measurements: Sequence[Measurement]) -> Measurement:
    """Average each total over the measurements that have it, and pool the values."""
    average = Measurement()
    for name in {name for measurement in measurements for name in measurement.totals}:
        average.totals[name] = mean(each.totals[name] for each in measurements if name in each.totals)
    for measurement in measurements:
        for name, values in measurement.values.items():
            average.values[name] += values
    return average


def measure_peer(
    recordings: Iterable[RealRecording], compute_curve: Callable[[np.ndarray], np.ndarray]
) -> Measurement:
    """Score a peer with each sport's lead-in, at the threshold that gives its best F1 on these same recordings."""
    candidates = [
        (
            recording,
            [
                replace(marker, start=max(marker.peak - peers.MEAN_S / 2 - SPORTS[recording.sport].lead_s, 0))
                for marker in peers.find_peak_markers(peers.smooth_curve(compute_curve(recording.samples)))
            ],
        )
        for recording in recordings
        if recording.programme in PROGRAMMES
    ]

    def measure_threshold(threshold: float) -> Measurement:
        measurement = Measurement()
        for recording, markers in candidates:
            measurement.add_broadcast(recording, filter_by_score(markers, threshold))
        return measurement

    def compute_f1(measurement: Measurement) -> float:
        found, false, true = (
            measurement.totals[f"live_{name}"] + measurement.totals[f"edited_{name}"]
            for name in ("found", "false", "highlights")
        )
        return scoring.DetectionCounts(found, found + false, true).f1

    scores = sorted((marker.score for _, markers in candidates for marker in markers), reverse=True)
    return max(map(measure_threshold, scores[:PEER_THRESHOLD_COUNT]), key=compute_f1)


def _format_share(totals: Counter[str], count_name: str, total_name: str) -> str:
    """Format a count of a total, with the 95% Wilson interval of their ratio."""
    count, total = totals[count_name], round(totals[total_name])
    low, high = stats.binomtest(round(count), total).proportion_ci(method="wilson")
    return f"{count:.3g} of {total}, {count / total:.0%} ({low:.0%} to {high:.0%})"


def _format_rate(count: float, hours: float = 1.0) -> str:
    """Format `count` per `hours`, with its exact 95% Poisson interval."""
    low, high = stats.gamma.ppf(0.025, count) if count else 0, stats.gamma.ppf(0.975, count + 1)
    return f"{count / hours:.1f} ({low / hours:.1f} to {high / hours:.1f})"


def format_headline_table(measurement: Measurement) -> str:
    totals, values = measurement.totals, measurement.values
    rows = {
        "Live cricket: highlights found": _format_share(totals, "live_found", "live_highlights"),
        f"False markers in {totals['live_s'] / 60:.0f} minutes of live sport and studio talk": _format_rate(
            totals["live_false"]
        ),
        "Share of that time marked": f"{totals['live_marked_s'] / totals['live_s']:.0%}",
        "Edited cricket and soccer: highlights found": _format_share(
            totals, "edited_found", "edited_highlights"
        ),
        "Athletics and esports clips: highlights marked": _format_share(
            totals, "reel_highlight_marked", "reel_highlight"
        ),
        "Their ordinary clips marked": _format_share(totals, "reel_ordinary_marked", "reel_ordinary"),
        "Goal calls with exactly one marker": _format_share(totals, "goals_marked_once", "goals"),
        "Films and sitcoms: markers an hour": _format_rate(
            totals["non_sport_false"], totals["non_sport_s"] / 3600
        ),
        "From a reaction's onset to its marker, median (simulated)": f"{median(values['delays_s']):.1f} s",
    }
    return format_table(("Measure", "highlightd"), rows.items())


def format_detail_table(measurement: Measurement) -> str:
    totals = measurement.totals
    counts = scoring.DetectionCounts(*(totals[f"match_{name}"] for name in ("correct", "detected", "true")))
    rows = {
        "Median marker in edited cricket": f"{median(measurement.values['edited_cricket_lengths_s']):.1f} s",
        "False markers in edited programmes": _format_rate(totals["edited_false"]),
        "Soccer: median score of goals and penalties; of chances": "; ".join(
            f"{median(measurement.values[name]):.2f}" for name in ("goal_scores", "chance_scores")
        ),
        "Goal calls with any marker": _format_share(totals, "goals_marked", "goals"),
        "Real tennis with `--every-point`: points whole": _format_share(totals, "points_whole", "points"),
        "Share of its time kept": f"{totals['points_kept_s'] / totals['points_s']:.0%}",
        "Simulated matches: F1; precision, recall": f"{counts.f1:.3f}; {counts.precision:.2f}, {counts.recall:.2f}",
    }
    return format_table(("Measure", "highlightd"), rows.items())


def format_comparison_row(name: str, measurement: Measurement) -> list[str]:
    totals = measurement.totals
    return [
        name,
        f"{totals['live_found']:.3g} of {totals['live_highlights']:g}",
        f"{totals['live_false']:.3g}",
        f"{totals['live_marked_s'] / totals['live_s']:.0%}",
        f"{totals['edited_found']:.3g} of {totals['edited_highlights']:g}",
    ]
