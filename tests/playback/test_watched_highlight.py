import pytest

from highlightd.corrections import apply_corrections, create_rejection
from highlightd.playback.watched_highlight import find_watched_highlight
from highlightd.selection import SelectionCriteria
from highlightd.viewer_schema import JumpState
from tests.support.fake_catalog import make_marker

MARKERS = [make_marker(1, 20), make_marker(2, 27), make_marker(3, 60, score=0.2), make_marker(4, 90)]


def make_jump(origin_s, target_s, marker_id, *, is_automatic=False):
    return JumpState(1, target_s, marker_id, 0.0, [origin_s], in_progress=False, is_automatic=is_automatic)


@pytest.mark.parametrize(
    ("position_s", "jump", "expected_id"),
    [
        pytest.param(5, None, None, id="before-the-first"),
        pytest.param(21, None, 1, id="inside"),
        pytest.param(40, None, 2, id="shortly-after-the-end"),
        pytest.param(50, None, None, id="long-after-the-end"),
        pytest.param(28, None, 1, id="just-played-into-the-next"),
        pytest.param(31, None, 2, id="well-into-the-next"),
        pytest.param(62, None, None, id="weak-candidate"),
        pytest.param(27, make_jump(22, 27, 2), 2, id="just-skipped-to-an-adjacent-one"),
        pytest.param(70, make_jump(30, 70, 4), 4, id="in-the-lead-in-of-a-skip"),
        pytest.param(68, make_jump(30, 60, 3), 3, id="after-a-weak-target"),
        pytest.param(91, make_jump(33.3, 90, 4, is_automatic=True), 2, id="digest-just-advanced"),
        pytest.param(94, make_jump(33.3, 90, 4, is_automatic=True), 4, id="digest-advanced-earlier"),
        pytest.param(116, make_jump(96.2, 115, None, is_automatic=True), 4, id="digest-just-became-live"),
        pytest.param(92, make_jump(5, 20, 1), 4, id="long-after-a-skip"),
    ],
)
def test_watched_highlight(position_s, jump, expected_id):
    marker = find_watched_highlight(MARKERS, SelectionCriteria(), position_s, jump)
    assert (marker and marker.id) == expected_id


def test_lead_in_belongs_to_its_highlight():
    assert find_watched_highlight(MARKERS, SelectionCriteria(lead_in_s=10), 84, None).id == 4


def test_repeated_press_does_not_reach_the_preceding_highlight():
    markers = apply_corrections(MARKERS, [create_rejection(1, MARKERS[1])])
    marker = find_watched_highlight(markers, SelectionCriteria(), 32, None)
    assert (marker.id, marker.is_withdrawn) == (2, True)
