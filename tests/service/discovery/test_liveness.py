"""The transitions of the liveness state machine."""

import pytest

from highlightd.service.discovery.liveness import (
    MIN_IDLE_S,
    ContainerCompleted,
    ContentChange,
    EndAnnounced,
    FileClosed,
    FileInspected,
    FileWritten,
    LivenessState,
    LivenessTracker,
    StartAnnounced,
)

FINISHED, GROWING = LivenessState.FINISHED, LivenessState.GROWING
IDLE, HELD = LivenessState.IDLE, LivenessState.HELD
PATH, NEW_PATH = b"/tv/match.ts", b"/tv/renamed.ts"
IDLE_S, STALL_S = 15, 600
EXPIRY_S = 2 * STALL_S

GROWTH = FileInspected(ContentChange.RECENT_GROWTH)
UNCHANGED_LIVE = FileInspected(ContentChange.UNCHANGED, was_live=True)
UNCHANGED_FINISHED = FileInspected(ContentChange.UNCHANGED, was_live=False)
RENAME = FileInspected(ContentChange.UNCHANGED, was_live=True, renamed_from=PATH)


@pytest.fixture
def tracker():
    return LivenessTracker(idle_s=IDLE_S, stall_s=STALL_S)


def send_events(tracker, *events, now=0, path=PATH):
    """Return the state after the last event."""
    return [tracker.handle_event(path, event, now) for event in events][-1]


@pytest.mark.parametrize(
    ("idle_s", "expected"),
    [(0, GROWING), (MIN_IDLE_S - 0.1, GROWING), (MIN_IDLE_S, IDLE), (IDLE_S - 0.1, IDLE), (IDLE_S, FINISHED)],
)
def test_idle_time_leads_from_growing_to_finished(tracker, idle_s, expected):
    assert send_events(tracker, GROWTH) is GROWING
    assert send_events(tracker, UNCHANGED_LIVE, now=idle_s) is expected


@pytest.mark.parametrize(
    ("age_s", "expected"),
    [(-3600, FINISHED), (-1, GROWING), (0, GROWING), (5, IDLE), (IDLE_S, FINISHED), (3600, FINISHED)],
)
@pytest.mark.parametrize("change", [ContentChange.UNDATED, ContentChange.UNCHANGED], ids=["new", "restart"])
def test_unobserved_growth_is_dated_by_mtime(tracker, change, age_s, expected):
    event = FileInspected(change, was_live=change is ContentChange.UNCHANGED, mtime_age_s=age_s)
    assert send_events(tracker, event) is expected


@pytest.mark.parametrize(("lead_s", "expected_paths"), [(3600, [PATH]), (1e8, [])])
def test_file_from_a_server_whose_clock_is_slightly_ahead_is_polled(tracker, lead_s, expected_paths):
    assert send_events(tracker, FileInspected(ContentChange.UNDATED, mtime_age_s=-lead_s)) is FINISHED
    assert tracker.list_recently_grown_paths() == expected_paths


def test_future_mtime_of_an_observed_write_does_not_extend_the_timeout(tracker):
    event = FileInspected(ContentChange.UNDATED, mtime_age_s=-3600)
    assert send_events(tracker, FileWritten(), event) is HELD
    send_events(tracker, FileClosed())
    assert send_events(tracker, UNCHANGED_LIVE, now=IDLE_S) is FINISHED


def test_observed_growth_overrides_an_old_mtime(tracker):
    assert send_events(tracker, FileInspected(ContentChange.RECENT_GROWTH, mtime_age_s=3600)) is GROWING


@pytest.mark.parametrize(
    ("events", "is_writer_expected"),
    [([FileWritten()], False), ([StartAnnounced()], False), ([], True)],
    ids=["open writer", "announced start", "VDR timer file"],
)
def test_held_recording_finishes_after_the_stall_timeout(tracker, events, is_writer_expected):
    inspection = FileInspected(ContentChange.UNCHANGED, was_live=True, is_writer_expected=is_writer_expected)
    send_events(tracker, *events, GROWTH)
    assert send_events(tracker, inspection, now=STALL_S - 1) is HELD
    assert send_events(tracker, inspection, now=STALL_S) is FINISHED


def test_held_timeout_is_at_least_the_idle_timeout():
    tracker = LivenessTracker(idle_s=100, stall_s=10)
    send_events(tracker, FileWritten(), GROWTH)
    assert send_events(tracker, UNCHANGED_LIVE, now=99) is HELD


