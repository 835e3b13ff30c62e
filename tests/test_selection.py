import pytest

from highlightd.selection import (
    SelectionCriteria,
    filter_by_score,
    merge_spans,
    select_across_recordings,
    select_highlights,
    select_top,
)
from tests.support.fake_catalog import make_marker

MARKERS = [
    make_marker(1, 10),
    make_marker(2, 30, score=0.3),
    make_marker(3, 50),
    make_marker(4, 90, score=0.6),
]
EVENLY_SPACED_MARKERS = [
    make_marker(index, 60 * index, length_s=20, score=score)
    for index, score in enumerate((0.9, 0.2, 0.95, 0.7, 0.55, 0.3))
]


def get_ids(markers):
    return [marker.id for marker in markers]


def select_starts_s(candidates, **criteria):
    return [marker.start for marker in select_highlights(candidates, SelectionCriteria(**criteria))]


@pytest.mark.parametrize("criteria", [{"top": 9}, {"minutes": 10, "threshold": 0}, {"threshold": 0}])
def test_withdrawn_marker_is_never_selected(criteria):
    assert select_starts_s([*MARKERS, make_marker(5, 120, score=0.0)], **criteria) == [10, 30, 50, 90]


def test_threshold_count_and_lead_in_apply_to_candidates():
    assert select_starts_s(MARKERS) == [10, 50, 90]
    assert select_starts_s(MARKERS, threshold=0.2) == [10, 30, 50, 90]
    assert select_starts_s(MARKERS, lead_in_s=15) == [0, 35, 75]
    assert select_starts_s(MARKERS, top=2) == [10, 50]


def test_lead_in_stops_at_the_previous_highlight():
    assert select_starts_s(MARKERS, lead_in_s=60) == [0, 16, 56]


def test_every_point_includes_low_scoring_points_but_no_other_weak_marker():
    tennis = [make_marker(1, 10, score=0.1, point=0.9), make_marker(2, 30, score=0.3), make_marker(3, 50)]
    assert select_starts_s(tennis, every_point=True) == [10, 50]
    assert select_starts_s(tennis) == [50]


def test_time_budget_prefers_the_last_strong_marker_and_is_an_upper_limit():
    assert select_starts_s(MARKERS, minutes=12 / 60) == [10, 90]
    assert select_starts_s(MARKERS, minutes=1 / 60) == []


def test_time_budget_is_not_filled_with_markers_below_the_threshold():
    assert select_starts_s(MARKERS, minutes=10) == select_starts_s(MARKERS) == [10, 50, 90]
    assert select_starts_s(MARKERS, minutes=10, threshold=0.2) == [10, 30, 50, 90]


def test_time_budget_includes_lead_ins():
    assert select_starts_s(MARKERS, minutes=18 / 60) == [10, 50, 90]
    assert select_starts_s(MARKERS, minutes=18 / 60, lead_in_s=3) == [7, 87]


def test_merge_spans_joins_overlapping_highlights():
    assert merge_spans([make_marker(1, 0, length_s=20), make_marker(2, 5), make_marker(3, 30)]) == [
        (0, 20),
        (30, 36),
    ]


def test_threshold_and_count_return_markers_in_start_order():
    assert get_ids(filter_by_score(reversed(EVENLY_SPACED_MARKERS))) == [0, 2, 3, 4]
    assert get_ids(filter_by_score(EVENLY_SPACED_MARKERS, 0)) == [0, 1, 2, 3, 4, 5]
    assert get_ids(select_top(EVENLY_SPACED_MARKERS, 2)) == [0, 2]


def test_budget_keeps_the_last_strong_marker_and_is_never_exceeded():
    assert select_starts_s(EVENLY_SPACED_MARKERS, minutes=45 / 60) == [120, 240]
    assert select_starts_s(EVENLY_SPACED_MARKERS, minutes=19 / 60) == []


def test_budget_excludes_adverts_at_any_threshold_but_not_a_goal_before_a_break():
    markers = [
        make_marker(1, 10, score=0.9, advert=1.0),
        make_marker(2, 60, score=0.4, advert=1.0),
        MARKERS[3],
    ]
    assert select_starts_s(markers, minutes=10, threshold=0.1) == [10, 90]


def test_recordings_share_one_budget_and_each_keeps_its_last_highlight():
    weak_match = [make_marker(1, 5, length_s=20, score=0.51)]
    selected = select_across_recordings([EVENLY_SPACED_MARKERS, [], weak_match], SelectionCriteria(minutes=1))
    assert [get_ids(highlights) for highlights in selected] == [[2, 4], [], [1]]


def test_budget_goes_to_shorter_markers_if_the_last_strong_one_does_not_fit():
    assert select_starts_s([make_marker(1, 10), make_marker(2, 50, length_s=30)], minutes=10 / 60) == [10]


def test_markers_are_unmodified_without_a_lead_in():
    marker = make_marker(1, 10.00049)
    assert select_highlights([marker], SelectionCriteria()) == [marker]
