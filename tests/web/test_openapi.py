from urllib.parse import quote, urlencode

import jsonschema
import pytest
from openapi_spec_validator import validate

from benchmarks.harness.http_client import HttpClient
from highlightd import protocol
from highlightd.selection import filter_by_score
from tests.support.kodi import encode_time
from tests.web.test_event_stream import open_stream, read_snapshot


@pytest.fixture(scope="module")
def document(service_url):
    with HttpClient(service_url) as http:
        return http.get("/api/openapi.json").json


def validate_instance(document, schema, instance):
    jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(instance)


def get_json_schema(body_or_response):
    return body_or_response["content"]["application/json"]["schema"]


def test_document_is_valid_and_describes_inherited_fields(document):
    validate(document)
    assert (
        "stored settings"
        in document["components"]["schemas"]["GetNext"]["properties"]["player"]["description"]
    )


def test_every_operation_of_the_protocol_is_served(document):
    request_types = protocol.AnyRequest.__value__.__args__
    assert {f"/api/{request_type.__struct_config__.tag}" for request_type in request_types} <= {
        *document["paths"]
    }


def test_requests_and_responses_of_every_route_fit_the_document(document, http, daemon, match, kodi):
    by_id = {"recording_id": match.recording.id}
    marker = filter_by_score(match.markers)[0]
    clock = {"time": encode_time(0), "totaltime": encode_time(match.recording.duration), "speed": 1}
    kodi_status = {"item": {"file": quote(str(match.recording.path))}, "clock": clock, "session": "1"}
    examples = [
        *((name, {}) for name in ("status", "recordings", "playback_settings")),
        *((f"remote/{name}", {}) for name in ("players", "state", "graph")),
        *((name, by_id) for name in ("markers", "curve", "anchors", "events", "digest")),
        ("next", by_id | {"position": 0}),
        ("previous", by_id | {"position": 0}),
        ("mark", by_id | {"position": 1}),
        ("reject", by_id | {"marker_id": marker.id}),
        ("corrections", by_id),
        *[("undo_correction", by_id)] * 2,
        ("viewer", {"player": "schema", "changes": {"volume": [1, None]}}),
        ("announce", {"event": "start", "title": "A programme that is never recorded"}),
        ("remote/recordings", {"sort": "rating", "include_rating": True}),
        ("remote/press", {"action": "next"}),
        ("remote/go-to", by_id | {"marker_id": marker.id}),
        ("remote/adjust", {"lead_in_s": 0}),
        ("remote/open", by_id | {"player": "lounge"}),
        ("remote/pause", {"paused": True}),
        ("kodi", {"player": "schema", "status": kodi_status, "action": "next", "include_timeline": True}),
        ("kodi/poll", {"player": "lounge", "instance": "1", "status": kodi_status}),
    ]
    assert {f"/api/{name}" for name, _ in examples} == document["paths"].keys() - {"/api/stream"}
    for name, fields in examples:
        operations = document["paths"][f"/api/{name}"]
        validate_instance(document, get_json_schema(operations["post"]["requestBody"]), fields)
        responses = {"post": http.post(f"/api/{name}", fields)}
        if "get" in operations:
            assert fields.keys() <= {parameter["name"] for parameter in operations["get"]["parameters"]}
            responses["get"] = http.get(f"/api/{name}?{urlencode(fields)}")
        for method, response in responses.items():
            assert response.status == 200, (name, response)
            validate_instance(
                document, get_json_schema(operations[method]["responses"]["200"]), response.json
            )


def test_errors_and_events_fit_the_document(document, http, match):
    error_schema = get_json_schema(document["components"]["responses"]["Error"])
    for path in ("/api/markers", "/api/markers?recording_id=99999", "/api/mark"):
        validate_instance(document, error_schema, http.get(path).json)
    messages = read_snapshot(open_stream(http, "?history=true"))
    assert {message["type"] for message in messages} == {"recording", "marker", "heartbeat"}
    for message in messages[:3] + messages[-3:] + [message for message in messages if "marker" in message]:
        validate_instance(document, {"$ref": "#/components/schemas/StreamEvent"}, message)
