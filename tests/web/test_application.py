import io
import os
import zipfile
from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.http_client import HttpClient
from highlightd.protocol import MAX_REQUEST_BYTES
from tests.support.playback_fixtures import get_highlight_starts_s


def test_get_and_post_return_the_result_of_the_protocol(http, match):
    recording = match.recording
    expected_markers = msgspec.to_builtins(match.markers)
    assert http.post("/api/markers", {"path": str(recording.path)}).json["markers"] == expected_markers
    connection_socket = http.connection.sock
    result = http.get(f"/api/next?recording_id={recording.id}&position=0&lead_in_s=2&every_point=false").json
    assert result["marker"]["start"] == pytest.approx(get_highlight_starts_s(match)[0] - 2)
    assert http.connection.sock is connection_socket


def test_list_is_a_repeated_query_parameter(http, match):
    for query, other_ids in [("also=1", [1]), ("also=1&also=2", [1, 2])]:
        result = http.get(f"/api/digest?recording_id={match.recording.id}&{query}").json
        assert [recording["id"] for recording in result["recordings"]] == [match.recording.id, *other_ids]


def test_path_that_is_not_utf_8_round_trips(http, daemon):
    path_bytes = os.fsencode(daemon.watch_dir) + b"/Film K\xf6ln 100%41.ts"
    with open(path_bytes, "wb") as file:
        file.write(b"film")
    file_url = "file://" + quote(path_bytes)
    (recording,) = wait_until(lambda: http.get("/api/recordings?query=Film+100%2541").json)
    assert recording["path"] == file_url
    assert http.post("/api/markers", {"path": file_url}).json["recording"]["id"] == recording["id"]
    assert http.get(f"/api/markers?path={quote(path_bytes)}").json["recording"]["id"] == recording["id"]
    assert http.post("/api/markers", {"path": file_url + "%FF"}).status == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/remote/press", b'{"action": "quit"}', 400, "quit"),
        ("/api/remote/adjust", b'{"threshold": 7}', 400, "threshold"),
        ("/api/status", b'{"verbose": true}', 400, "verbose"),
        ("/api/status", b'{"op": "announce"}', 400, "announce"),
        ("/api/status", b'{"v": 2}', 400, "version"),
        ("/api/status", b"\xff", 400, "malformed"),
        ("/api/status?v=1", b"{}", 400, "query"),
        ("/api/markers", b"", 400, "recording_id"),
        ("/api/markers", b'{"path": 3}', 400, "path"),
        ("/api/markers", b'{"recording_id": 99999}', 404, "99999"),
        ("/api/viewer", b'{"player": "a", "changes": {"b": 1%s}}' % (b"0" * 30), 400, "msgpack"),
        ("/api/announce", b'{"event": "end", "path": "/elsewhere.ts"}', 403, "outside"),
        ("/api/remote/press", b'{"action": "next", "expires_at": 1}', 409, "expires_at"),
        ("/api/remote/press", b'{"action": "next", "player": "attic"}', 409, "attic"),
        ("/api/next?recording_id=1&position=nan", None, 400, "position"),
        ("/api/recordings?limit=1&limit=2", None, 400, "limit"),
        ("/api/recordings?query=%FF", None, 400, "surrogate"),
        ("/api/remote/recordings?query=%FF", None, 400, "surrogate"),
        ("/api/absent", b"{}", 404, "openapi.json"),
        ("/__init__.py", None, 404, "openapi.json"),
    ],
)
def test_invalid_request_gets_one_line_that_names_the_cause(http, path, body, status, cause):
    response = http.get(path) if body is None else http.post(path, body)
    assert response.status == status, response
    assert cause in response.json["message"]
    assert response.json["message"].isprintable()


def test_body_is_limited_in_size_and_depth(http):
    assert http.post("/api/status", b"{}".ljust(MAX_REQUEST_BYTES)).status == 200
    assert http.post("/api/status", b"", Content_Length=str(MAX_REQUEST_BYTES + 1)).status == 413
    nested = b'{"player": "a", "changes": {"b": %s%s}}' % (b"[" * 8000, b"]" * 8000)
    assert http.post("/api/viewer", nested).status == 400


@given(
    name=st.sampled_from(["next", "digest", "recordings", "events", "remote/recordings", "remote/state"]),
    fields=st.dictionaries(
        st.sampled_from(["path", "recording_id", "position", "also", "query", "offset", "player", "v"]),
        st.binary(max_size=8) | st.sampled_from([b"1", b"-1", b"1e999", b"9" * 30, b"null", b"file://%00"]),
        max_size=3,
    ),
)
def test_no_query_causes_a_server_error(service_url, name, fields):
    query = "&".join(f"{key}={quote(value)}" for key, value in fields.items())
    with HttpClient(service_url) as http:
        assert http.get(f"/api/{name}?{query}").status in (200, 400, 404)


def test_kodi_add_on_can_be_downloaded(http):
    with zipfile.ZipFile(io.BytesIO(http.get("/service.highlightd.zip").content)) as archive:
        assert "service.highlightd/addon.xml" in archive.namelist()
