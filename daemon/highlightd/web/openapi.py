"""Derive the OpenAPI document from the routes and their msgspec types."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import inspect as types

from highlightd import __version__
from highlightd.field_docstrings import read_field_docstrings
from highlightd.http_routes import Route
from highlightd.web.errors import ErrorBody
from highlightd.web.event_stream import StreamEvent, StreamRequest

PATH_SCHEMA = {"type": "string", "format": "path"}
DESCRIPTION = (
    "Positions are seconds from a recording's start. A string of the format `path` is a file system path,"
    " or `file://` followed by its percent-encoded bytes, which is how a path that is not UTF-8 is returned."
)

type JsonObject = dict[str, Any]


def build_openapi_document(routes: Sequence[Route], *, requires_token: bool) -> JsonObject:
    request_types: list[type[msgspec.Struct]] = [StreamRequest, *(route.request_type for route in routes)]
    all_types = [ErrorBody, StreamEvent, *request_types, *(route.result_type for route in routes)]
    schema_list, components = msgspec.json.schema_components(
        all_types, schema_hook=lambda _: PATH_SCHEMA, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(all_types, schema_list, strict=True))
    for record_type in _find_record_types(types.multi_type_info(all_types), set()):
        _describe_fields(record_type, components[record_type.cls.__name__])
    for request_type in set(request_types):
        if tag_field := request_type.__struct_config__.tag_field:  # The URL names the operation.
            components[request_type.__name__]["required"].remove(tag_field)
            del components[request_type.__name__]["properties"][tag_field]

    paths: JsonObject = {}
    for route in routes:
        result = {"description": "The result.", "content": _build_json_content(schemas[route.result_type])}
        body = {"content": _build_json_content(schemas[route.request_type])}
        operations = {"post": _build_operation("post", route.name, route.summary, result, requestBody=body)}
        if route.is_read_only:
            parameters = _build_query_parameters(components[route.request_type.__name__])
            operations["get"] = _build_operation(
                "get", route.name, route.summary, result, parameters=parameters
            )
        paths[f"/api/{route.name}"] = operations
    events = {
        "description": "Server-sent events. The data of each is a `StreamEvent`, and its name is the `type`.",
        "content": {"text/event-stream": {"schema": {"type": "string"}}},
    }
    parameters = _build_query_parameters(components[StreamRequest.__name__])
    paths["/api/stream"] = {
        "get": _build_operation("get", "stream", "Subscribe to changes.", events, parameters=parameters)
    }
    error_response = {
        "description": "An error. It is plain text only for malformed HTTP and for the statuses 413 and 431.",
        "content": _build_json_content(schemas[ErrorBody]) | {"text/plain": {"schema": {"type": "string"}}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "highlightd", "version": __version__, "description": DESCRIPTION},
        "paths": paths,
        "security": [{"token": []}] if requires_token else [],
        "components": {
            "schemas": components | {"StreamEvent": schemas[StreamEvent]},
            "responses": {"Error": error_response},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _build_json_content(schema: JsonObject) -> JsonObject:
    return {"application/json": {"schema": schema}}


def _build_operation(method: str, name: str, summary: str, response: JsonObject, **fields: Any) -> JsonObject:
    return {
        "operationId": f"{method}_{name}".replace("/", "_").replace("-", "_"),
        "summary": summary,
        **fields,
        "responses": {"200": response, "default": {"$ref": "#/components/responses/Error"}},
    }


def _build_query_parameters(request_schema: JsonObject) -> list[JsonObject]:
    return [
        {"name": name, "in": "query", "required": name in request_schema["required"], "schema": schema}
        for name, schema in request_schema["properties"].items()
    ]


def _find_record_types(
    type_infos: Iterable[types.Type], visited: set[type]
) -> Iterator[types.StructType | types.DataclassType]:
    """Yield each struct and dataclass that `type_infos` contain, once."""
    for type_info in type_infos:
        match type_info:
            case types.StructType() | types.DataclassType() if type_info.cls not in visited:
                visited.add(type_info.cls)
                yield type_info
                yield from _find_record_types((field.type for field in type_info.fields), visited)
            case types.UnionType():
                yield from _find_record_types(type_info.types, visited)
            case types.CollectionType():
                yield from _find_record_types([type_info.item_type], visited)
            case types.DictType():
                yield from _find_record_types([type_info.value_type], visited)


def _describe_fields(record_type: types.StructType | types.DataclassType, schema: JsonObject) -> None:
    """Add the docstring of each field, including inherited ones, to `schema`."""
    docstrings: dict[str, str] = {}
    for base_class in reversed(record_type.cls.__mro__):
        if base_class.__module__.startswith("highlightd."):
            docstrings |= read_field_docstrings(base_class)
    for field in record_type.fields:
        if field.name in docstrings:
            schema["properties"][field.encode_name]["description"] = docstrings[field.name]
