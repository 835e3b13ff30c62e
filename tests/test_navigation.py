from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from highlightd.navigation import find_next_highlight, find_previous_highlight
from highlightd.protocol import Recording
from highlightd.selection import SelectionCriteria, select_highlights
from tests.support.fake_catalog import make_marker

MARKERS = [
    make_marker(1, 10),
    make_marker(2, 30, score=0.3),
    make_marker(3, 50),
    make_marker(4, 90, score=0.6),
]
FINISHED_RECORDING = Recording(id=1, path=Path("/match.ts"), state="done", duration=100_000)


@pytest.mark.parametrize(("position_s", "expected"), [(5, None), (10, 1), (45, 1), (51, 1), (55, 3), (99, 4)])
def test_previous_restarts_the_highlight_or_goes_to_the_preceding_one(position_s, expected):
    target = find_previous_highlight(select_highlights(MARKERS, SelectionCriteria()), position_s)
    assert (target and target.id) == expected


def test_next_respects_the_live_margin():
    def find_next_at_duration(duration_s):
        return find_next_highlight(
            MARKERS, 60, Recording(id=1, path=Path("/m.ts"), live=True, duration=duration_s)
        )

    assert find_next_at_duration(91) is None
    assert find_next_at_duration(95).id == 4


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 40)), max_size=12), st.integers(0, 120))
def test_repeated_next_visits_every_highlight_for_any_lead_in(layout, lead_in_s):
    candidates, end_s = [], 200
    for marker_id, (gap_s, length_s) in enumerate(layout):
        candidates.append(make_marker(marker_id, end_s + gap_s, length_s=length_s))
        end_s = candidates[-1].end
    highlights = select_highlights(candidates, SelectionCriteria(lead_in_s=lead_in_s))
    visited, position_s = [], 0.0
    while target := find_next_highlight(highlights, position_s, FINISHED_RECORDING):
        visited.append(target.id)
        position_s = target.end - 0.5
    assert visited == [marker.id for marker in candidates]
