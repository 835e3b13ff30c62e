"""Reproduce tables 2 to 6 and the curves of figure 4 of Rui et al."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.markdown import TablesByName, format_proportion, format_table
from benchmarks.papers import rui_variants
from benchmarks.papers.rui_variants import RuiOverrides, RuiVariant
from benchmarks.papers.study_data import StudyData
from highlightd.analysis import analyze_samples
from highlightd.detect.cues.hits import HitWeights
from highlightd.detect.detector import Detector
from highlightd.evaluation.scoring import (
    DetectionCounts,
    compute_excess_time_curve,
    score_equal_count,
    score_events,
)
from highlightd.evaluation.truth import filter_spans
from highlightd.markers import Event
from highlightd.settings import AnalysisSettings
from highlightd.training.match_features import MatchFeatures, simulate_match_features

TRAINING_MATCH_COUNT = 50
PAPER_HIGHLIGHT_COUNT = 66
PAPER_CORRECT_COUNTS = {
    "as the daemon runs it": 49,
    "energy and delta-MFCC": 49,
    "energy and entropy": 40,
    "energy": 30,
    "SVM": 49,
    "Gaussian": 46,
    "k nearest neighbours": 48,
    "conditional": 49,
    "weighted": 49,
    "none": 45,
}
PAPER_HIT_COUNT = 58
PAPER_HITS_BY_THRESHOLD = {
    0.05: (53, 23),
    0.1: (50, 13),
    0.15: (47, 9),
    0.2: (47, 8),
    0.3: (41, 2),
    0.4: (32, 2),
    0.5: (23, 1),
}
"""The numbers of correct and false detections."""


def _build_equal_count_table(study: StudyData, title: str, variants: dict[str, RuiOverrides]) -> str:
    highlight_counts = [len(filter_spans(match.truth, "highlight")) for match in study.matches.values()]
    rows = [["true highlights", *highlight_counts, "", "", ""]]
    for name, overrides in variants.items():
        correct_counts, total, baseball_total = [], DetectionCounts(), DetectionCounts()
        for match in study.matches.values():
            settings = AnalysisSettings(match.sport, "rui")
            detector = Detector(settings, study.models, method=RuiVariant(settings, study.models, overrides))
            counts = score_equal_count(analyze_samples(match.samples, detector).markers, match.truth)
            correct_counts.append(counts.correct)
            total += counts
            if match.sport == "baseball":
                baseball_total += counts
        rows.append(
            [
                name,
                *correct_counts,
                format_proportion(total.correct, total.true),
                format_proportion(baseball_total.correct, baseball_total.true),
                format_proportion(PAPER_CORRECT_COUNTS[name], PAPER_HIGHLIGHT_COUNT),
            ]
        )
    return format_table([title, *study.matches, "All", "Baseball", "Paper (baseball)"], rows)


def _build_hit_table(study: StudyData, training_matches: Sequence[MatchFeatures]) -> str:
    matches = study.filter_matches("baseball")
    candidates = [rui_variants.extract_hit_candidates(match.samples) for match in matches]
    hit_count = sum(len(filter_spans(match.truth, "hit")) for match in matches)
    paper_cells = (f"{correct} / {false}" for correct, false in PAPER_HITS_BY_THRESHOLD.values())
    rows = [["paper: directional", PAPER_HIT_COUNT, *paper_cells, ""]]
    for name, scorer in rui_variants.fit_hit_scorers(
        training_matches, study.models.get(HitWeights), "bat"
    ).items():
        scores_by_match, cells = [scorer(patches) for _, patches in candidates], []
        equal_count_threshold = np.sort(np.concatenate(scores_by_match))[-hit_count]
        for threshold in (*PAPER_HITS_BY_THRESHOLD, equal_count_threshold):
            counts = DetectionCounts()
            for match, (times_s, _), scores in zip(matches, candidates, scores_by_match, strict=True):
                hits = [
                    Event("hit", time_s, time_s, 1.0) for time_s in np.compress(scores >= threshold, times_s)
                ]
                counts += score_events(hits, match.truth, "hit")
            cells.append(f"{counts.correct} / {counts.detected - counts.correct}")
        rows.append([name, hit_count, *cells])
    return format_table(["Template", "True hits", *PAPER_HITS_BY_THRESHOLD, "Equal count"], rows)


def build_tables(study: StudyData, rng: Generator) -> TablesByName:
    """Fit the variants on simulated matches and score them on `study.matches`."""
    training_matches = simulate_match_features(
        study.train_bank, rng, study.scale_count(TRAINING_MATCH_COUNT, 10)
    )
    speech_variants = {
        name: RuiOverrides(speech_detector=detector)
        for name, detector in rui_variants.fit_speech_detectors(training_matches).items()
    }
    classifier_variants = {
        name: RuiOverrides(excitement_classifier=classifier)
        for name, classifier in rui_variants.fit_excitement_classifiers(training_matches, rng).items()
    }
    fusion_variants = {
        name: RuiOverrides(fusion_rule=rule) for name, rule in rui_variants.FUSION_RULES.items()
    }
    return {
        "rui-overall": _build_equal_count_table(study, "Method", {"as the daemon runs it": RuiOverrides()}),
        "rui-speech": _build_equal_count_table(study, "Speech detector", speech_variants),
        "rui-learners": _build_equal_count_table(study, "Learner", classifier_variants),
        "rui-hits": _build_hit_table(study, training_matches),
        "rui-fusions": _build_equal_count_table(study, "Fusion", fusion_variants),
    }


def compute_excess_time_curves(study: StudyData) -> dict[str, Sequence[tuple[float, int]]]:
    """Return the excess-time curve of each match, keyed by its legend label."""
    return {
        f"{name} (simulated)": compute_excess_time_curve(
            study.analyze_match(match, "rui").markers, match.truth
        )
        for name, match in study.matches.items()
    }
