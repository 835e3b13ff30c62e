import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from highlightd.evaluation import scoring
from highlightd.evaluation.scoring import DetectionCounts
from highlightd.evaluation.truth import TruthSpan
from highlightd.markers import Event, Marker

TRUTH = [
    TruthSpan("highlight", 10, 20),
    TruthSpan("cheering", 12, 20),
    TruthSpan("highlight", 50, 60),
    TruthSpan("advert", 70, 90),
]


def make_marker(marker_id, peak_s, score):
    return Marker(marker_id, peak_s - 8, peak_s, peak_s + 2, score, {}, True)


@pytest.mark.parametrize(("peak_s", "correct_count"), [(9.9, 0), (10, 1), (25, 1), (25.1, 0)])
def test_marker_matches_from_highlight_start_to_five_seconds_after_its_end(peak_s, correct_count):
    assert scoring.score_markers([make_marker(1, peak_s, 0.9)], TRUTH) == DetectionCounts(correct_count, 1, 2)


def test_duplicate_marker_is_a_false_positive_and_counts_towards_the_top_n():
    markers = [
        make_marker(1, 12, 0.9),
        make_marker(2, 18, 0.8),
        make_marker(3, 55, 0.7),
        make_marker(4, 80, 0.1),
    ]
    assert scoring.score_equal_count(markers, TRUTH) == DetectionCounts(1, 2, 2)
    assert scoring.compute_excess_time_curve(markers, TRUTH) == [(0.5, 1), (1.0, 1), (1.5, 2)]
    assert scoring.count_markers_in_adverts(markers, TRUTH) == 1


def test_score_events_applies_the_matching_rule_of_each_kind():
    truth = [
        TruthSpan("hit", 5, 5),
        TruthSpan("hit", 9, 9),
        TruthSpan("umpire", 20, 21),
        TruthSpan("applause", 30, 35),
    ]
    events = [Event("hit", time_s, time_s, 1) for time_s in (4.95, 5.1, 9.11)]
    events += [Event("umpire", 20.9, 23, 1), Event("umpire", 19, 22, 1), Event("cheering", 34, 40, 1)]
    assert scoring.score_events(events, truth, "hit") == DetectionCounts(1, 3, 2)
    assert scoring.score_events(events, truth, "umpire") == DetectionCounts(1, 2, 1)
    assert scoring.score_events(events, truth, "applause") == DetectionCounts(0, 0, 1)
    assert scoring.score_events(events, truth, "applause", "cheering").f1 == 1


def test_auc_matches_scikit_learn_with_tied_scores():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.4
    scores = rng.integers(8, size=200) + 2 * labels
    assert scoring.compute_auc(scores[labels], scores[~labels]) == pytest.approx(
        roc_auc_score(labels, scores)
    )


def test_reel_clip_is_scored_on_its_last_six_seconds():
    curve = [0.0] * 40
    curve[7], curve[8], curve[20] = 0.9, 0.4, 1.0
    assert scoring.compute_reel_scores(curve, [TruthSpan("highlight", 0, 10)], "highlight") == [0.4]


def test_delay_is_measured_from_the_reaction_onset():
    assert scoring.compute_delays_s([make_marker(1, 15, 0.9)], {1: 14.5}, TRUTH) == [2.5]
