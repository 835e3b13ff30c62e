"""`next`, `previous`, `digest` and `events` against a real daemon."""

import pytest

from highlightd.client import RequestRefusedError
from highlightd.selection import filter_by_score
from tests.support.match_recordings import analyze_recording, generate_match_bytes, write_finished_recording


@pytest.fixture(scope="module")
def matches(shared_daemon):
    """The RecordingMarkers of two finished matches; the first has two highlights and the second has one."""
    directory = shared_daemon.watch_dir / "skips"
    paths = [
        write_finished_recording(directory / "first.ts"),
        write_finished_recording(directory / "second.ts", generate_match_bytes(50.0, (25.0,), 1)),
    ]
    return [shared_daemon.wait_until_done(path) for path in paths]


def test_next_and_previous_by_path_or_id(shared_daemon, matches):
    client, recording = shared_daemon.client, matches[0].recording
    first, second = filter_by_score(matches[0].markers)
    assert client.find_next(recording.path, 0).marker == first
    assert client.find_next(recording.id, first.start).marker == second
    assert client.find_previous(recording.id, second.start + 1).marker == first
    assert client.find_previous(recording.id, second.start + 10).marker == second
    at_end = client.find_next(recording.id, second.start)
    assert (at_end.marker, at_end.notice) == (None, "Nothing ahead")


def test_request_options_override_the_players_settings(shared_daemon, matches):
    client, recording_id = shared_daemon.client, matches[0].recording.id
    start_s = filter_by_score(matches[0].markers)[0].start
    client.update_player_state("skip-test", lead_in_s=2.0)
    client.update_viewer("skip-test", threshold="not a number")
    assert client.find_next(recording_id, 0, player="skip-test").marker.start == pytest.approx(start_s - 2)
    assert client.find_next(recording_id, 0, player="skip-test", lead_in_s=0).marker.start == start_s
    assert client.find_next(recording_id, 0, threshold=1).marker is None


def test_digest_starts_at_the_position_and_several_recordings_share_its_budget(shared_daemon, matches):
    client, (first_id, second_id) = shared_daemon.client, [match.recording.id for match in matches]
    highlights = [marker for match in matches for marker in filter_by_score(match.markers)]
    position_s = highlights[1].start + 1
    assert [(clip.start, clip.end) for clip in client.get_digest(first_id, position_s).clips] == [
        (position_s, highlights[1].end)
    ]
    whole = client.get_digest(first_id, also=[second_id, first_id])
    assert [clip.recording_id for clip in whole.clips] == [first_id, first_id, second_id]
    shorter = client.get_digest(first_id, also=[second_id], minutes=(whole.duration - 1) / 60)
    assert shorter.clips == whole.clips[1:]


def test_events_are_those_of_analyze(shared_daemon, matches):
    path = matches[0].recording.path
    events = shared_daemon.client.get_events(path)
    assert events == analyze_recording(path).events
    kind = events[0].kind
    assert shared_daemon.client.get_events(path, kind=kind) == [
        event for event in events if event.kind == kind
    ]


def test_an_unknown_id_and_an_invalid_position_are_refused(shared_daemon, matches):
    with pytest.raises(RequestRefusedError, match="no recording has the id 7"):
        shared_daemon.client.find_next(7, 0)
    with pytest.raises(RequestRefusedError, match=r"\$\.position"):
        shared_daemon.client.find_next(matches[0].recording.id, float("nan"))
