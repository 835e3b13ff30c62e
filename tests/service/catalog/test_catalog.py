"""Recording analysis progress and corrections in the catalog, without a daemon."""

import os
from dataclasses import replace

import pytest

from highlightd.anchors import Anchor
from highlightd.corrections import FIRST_MARKED_ID, create_mark, create_rejection
from highlightd.markers import Event
from highlightd.service.catalog.backlog import HEAD_LENGTH, SWEEP_STEP_LENGTH
from tests.service.catalog.state_directory import GOAL_MARKER, create_entry

ENTRY_ID = 1
LATER_MARKER = replace(GOAL_MARKER, id=2, start=60.0, peak=70.0, end=75.0)


@pytest.fixture
def catalog(state):
    state.catalog.save_entries(create_entry(ENTRY_ID))
    return state.catalog


def test_replay_neither_reopens_nor_republishes_a_marker(state, catalog):
    state.record_progress(ENTRY_ID, 40, [GOAL_MARKER])
    state.record_progress(ENTRY_ID, 22, [replace(GOAL_MARKER, final=False)])
    assert catalog.by_id[ENTRY_ID].duration_s == 40
    state.record_progress(ENTRY_ID, 41, [GOAL_MARKER])
    assert state.pop_published_markers() == [GOAL_MARKER]


def test_marker_caused_by_a_premature_end_of_file_is_withdrawn(state, catalog):
    state.record_progress(
        ENTRY_ID, 40, [GOAL_MARKER, replace(GOAL_MARKER, id=2)], last_marker_id=2, done=True
    )
    state.record_progress(ENTRY_ID, 50)
    assert [marker.score for marker in catalog.store.get_markers(ENTRY_ID)] == [0.9, 0.0]


def test_sparse_anchors_keep_both_sides_of_jumps_and_gaps_across_replays(state, catalog):
    continuous = [Anchor(second, second, 1000 * second) for second in range(5)]
    after_jump = [Anchor(second, second - 50, 1000 * second) for second in range(4, 9)]
    after_gap = [Anchor(second, second - 50, 1000 * (second - 12)) for second in range(20, 25)]
    anchors = continuous + after_jump + after_gap
    for start, end in [(0, 5), (5, 8), (5, 10), (10, 15)]:
        state.record_progress(ENTRY_ID, end, anchors_start_index=start, anchors=anchors[start:end])
    assert catalog.store.get_anchors(ENTRY_ID) == anchors
    assert catalog.store.get_anchors(ENTRY_ID, sparse=True) == [
        anchors[index] for index in (0, 4, 5, 9, 10, 14)
    ]


def test_replayed_events_are_not_duplicated(state, catalog):
    events = [Event("applause", second, second + 1, 0.9) for second in range(6)]
    for start, end in [(0, 2), (2, 4), (2, 6)]:
        state.record_progress(
            ENTRY_ID, end, events_start_index=start, events=events[start:end], done=end == 6
        )
    assert catalog.get_events(catalog.by_id[ENTRY_ID]) == events


def test_gap_in_the_curve_is_padded_with_zeros(state, catalog):
    state.record_progress(ENTRY_ID, 1, curve=[0.5])
    state.record_progress(ENTRY_ID, 2, curve_start_index=3, curve=[0.25])
    assert catalog.store.get_curve(ENTRY_ID) == [0.5, 0, 0, 0.25]


def test_correction_raises_the_revision_and_publishes_only_the_affected_markers(state, catalog):
    state.record_progress(ENTRY_ID, 100, [GOAL_MARKER, LATER_MARKER], last_marker_id=2, done=True)
    before = catalog.by_id[ENTRY_ID]
    state.messages.clear()
    catalog.set_corrections(before, [create_rejection(1, GOAL_MARKER)])
    after = catalog.by_id[ENTRY_ID]
    assert state.messages[-1].recording.revision == after.revision > before.revision
    rejected_marker = replace(GOAL_MARKER, score=0.0, cues={"rejected": 1.0})
    assert state.pop_published_markers() == catalog.get_markers(after, before.revision) == [rejected_marker]
    assert catalog.get_markers(after, after.revision) == []
    assert catalog.store.get_markers(ENTRY_ID) == [GOAL_MARKER, LATER_MARKER]


def test_live_update_of_a_rejected_marker_is_published_as_rejected(state, catalog):
    open_marker = replace(GOAL_MARKER, final=False)
    state.record_progress(ENTRY_ID, 25, [open_marker])
    catalog.set_corrections(catalog.by_id[ENTRY_ID], [create_rejection(1, open_marker)])
    state.messages.clear()
    state.record_progress(ENTRY_ID, 30, [replace(GOAL_MARKER, end=29.0)])
    assert [(marker.end, marker.score) for marker in state.pop_published_markers()] == [(29.0, 0.0)]


