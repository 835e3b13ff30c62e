from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from highlightd.corrections import apply_corrections, create_mark, create_rejection, find_marker_at
from highlightd.markers import Marker
from highlightd.rating import compute_rating
from highlightd.selection import SelectionCriteria, select_highlights


def create_marker(marker_id, start_s, end_s, score=0.9, **cues):
    return Marker(marker_id, start_s, (start_s + end_s) / 2, end_s, score, cues, final=True)


def select_spans(markers, corrections, **criteria):
    highlights = select_highlights(apply_corrections(markers, corrections), SelectionCriteria(**criteria))
    return [(marker.start, marker.end) for marker in highlights]


MARKERS = [create_marker(1, 80, 110), create_marker(2, 105, 140), create_marker(3, 200, 220, score=0.2)]


def test_a_rejection_spares_an_overlapping_neighbour():
    assert select_spans(MARKERS, [create_rejection(1, MARKERS[0])]) == [(105, 140)]


def test_a_rejection_applies_to_another_models_markers_and_to_a_marker_that_grew():
    rejections = [create_rejection(1, MARKERS[0])]
    assert select_spans([create_marker(7, 84, 95), create_marker(8, 96, 113)], rejections, threshold=0) == []
    assert select_spans([replace(MARKERS[0], end=190)], rejections) == []


def test_a_rejected_tennis_point_is_not_selected():
    point = create_marker(1, 10, 20, score=0.1, point=0.9)
    assert select_spans([point], [create_rejection(1, point)], every_point=True) == []


def test_a_mark_raises_the_candidate_that_holds_it_or_else_adds_a_marker():
    marks = [create_mark(1, 210, 300), create_mark(2, 5, 300), create_mark(3, 299, 300)]
    assert select_spans(MARKERS[2:], marks) == [(0, 13), (200, 220), (284, 300)]


def test_the_later_of_two_opposite_corrections_wins():
    mark = create_mark(1, 50, 300)
    (added,) = apply_corrections([], [mark])
    assert select_spans([], [mark, create_rejection(2, added)]) == []
    assert select_spans(MARKERS[:1], [create_rejection(1, MARKERS[0]), create_mark(2, 100, 300)]) == [
        (85, 108)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.floats(0, 300)), max_size=8))
def test_each_correction_takes_effect_and_undoing_all_restores_the_markers(operations):
    corrections = []
    for correction_id, (is_mark, position_s) in enumerate(operations, 1):
        if is_mark:
            corrections.append(create_mark(correction_id, position_s, 300))
            assert find_marker_at(apply_corrections(MARKERS, corrections), position_s).score == 1
        elif marker := find_marker_at(apply_corrections(MARKERS, corrections), position_s):
            corrections.append(create_rejection(correction_id, marker))
            assert {each.id: each for each in apply_corrections(MARKERS, corrections)}[marker.id].is_withdrawn
    undone = [structs.replace(correction, undone=True) for correction in corrections]
    assert [marker for marker in apply_corrections(MARKERS, undone) if not marker.is_withdrawn] == MARKERS


def test_the_rating_rises_with_the_highlights_but_does_not_reveal_their_count():
    ratings = [
        compute_rating([create_marker(index, 200 * index, 200 * index + 30) for index in range(count)], 6000)
        for count in range(25)
    ]
    assert ratings == sorted(ratings)
    assert all(ratings.count(rating) > 2 for rating in range(1, 6))


def test_one_long_highlight_in_a_short_clip_does_not_rate_highest():
    assert compute_rating([create_marker(1, 0, 180, score=1)], 180) == 3
