"""Reproduce tables 1 and 2 of Xiong et al., and their comparison of features and models."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.markdown import TablesByName, format_table
from benchmarks.papers.study_data import StudyData
from benchmarks.papers.xiong_variants import (
    HmmVariant,
    Segments,
    SegmentScorer,
    build_test_clips,
    compute_confusion_matrix,
    create_fixed_point_scorer,
    extract_mfcc,
    extract_mpeg7,
    extract_mpeg7_and_textures,
    extract_unnormalized_mpeg7,
    fit_summary_scorer,
)
from highlightd.detect.event_spans import SpanTracker, StepProbability
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.methods.xiong import XiongMethod
from highlightd.detect.methods.xiong_classifier import CLASS_NAMES, XiongWeights
from highlightd.detect.numeric import sigmoid
from highlightd.evaluation.scoring import CROWD_KINDS, DetectionCounts, score_events
from highlightd.markers import Event
from highlightd.selection import filter_by_score
from highlightd.settings import AnalysisSettings
from highlightd.training.simulation.mixing import LabeledMatch
from highlightd.training.xiong_examples import draw_isolated_segments

TRAINING_SEGMENTS_PER_CLASS = 700
CLASS_TITLES = [name.replace("_", " ") for name in CLASS_NAMES]
PAPER_RECALLS = (1.0, 0.923, 0.875, 0.944, 0.941, 1.0)
PAPER_EVENT_COUNTS = {
    "golf 1": (58, 47, 151, 35),
    "golf 2": (42, 94, 512, 24),
    "baseball": (82, 290, 1392, 72),
    "soccer": (54, 145, 1393, 22),
}
"""True events, detections with post-processing, detections without it, and correct detections."""
HMM_VARIANTS = {
    "MPEG-7, entropic prior, trimmed (the paper's choice)": HmmVariant(extract_mpeg7),
    "MPEG-7, entropic prior": HmmVariant(extract_mpeg7, trim=False),
    "MPEG-7, maximum likelihood": HmmVariant(extract_mpeg7, entropic=False),
    "MFCC, entropic prior, trimmed": HmmVariant(extract_mfcc),
    "MFCC, entropic prior": HmmVariant(extract_mfcc, trim=False),
    "MFCC, maximum likelihood": HmmVariant(extract_mfcc, entropic=False),
    "the paper's choice, with one shared basis": HmmVariant(extract_mpeg7, shared_basis=True),
    "the paper's choice, without gain normalisation": HmmVariant(extract_unnormalized_mpeg7),
    "the paper's choice, with textures": HmmVariant(extract_mpeg7_and_textures),
}


def _build_confusion_table(weights: XiongWeights, clips_by_class: Sequence[Sequence[Segments]]) -> str:
    matrix = compute_confusion_matrix(create_fixed_point_scorer(weights, calibrated=True), clips_by_class)
    rows: list[list[object]] = [
        [title, len(clips), *(f"{fraction:.2f}" for fraction in fractions), f"{paper_recall:.2f}"]
        for title, clips, fractions, paper_recall in zip(
            CLASS_TITLES, clips_by_class, matrix, PAPER_RECALLS, strict=True
        )
    ]
    table = format_table(["True class", "Clips", *CLASS_TITLES, "Paper: correct"], rows)
    mean_recall, paper_mean_recall = matrix.diagonal().mean(), np.mean(PAPER_RECALLS)
    return f"{table}\n\nMean recognition: **{mean_recall:.1%}**. The paper's: {paper_mean_recall:.1%}."


def _build_variant_table(
    study: StudyData, clips_by_class: Sequence[Sequence[Segments]], rng: Generator
) -> str:
    def format_recalls(scorer: SegmentScorer) -> list[str]:
        recalls = compute_confusion_matrix(scorer, clips_by_class).diagonal()
        return [*(f"{recall:.2f}" for recall in recalls), f"{recalls.mean():.1%}"]

    segment_count = study.scale_count(TRAINING_SEGMENTS_PER_CLASS, 30)
    training_segments = [
        draw_isolated_segments(study.train_bank, rng, name, segment_count) for name in CLASS_NAMES
    ]
    rows, seed = [], rng.integers(2**31)
    for name, variant in HMM_VARIANTS.items():
        scorer, hmms = variant.fit(training_segments, np.random.default_rng(seed))
        state_count = sum(hmm.state_count for hmm in hmms)
        transition_count = sum(np.count_nonzero(hmm.transitions) for hmm in hmms)
        rows.append([name, *format_recalls(scorer), f"{state_count} / {transition_count}"])
    weights = study.models.get(XiongWeights)
    other_scorers = {
        "the segment's summary alone, no HMM": fit_summary_scorer(training_segments),
        "the daemon's HMMs alone": create_fixed_point_scorer(weights, calibrated=False),
        "the daemon's HMMs and summary, calibrated": create_fixed_point_scorer(weights, calibrated=True),
    }
    rows += [[name, *format_recalls(scorer), ""] for name, scorer in other_scorers.items()]
    return format_table(["Features and model", *CLASS_TITLES, "Mean", "States / transitions"], rows)


def _detect_ungrouped_runs(study: StudyData, match: LabeledMatch) -> list[Event]:
    """Return one event per run of consecutive segments with positive reaction evidence."""
    method = XiongMethod(AnalysisSettings(), study.models)
    tracker = SpanTracker("applause", max_gap_s=0, min_duration_s=0.5)
    events: list[Event] = []
    for step in iterate_clip_steps(match.samples):
        reaction_evidence, _ = method.score_segment(step)
        events += tracker.process_step(StepProbability(step.start_s, sigmoid(reaction_evidence)))
    return events + tracker.flush()


def _score_processing_stages(study: StudyData, match: LabeledMatch) -> list[DetectionCounts]:
    """Score the ungrouped runs, the grouped events, and the events that pass the `--share` rule."""
    analysis = study.analyze_match(match, "xiong")
    peaks_s = [marker.peak for marker in filter_by_score(analysis.markers)]
    marked_events = [
        event for event in analysis.events if any(event.start <= peak_s <= event.end for peak_s in peaks_s)
    ]
    return [
        score_events(events, match.truth, *CROWD_KINDS)
        for events in (_detect_ungrouped_runs(study, match), analysis.events, marked_events)
    ]


def _format_counts(counts: DetectionCounts) -> str:
    return f"{counts.correct} of {counts.detected}, F1 {counts.f1:.2f}"


def _build_event_table(study: StudyData) -> str:
    counts_by_match = {name: _score_processing_stages(study, match) for name, match in study.matches.items()}
    counts_by_match["**all**"] = [
        sum(stage_counts, DetectionCounts()) for stage_counts in zip(*counts_by_match.values(), strict=True)
    ]
    rows = [[name, counts[0].true, *map(_format_counts, counts)] for name, counts in counts_by_match.items()]
    for name, (true_count, processed_count, raw_count, correct_count) in PAPER_EVENT_COUNTS.items():
        raw_cell = _format_counts(DetectionCounts(correct_count, raw_count, true_count))
        processed_cell = _format_counts(DetectionCounts(correct_count, processed_count, true_count))
        rows.append([f"paper: {name}", true_count, raw_cell, "", processed_cell])
    header = [
        "Match",
        "True events",
        "Runs of segments",
        "Grouped (the events emitted)",
        "After the share rule",
    ]
    return format_table(header, rows)


def build_tables(study: StudyData, rng: Generator) -> TablesByName:
    """Score clip classification on the `dev` clips, and event detection on `study.matches`."""
    clips_by_class = build_test_clips(study.dev_bank, rng)
    return {
        "xiong-classes": _build_confusion_table(study.models.get(XiongWeights), clips_by_class),
        "xiong-variants": _build_variant_table(study, clips_by_class, rng),
        "xiong-events": _build_event_table(study),
    }
