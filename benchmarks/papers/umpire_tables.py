"""Reproduce table 2 and figure 4 of Huang and Cox."""

from collections.abc import Callable

from numpy.random import Generator

from benchmarks.markdown import TablesByName, format_table
from benchmarks.papers.study_data import StudyData
from benchmarks.papers.umpire_variants import (
    SupervisedUmpireDetector,
    UmpireMatch,
    detect_calls_unsupervised,
    detect_calls_with_bic,
)
from highlightd.detect.cues.umpire_voices import MAX_REFINEMENTS
from highlightd.evaluation.scoring import DetectionCounts
from highlightd.markers import Event
from highlightd.training.simulation.mixing import simulate_match
from highlightd.training.simulation.sound_bank import SoundBank

DEV_MATCH_COUNT = 12
TRAINING_MATCH_COUNT = 4
MATCH_DURATION_S = 600
REFINEMENT_COUNTS = (0, 1, 2, 3, 4, 6, 8)

type CallDetector = Callable[[UmpireMatch], list[Event]]


def _simulate_matches(
    study: StudyData, bank: SoundBank, rng: Generator, match_count: int
) -> list[UmpireMatch]:
    matches = (
        simulate_match(bank, rng, "tennis", MATCH_DURATION_S, scene_changes=False)
        for _ in range(study.scale_count(match_count, 1))
    )
    return [UmpireMatch.from_samples(match.samples, match.truth, study.models) for match in matches]


def build_tables(study: StudyData, rng: Generator) -> TablesByName:
    """Score each detector on the corpus's tennis matches and on matches simulated from `dev` clips."""
    corpus_matches = [
        UmpireMatch.from_samples(match.samples, match.truth, study.models)
        for match in study.filter_matches("tennis")
    ]
    dev_matches = _simulate_matches(study, study.dev_bank, rng, DEV_MATCH_COUNT)
    supervised = SupervisedUmpireDetector(
        _simulate_matches(study, study.train_bank, rng, TRAINING_MATCH_COUNT)
    )

    def format_scores(detect_calls: CallDetector) -> list[str]:
        corpus_f1 = sum(
            (match.score_calls(detect_calls(match)) for match in corpus_matches), DetectionCounts()
        ).f1
        dev_counts = [match.score_calls(detect_calls(match)) for match in dev_matches]
        dev_f1, match_f1s = sum(dev_counts, DetectionCounts()).f1, [counts.f1 for counts in dev_counts]
        return [f"{corpus_f1:.2f}", f"{dev_f1:.2f} ({min(match_f1s):.2f} to {max(match_f1s):.2f})"]

    def create_unsupervised_detector(refinement_count: int | None) -> CallDetector:
        return lambda match: detect_calls_unsupervised(match, study.models, refinement_count)

    methods: list[tuple[str, CallDetector, str]] = [
        (
            "Sup.1: labels of the match itself",
            lambda match: SupervisedUmpireDetector([match]).detect_calls(match),
            "0.58, 0.58, 0.57",
        ),
        ("Sup.2: labels of training matches", supervised.detect_calls, "0.17, 0.11, 0.12"),
        ("BIC segmentation", detect_calls_with_bic, "0.11, 0.06, 0.12"),
        (
            "unsupervised, as the daemon runs it",
            create_unsupervised_detector(MAX_REFINEMENTS),
            "0.45, 0.54, 0.39",
        ),
    ]
    method_rows = [[name, *format_scores(detector), paper_scores] for name, detector, paper_scores in methods]
    refinement_rows: list[list[object]] = [
        ["timing alone, no voice", *format_scores(create_unsupervised_detector(None))],
        *([count, *format_scores(create_unsupervised_detector(count))] for count in REFINEMENT_COUNTS),
    ]
    columns = ["The corpus's tennis match", f"{len(dev_matches)} more, mixed from `dev` clips (range)"]
    return {
        "umpire-methods": format_table(["Method", *columns, "Paper: three matches"], method_rows),
        "umpire-iterations": format_table(["Refinements", *columns], refinement_rows),
    }
