import pytest

from highlightd.detect.methods.xiong_grouping import (
    DURATION_HISTORY_SIZE,
    MIN_REFERENCE_DURATION_S,
    ReactionGrouper,
    SegmentEvidence,
)

LONG_REACTION = [2] * 80 + [-2] * 3
SHORT_REACTION = [2] * 4 + [-2] * 3


def group_segments(evidence):
    """Return a grouper that has processed one segment per value, and its events as (kind, start, end)."""
    grouper, events = ReactionGrouper(), []
    for index, value in enumerate(evidence):
        events += grouper.process_step(SegmentEvidence(index / 2, value, applause_margin=0.3))
    return grouper, [(event.kind, event.start, event.end) for event in events]


def test_group_spans_a_misclassified_segment_and_an_isolated_segment_is_dropped():
    _, events = group_segments([-2, 9, -2, -2, -2, 2, 2, 2, -2, 2, 2, -2, -2, -2])
    assert events == [("applause", 2.5, 5.5)]


@pytest.mark.parametrize("share", [0.25, 0.5])
def test_group_reaches_the_threshold_at_its_share_of_the_reference_duration(share):
    grouper, _ = group_segments([2] * round(2 * share * MIN_REFERENCE_DURATION_S))
    assert grouper.compute_excitement(share) == 0.5
    grouper, _ = group_segments(LONG_REACTION)
    assert grouper.reference_duration_s == MIN_REFERENCE_DURATION_S
    grouper, _ = group_segments(LONG_REACTION * 2 + [2] * round(80 * share))
    assert grouper.compute_excitement(share) == 0.5


def test_duration_history_is_bounded():
    grouper, events = group_segments(LONG_REACTION * 2 + SHORT_REACTION * 100)
    assert len(events) == 102
    assert len(grouper.durations_s) == DURATION_HISTORY_SIZE
    assert grouper.reference_duration_s == MIN_REFERENCE_DURATION_S