def test_reset_entry_publishes_its_marks_and_applies_its_rejections(state, catalog):
    catalog.set_corrections(
        catalog.by_id[ENTRY_ID], [create_mark(1, 50, 100), create_rejection(2, GOAL_MARKER)]
    )
    state.messages.clear()
    catalog.save_entries(entry := catalog.create_reset_entry(catalog.by_id[ENTRY_ID]))
    state.record_progress(entry.id, 40, [GOAL_MARKER])
    published_scores = [(marker.id, marker.score) for marker in state.pop_published_markers()]
    assert published_scores == [(FIRST_MARKED_ID + 1, 1.0), (1, 0.0)]
    assert ENTRY_ID not in catalog.by_id


def test_discarding_results_keeps_the_id_and_the_corrections(state, catalog):
    state.record_progress(ENTRY_ID, 100, [GOAL_MARKER], curve=[0.5], checkpoint=b"state", done=True)
    catalog.set_corrections(catalog.by_id[ENTRY_ID], [create_mark(1, 50, 100)])
    catalog.discard_results([catalog.by_id[ENTRY_ID].to_removed()])
    assert (catalog.store.get_curve(ENTRY_ID), catalog.store.get_checkpoint(ENTRY_ID)) == ([], None)
    state.messages.clear()
    catalog.save_entries(catalog.by_id[ENTRY_ID].with_changes(removed_at=None))
    assert [marker.id for marker in state.pop_published_markers()] == [FIRST_MARKED_ID + 1]


def test_rating_appears_when_analysis_finishes_and_follows_corrections(state, catalog):
    long_marker = replace(GOAL_MARKER, end=70.0)
    state.record_progress(ENTRY_ID, 90, [long_marker])
    assert state.list_recordings()[0].rating is None
    state.record_progress(ENTRY_ID, 100, done=True)
    assert state.list_recordings()[0].rating > 1
    catalog.set_corrections(catalog.by_id[ENTRY_ID], [create_rejection(1, long_marker)])
    assert state.list_recordings()[0].rating == 1


def test_unsaved_change_is_served_until_a_restart(state, catalog):
    catalog.update_in_memory(catalog.by_id[ENTRY_ID].with_changes(missing=True))
    assert catalog.by_path[b"/tv/match 1.ts"].missing
    assert state.list_recordings()[0].errors == state.messages[-1].recording.errors != ()
    state.close()
    assert not state.catalog.by_id[ENTRY_ID].missing


def test_wal_stays_small_while_many_checkpoints_are_written(state, catalog):
    for position_s in range(1, 100):
        state.record_progress(ENTRY_ID, position_s, checkpoint=os.urandom(100_000))
    assert sum(path.stat().st_size for path in state.path.iterdir()) < 3_000_000


def test_paths_are_iterated_by_prefix_across_pages(catalog):
    paths = sorted(b"/tv/a/%d.ts" % number for number in range(2, 300))
    catalog.save_entries(*(create_entry(number, path=path) for number, path in enumerate(paths, 2)))
    assert list(catalog.iterate_paths(b"/tv/a/")) == paths


def test_backlog_prefers_missing_markers_then_few_failures_then_new_files(catalog):
    catalog.save_entries(
        create_entry(2),
        create_entry(3, state="failed", failure_count=1),
        create_entry(4, state="done", lacks_events=True),
        create_entry(5, state="done"),
        create_entry(6, live=True),
    )
    examined_ids = []
    assert catalog.find_backlog_entry(lambda entry: examined_ids.append(entry.id)) is None
    assert examined_ids == [2, 1, 3, 4]


def test_backlog_search_is_bounded_and_continues_past_entries_that_cannot_start(catalog):
    catalog.save_entries(*map(create_entry, range(2, 400)))
    examined_ids = []

    def is_startable(entry):
        examined_ids.append(entry.id)
        return entry.id == ENTRY_ID

    assert catalog.find_backlog_entry(is_startable) is None
    assert len(examined_ids) == HEAD_LENGTH + SWEEP_STEP_LENGTH
    assert catalog.has_unexamined_backlog
    assert catalog.find_backlog_entry(is_startable).id == ENTRY_ID
    assert catalog.find_backlog_entry(lambda _: False) is None
    assert not catalog.has_unexamined_backlog
