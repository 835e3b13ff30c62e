import pytest

from highlightd.evaluation.broadcast_scoring import count_whole_points, score_broadcast
from highlightd.evaluation.truth import TruthSpan
from highlightd.markers import Marker

TRUTH = [TruthSpan("highlight", 100, 110), TruthSpan("replay", 200, 210), TruthSpan("studio", 300, 400)]


def create_marker(start, peak, end):
    return Marker(int(start), start, peak, end, 0.9, {}, True)


@pytest.mark.parametrize(
    ("times_s", "found_count", "false_count"),
    [
        ((90, 104, 110), 1, 0),
        ((80, 85, 101), 1, 0),
        ((101, 104, 110), 0, 0),
        ((101, 115, 120), 0, 0),
        ((101, 115.5, 120), 0, 1),
        ((190, 199, 201), 0, 0),
        ((190, 198.5, 201), 0, 1),
        ((205, 213, 215), 0, 0),
        ((205, 213.5, 215), 0, 1),
        ((310, 320, 330), 0, 1),
    ],
)
def test_marker_is_found_neutral_or_false(times_s, found_count, false_count):
    score = score_broadcast([create_marker(*times_s)], TRUTH)
    assert (len(score.found), len(score.missed), len(score.false_markers)) == (
        found_count,
        1 - found_count,
        false_count,
    )


def test_overlapping_markers_count_once_in_the_marked_time():
    assert score_broadcast([create_marker(15, 20, 30), create_marker(10, 12, 20)], TRUTH).marked_s == 20


def test_a_point_is_whole_only_without_a_gap():
    markers = [create_marker(0, 5, 10), create_marker(10, 15, 20), create_marker(21, 25, 30)]
    assert count_whole_points(markers, [TruthSpan("point", 5, 15), TruthSpan("point", 18, 25)]) == 1