def test_closing_the_file_restores_the_idle_timeout(tracker):
    assert send_events(tracker, FileWritten(), GROWTH) is HELD
    assert send_events(tracker, FileClosed(), UNCHANGED_LIVE, now=5) is IDLE
    assert send_events(tracker, UNCHANGED_LIVE, now=IDLE_S) is FINISHED


@pytest.mark.parametrize(
    ("events", "idle_s", "expected"),
    [([], 0, GROWING), ([], 5, FINISHED), ([FileWritten()], 5, HELD)],
    ids=["growing", "idle", "held"],
)
def test_complete_container_finishes_only_an_idle_recording(tracker, events, idle_s, expected):
    send_events(tracker, *events, GROWTH)
    assert send_events(tracker, UNCHANGED_LIVE, ContainerCompleted(), now=idle_s) is expected


def test_announced_end_overrides_growth_and_an_open_writer_once(tracker):
    assert send_events(tracker, StartAnnounced(), FileWritten(), GROWTH) is HELD
    assert send_events(tracker, EndAnnounced(), GROWTH, now=1) is FINISHED
    assert send_events(tracker, UNCHANGED_LIVE, now=2) is FINISHED
    assert tracker.list_recently_grown_paths() == [PATH]
    assert send_events(tracker, FileClosed(), GROWTH, now=3) is GROWING


def test_announced_start_replaces_a_pending_end(tracker):
    assert send_events(tracker, EndAnnounced(), StartAnnounced(), GROWTH) is HELD


def test_finished_recording_is_revived_by_a_start_but_not_by_an_open_writer(tracker):
    assert send_events(tracker, FileWritten(), UNCHANGED_FINISHED) is FINISHED
    assert send_events(tracker, StartAnnounced(), UNCHANGED_FINISHED) is HELD


def test_announced_start_does_not_revive_an_old_file(tracker):
    old_file = FileInspected(ContentChange.UNCHANGED, mtime_age_s=STALL_S + 1)
    assert send_events(tracker, StartAnnounced(), old_file) is FINISHED
    assert tracker.list_recently_grown_paths() == []


def test_rename_transfers_the_growth_time_and_the_open_writer(tracker):
    send_events(tracker, FileWritten(), GROWTH)
    assert send_events(tracker, RENAME, now=100, path=NEW_PATH) is HELD
    assert tracker.list_recently_grown_paths() == [NEW_PATH]
    assert send_events(tracker, UNCHANGED_LIVE, now=STALL_S, path=NEW_PATH) is FINISHED


def test_close_under_the_new_path_overrides_the_transferred_writer(tracker):
    send_events(tracker, FileWritten(), GROWTH)
    assert send_events(tracker, FileClosed(), RENAME, now=5, path=NEW_PATH) is IDLE


def test_announcement_stays_with_the_old_path_after_a_rename(tracker):
    send_events(tracker, StartAnnounced(), GROWTH)
    assert send_events(tracker, RENAME, now=5, path=NEW_PATH) is IDLE
    assert send_events(tracker, GROWTH, now=5) is HELD


@pytest.mark.parametrize(("now", "expected"), [(EXPIRY_S - 1, HELD), (EXPIRY_S, GROWING)])
@pytest.mark.parametrize(
    "events", [[StartAnnounced()], [FileWritten(), GROWTH]], ids=["announcement", "open writer"]
)
def test_state_expires_after_twice_the_stall_timeout(tracker, events, now, expected):
    send_events(tracker, *events)
    tracker.expire_states(now)
    assert send_events(tracker, GROWTH, now=now) is expected


def test_announcement_does_not_expire_while_the_file_grows(tracker):
    send_events(tracker, StartAnnounced())
    send_events(tracker, GROWTH, now=EXPIRY_S)
    tracker.expire_states(EXPIRY_S + 1)
    assert send_events(tracker, UNCHANGED_LIVE, now=EXPIRY_S + 100) is HELD


def test_finished_recording_is_polled_until_its_state_expires(tracker):
    send_events(tracker, GROWTH)
    assert send_events(tracker, UNCHANGED_LIVE, now=IDLE_S) is FINISHED
    tracker.expire_states(EXPIRY_S - 1)
    assert tracker.list_recently_grown_paths() == [PATH]
    tracker.expire_states(EXPIRY_S)
    assert tracker.list_recently_grown_paths() == []
