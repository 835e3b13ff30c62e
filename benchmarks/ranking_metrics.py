"""Ranking metrics of one detector on the reels and the matches, with bootstrap intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.evaluation_audio import LabeledRecording
from highlightd.evaluation import scoring
from highlightd.evaluation.scoring import DetectionCounts
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.markers import Marker
from highlightd.selection import filter_by_score, select_top

RESAMPLE_COUNT = 2000
# A curve with one value per half second, and all candidate markers.
type Candidates = tuple[Sequence[float], list[Marker]]
type RecordingScorer = Callable[[LabeledRecording], Candidates]


def format_interval(values: Sequence[float]) -> str:
    """Format the central 95% interval of the bootstrap `values`."""
    return "({:.2f}-{:.2f})".format(*np.percentile(values, [2.5, 97.5]))


@dataclass
class RankingResult:
    """One detector's (highlight, ordinary) clip scores per reel, and its (markers, truth) per match."""

    reels: list[tuple[list[float], list[float]]]
    matches: list[tuple[list[Marker], list[TruthSpan]]]

    @classmethod
    def from_scorer(
        cls, scorer: RecordingScorer, reels: Sequence[LabeledRecording], matches: Sequence[LabeledRecording]
    ) -> RankingResult:
        curves = [(scorer(reel)[0], reel.truth) for reel in reels]
        clips = [
            (
                scoring.compute_reel_scores(*curve_and_truth, "highlight"),
                scoring.compute_reel_scores(*curve_and_truth, "ordinary"),
            )
            for curve_and_truth in curves
        ]
        return cls(clips, [(scorer(match)[1], match.truth) for match in matches])

    def compute_aucs(self) -> list[float]:
        return [scoring.compute_auc(*reel) for reel in self.reels]

    def format_mean_auc(self) -> str:
        """Format the mean AUC of the first two reels, with its interval."""
        rng = np.random.default_rng(0)
        resampled = [
            np.mean(
                [
                    scoring.compute_auc(*(rng.choice(clip_scores, len(clip_scores)) for clip_scores in reel))
                    for reel in self.reels[:2]
                ]
            )
            for _ in range(RESAMPLE_COUNT)
        ]
        return f"{np.mean(self.compute_aucs()[:2]):.3f} {format_interval(resampled)}"

    def format_equal_count(self) -> str:
        """Format the recall when as many markers are selected as there are highlights."""
        counts = sum((scoring.score_equal_count(*match) for match in self.matches), DetectionCounts())
        resampled = (
            np.random.default_rng(0).binomial(counts.true, counts.recall, RESAMPLE_COUNT) / counts.true
        )
        return f"{counts.correct} of {counts.true}, {counts.recall:.2f} {format_interval(resampled)}"

    def count_top_markers_in_adverts(self) -> int:
        return sum(
            scoring.count_markers_in_adverts(
                select_top(markers, len(filter_spans(truth, "highlight"))), truth
            )
            for markers, truth in self.matches
        )

    def score_at_threshold(self, threshold: float) -> list[DetectionCounts]:
        return [
            scoring.score_markers(filter_by_score(markers, threshold), truth)
            for markers, truth in self.matches
        ]

    def find_best_f1(self) -> float:
        """Return the highest F1 over thresholds at the 250 highest scores."""
        scores = sorted((marker.score for markers, _ in self.matches for marker in markers), reverse=True)
        return max(
            sum(self.score_at_threshold(threshold), DetectionCounts()).f1 for threshold in scores[:250]
        )

    def format_cells(self) -> list[str]:
        return [
            *(f"{auc:.2f}" for auc in self.compute_aucs()),
            self.format_mean_auc(),
            self.format_equal_count(),
            str(self.count_top_markers_in_adverts()),
            f"{self.find_best_f1():.2f}",
        ]
