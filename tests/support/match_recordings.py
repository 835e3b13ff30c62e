"""Generate and write recordings of simulated matches, and assert on their markers."""

import os
import tempfile
import time
from functools import cache
from pathlib import Path

import pytest

from highlightd import analysis
from highlightd.demo.match import generate_match
from highlightd.demo.recorder import Recorder
from highlightd.markers import sort_by_start
from highlightd.models import load_models
from highlightd.selection import filter_by_score
from highlightd.settings import AnalysisSettings

MATCH_DURATION_S = 100.0
GOAL_TIMES_S = (25.0, 70.0)


@cache
def generate_match_bytes(duration_s=MATCH_DURATION_S, goal_times_s=GOAL_TIMES_S, seed=0):
    """Return a simulated match as a transport stream."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "match.ts"
        with Recorder(path) as recorder:
            recorder.write(generate_match(duration_s, goal_times_s, seed))
        return path.read_bytes()


def get_byte_offset(position_s):
    """Return the approximate byte offset of `position_s` in the default match."""
    return int(len(generate_match_bytes()) * position_s / MATCH_DURATION_S)


def write_finished_recording(path, data=None, age_s=3600):
    """Atomically create `path` with an mtime `age_s` seconds ago. `data` defaults to the default match."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(".incoming")
    temporary_path.write_bytes(generate_match_bytes() if data is None else data)
    os.utime(temporary_path, (time.time() - age_s,) * 2)
    temporary_path.rename(path)
    return path


def append_bytes(path, data):
    with path.open("ab") as file:
        file.write(data)


def analyze_recording(path, **settings):
    """Analyse `path` in this process with the bundled models."""
    return analysis.analyze_recording(path, AnalysisSettings(**settings), load_models())


def assert_goals_marked(markers, goal_times_s=GOAL_TIMES_S):
    """Assert that the markers at or above the default threshold peak at the goals, one for each."""
    peaks_s = [marker.peak for marker in filter_by_score(markers)]
    assert peaks_s == [pytest.approx(goal_s + 5, abs=7) for goal_s in goal_times_s]


def assert_same_markers(actual, expected):
    """Assert equality within the tolerance of a decoder that resumed from a checkpoint."""
    actual, expected = sort_by_start(actual), sort_by_start(expected)
    assert [(marker.id, marker.final) for marker in actual] == [
        (marker.id, marker.final) for marker in expected
    ]
    for marker, expected_marker in zip(actual, expected, strict=True):
        assert (marker.start, marker.peak, marker.end) == pytest.approx(
            (expected_marker.start, expected_marker.peak, expected_marker.end), abs=0.5
        )
        assert marker.score == pytest.approx(expected_marker.score, abs=0.02)


def drain_messages(subscription, timeout_s=0.3):
    """Return the messages received until none arrives for `timeout_s`."""
    messages = []
    while batch := subscription.poll(timeout_s):
        messages += batch
    return messages


def wait_until_fully_analysed(daemon, path):
    return daemon.wait_for_recording(
        path,
        lambda result: result.recording.state == "done" and result.recording.duration > MATCH_DURATION_S - 1,
    )
