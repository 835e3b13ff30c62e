import json
from contextlib import ExitStack

import pytest

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.http_client import HttpClient
from highlightd.web.event_stream import MAX_HISTORY_STREAMS
from highlightd.web.server import MAX_STREAMS
from tests.support.playback_fixtures import GOAL_TIMES_S, get_highlight_starts_s, get_match_file


def open_stream(http, query=""):
    """Retry while the streams of an earlier test still occupy the slots."""

    def try_request():
        response = http.open_response("GET", f"/api/stream{query}")
        return response if response.status == 200 else response.close()

    return wait_until(try_request, "a free slot")


def read_messages(response):
    for line in response:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        if field == "event":
            event_name = value
        elif field == "data":
            message = json.loads(value)
            assert message["type"] == event_name
            yield message


def read_snapshot(response):
    messages = []
    for message in read_messages(response):
        messages.append(message)
        if message["type"] == "heartbeat":
            break
    return messages


def test_change_is_delivered_as_an_event(http, daemon, match):
    response = open_stream(http)
    assert response.headers["Content-Type"] == "text/event-stream"
    read_snapshot(response)
    daemon.client.mark_highlight(match.recording.id, 2.0)
    try:
        message = next(
            message for message in read_messages(response) if message.get("marker", {}).get("score") == 1
        )
    finally:
        daemon.client.undo_correction(match.recording.id)
    assert (message["path"], message["marker"]["cues"]["marked"]) == (str(match.recording.path), 1)


def test_live_recording_causes_one_event_for_each_highlight(http, daemon):
    response = open_stream(http)
    read_snapshot(response)
    path, content = daemon.watch_dir / "Live final.ts", get_match_file().read_bytes()
    with path.open("wb", buffering=0) as file:
        file.write(content[: len(content) // 20])
        daemon.wait_for_recording(path, lambda markers: markers.recording.live and markers.recording.duration)
        file.write(content[len(content) // 20 :])
    alerts = []
    for message in read_messages(response):
        if message["type"] == "highlight":
            alerts.append(message)
        recording = message.get("recording", {})
        if (recording.get("path"), recording.get("state")) == (str(path), "done"):
            break
    expected_starts_s = get_highlight_starts_s(daemon.client.markers(path))
    assert [(alert["title"], alert["position"]) for alert in alerts] == [
        ("Live final", pytest.approx(start_s, abs=10)) for start_s in expected_starts_s
    ]
    assert len(alerts) == len(GOAL_TIMES_S)


@pytest.mark.parametrize(("query", "limit"), [("", MAX_STREAMS), ("?history=true", MAX_HISTORY_STREAMS)])
def test_streams_are_limited_and_do_not_starve_requests(http, service_url, query, limit):
    for _ in range(2):  # The second round succeeds only if each disconnection has released its slot.
        with ExitStack() as stack:
            for _ in range(limit):
                stack.enter_context(open_stream(stack.enter_context(HttpClient(service_url)), query))
            refusal = http.get(f"/api/stream{query}")
            assert (refusal.status, refusal.headers["Connection"]) == (429, "close")
            assert http.get("/api/status").status == 200
