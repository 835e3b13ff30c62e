"""Check the client's requests and the stand-in's responses against Jellyfin's published OpenAPI document."""

import json
import os
import re
from pathlib import Path

import pytest

from highlightd.playback.controller import PlaybackController
from tests.playback.helpers import build_jellyfin_settings
from tests.support.fake_catalog import make_marker
from tests.support.jellyfin import Exchange
from tests.support.requirements import require_package, skip_missing

pytestmark = pytest.mark.soak
DOCUMENT_NAME = "jellyfin-openapi-stable.json"


@pytest.fixture(scope="module")
def document():
    if not (path := os.environ.get("HIGHLIGHTD_JELLYFIN_OPENAPI")):
        skip_missing(f"{DOCUMENT_NAME} (set HIGHLIGHTD_JELLYFIN_OPENAPI)")
    return json.loads(Path(path).read_bytes())


def find_schema_errors(document, schema, value):
    validator = require_package("openapi_schema_validator").OAS30Validator(
        schema | {"components": document["components"]}
    )
    return [error.message for error in validator.iter_errors(value)]


def parse_parameter(text, schema):
    match schema.get("type"):
        case "array":
            return text.split(",")
        case "integer" | "boolean":
            return json.loads(text)
    return text


def find_exchange_errors(document, exchange):
    for template, operations in document["paths"].items():
        path_match = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template), exchange.path)
        if path_match and (operation := operations.get(exchange.method.lower())):
            break
    else:
        return [f"no operation {exchange.method} {exchange.path}"]
    errors = ["the operation is deprecated"] if operation.get("deprecated") else []
    arguments = exchange.query | path_match.groupdict()
    for parameter in operation.get("parameters", []):
        if (text := arguments.pop(parameter["name"], None)) is not None:
            errors += find_schema_errors(
                document, parameter["schema"], parse_parameter(text, parameter["schema"])
            )
        elif parameter.get("required"):
            errors.append(f"missing parameter {parameter['name']}")
    errors += [f"unknown parameter {name}" for name in arguments]
    response = operation["responses"][str(exchange.status)]
    for description, body in [
        (operation.get("requestBody", {}), exchange.request_body),
        (response, exchange.response_body),
    ]:
        schema = (
            description.get("content", {})
            .get("application/json", {})
            .get("schema", {"enum": [None], "nullable": True})
        )
        errors += find_schema_errors(document, schema, body)
    return errors


def test_every_exchange_conforms(document, catalog, jellyfin, recording_path):
    catalog.add_recording(recording_path, [make_marker(1, 10)])
    jellyfin.add_session("TV")
    jellyfin.library_paths = [recording_path]
    controller = PlaybackController(catalog.backend, build_jellyfin_settings(jellyfin))
    controller.open_recording(recording_path)
    for action in ("play-pause", "next", "play-pause"):
        controller.perform_action(action)
    commands = {exchange.path.rpartition("/")[2] for exchange in jellyfin.exchanges}
    assert commands == {"Sessions", "Items", "Playing", "Seek", "Pause", "Unpause", "Message"}
    assert [
        error for exchange in jellyfin.exchanges for error in find_exchange_errors(document, exchange)
    ] == []
    (scheme,) = document["components"]["securitySchemes"].values()
    assert (scheme["in"], scheme["name"]) == ("header", "Authorization")


@pytest.mark.parametrize(
    "exchange",
    [
        Exchange("POST", "/Sessions/1/Playing/Jump", {}, None, 204, None),
        Exchange("POST", "/Sessions/1/Playing/Seek", {"positionTicks": "1"}, None, 204, None),
        Exchange("POST", "/Sessions/1/Message", {}, {"Header": "No text"}, 204, None),
        Exchange("GET", "/Sessions", {}, None, 200, [{"PlayState": {"Position": 1}}]),
    ],
)
def test_nonconforming_exchange_is_detected(document, exchange):
    assert find_exchange_errors(document, exchange)
