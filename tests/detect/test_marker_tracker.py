"""The marker tracker on synthetic method output, for which the correct markers are known."""

import pytest

from highlightd.detect.marker_tracker import MarkerTracker, TrackerInput
from highlightd.detect.methods.base import MethodOutput
from highlightd.markers import Event, sort_by_start
from highlightd.selection import filter_by_score
from highlightd.settings import AnalysisSettings


def track_markers(reactions, hits_s=(), calls=(), **settings):
    """Return the last version of each marker in 200 s.

    Each reaction is (start_s, end_s, presence), and each call (start_s, end_s).
    The excitement is the mean presence over the last 3 s.
    """
    tracker, markers_by_id, presences = MarkerTracker(AnalysisSettings(**settings)), {}, []
    for time_s in (index / 2 for index in range(400)):
        presences.append(
            max((value for start, end, value in reactions if start <= time_s < end), default=0.0)
        )
        output = MethodOutput(sum(presences[-6:]) / 6, presences[-1], cues={}, events=[])
        step_hits = [Event("hit", hit_s, hit_s, 0.9) for hit_s in hits_s if time_s <= hit_s < time_s + 0.5]
        step_calls = [
            Event("umpire", start, end, 0.9) for start, end in calls if time_s <= end + 1 < time_s + 0.5
        ]
        for marker in tracker.process_step(TrackerInput(time_s, output, step_hits, 0.0, step_calls)):
            markers_by_id[marker.id] = marker
    return sort_by_start(markers_by_id.values())


def test_long_reaction_with_gaps_is_one_marker_that_includes_the_lead_time():
    (goal,) = track_markers([(50, 60, 1), (68, 76, 0.8), (80, 90, 0.9)], sport="soccer")
    assert 30 <= goal.start <= 35
    assert 50 <= goal.peak <= 60
    assert 90 <= goal.end <= 92


def test_reactions_30_s_apart_are_two_markers():
    assert len(filter_by_score(track_markers([(50, 62, 1), (80, 92, 1)], sport="soccer"))) == 2


def test_weak_reaction_before_a_strong_one_does_not_move_the_start():
    (marker,) = filter_by_score(track_markers([(30, 50, 0.15), (50, 58, 1)], hits_s=[48.5], sport="baseball"))
    assert 45 <= marker.start <= 47.5


def test_tennis_marker_spans_a_long_rally_from_the_serve_to_the_call():
    strokes_s = [20 + 1.4 * index for index in range(40)]
    (point,) = track_markers([(76, 84, 1)], strokes_s, [(85, 86.2)], sport="tennis")
    assert 16 <= point.start <= 19
    assert 86.2 <= point.end <= 89
    assert point.is_point


def test_rally_without_applause_is_a_point():
    (point,) = track_markers([], [20, 21.2, 22.5], sport="tennis")
    assert point.is_point
    assert point.score < 0.1
    assert 16 <= point.start <= 19 < 22.5 < point.end


def test_before_and_after_settings_override_the_marker_bounds():
    (marker,) = track_markers([(50, 58, 1)], before_s=3, after_s=20)
    assert (marker.start, marker.end) == pytest.approx((47, 70))


def test_start_is_never_negative():
    assert track_markers([(2, 9, 1)], sport="soccer")[0].start == 0
