"""Which marker updates cause an alert."""

from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from highlightd.alerts.tracker import AlertHistory, AlertTracker
from highlightd.markers import Marker
from highlightd.protocol import Heartbeat, MarkerChanged, Recording, RecordingChanged

GOAL = Marker(1, 10.0, 28.0, 29.0, 0.6, {}, final=False)
NEXT_GOAL = Marker(2, 25.0, 43.0, 44.0, 0.6, {}, final=False)


def process_update(tracker, *markers, epoch=0, **fields):
    """Pass the messages of one change to `tracker`, and return its alerts."""
    defaults = {"id": 7, "path": Path("/tv/final.ts"), "live": True, "state": "analysing", "duration": 30.0}
    recording = Recording(**defaults | fields)
    messages = [MarkerChanged(recording.id, recording.path, marker, epoch=epoch) for marker in markers]
    return tracker.process_messages([*messages, RecordingChanged(recording, epoch=epoch)])


def list_alert_ids(tracker, *markers, **fields):
    return [alert.id for alert in process_update(tracker, *markers, **fields)]


@pytest.fixture
def tracker():
    tracker = AlertTracker(0.5)
    tracker.process_messages([Heartbeat()])
    return tracker


def test_marker_alerts_once_when_it_reaches_the_threshold(tracker):
    assert process_update(tracker, replace(GOAL, score=0.4)) == []
    (alert,) = process_update(tracker, GOAL, title="Final", channel="One")
    assert (alert.title, alert.channel, alert.position, alert.delay) == ("Final", "One", 10.0, 2.0)
    assert list_alert_ids(tracker, replace(GOAL, score=0.9, final=True), NEXT_GOAL) == ["7-2"]


def test_backlog_and_reanalysis_of_a_finished_recording_cause_no_alert(tracker):
    process_update(tracker)
    process_update(tracker, live=False, state="done")
    assert process_update(tracker, GOAL, live=False) == []
    assert process_update(tracker, GOAL, id=8, live=False) == []


def test_highlight_in_the_last_seconds_alerts_after_the_recording_ends(tracker):
    process_update(tracker)
    process_update(tracker, live=False)
    assert list_alert_ids(tracker, GOAL, live=False, state="done") == ["7-1"]


def test_recording_that_ended_while_the_daemon_was_stopped_is_backlog(tracker):
    process_update(tracker)
    process_update(tracker, epoch=1, state="waiting")
    assert process_update(tracker, GOAL, epoch=1, live=False) == []


def test_corrections_cause_no_alert(tracker):
    assert list_alert_ids(tracker, GOAL) == ["7-1"]
    assert process_update(tracker, replace(GOAL, score=0.0, cues={"rejected": 1.0})) == []
    assert process_update(tracker, GOAL, replace(NEXT_GOAL, score=1.0, cues={"marked": 1.0})) == []


def test_reanalysis_of_a_renamed_live_recording_repeats_nothing(tracker):
    process_update(tracker, GOAL)
    path = Path("/tv/renamed.ts")
    process_update(tracker, path=path)
    redetected = replace(GOAL, id=5, start=18.0, peak=25.0, end=26.0)
    assert list_alert_ids(tracker, redetected, NEXT_GOAL, id=8, path=path) == ["8-2"]


def test_new_recording_under_the_name_of_a_finished_one_alerts(tracker):
    process_update(tracker, GOAL)
    process_update(tracker, live=False, state="done")
    assert list_alert_ids(tracker, GOAL, id=8) == ["8-1"]


def test_snapshot_alerts_only_what_a_saved_history_lacks(tracker):
    assert process_update(AlertTracker(0.5), GOAL) == []
    process_update(tracker, GOAL)
    histories = msgspec.json.decode(msgspec.json.encode(tracker.histories), type=dict[int, AlertHistory])
    assert list_alert_ids(AlertTracker(0.5, histories), GOAL, NEXT_GOAL) == ["7-2"]


def test_progress_does_not_change_the_history(tracker):
    process_update(tracker, GOAL)
    tracker.has_unsaved_changes = False
    process_update(tracker, replace(GOAL, score=0.9), duration=40.0)
    assert not tracker.has_unsaved_changes
