"""Convert messages to and from JSON and query strings. A path that is not UTF-8 is written as a file URL."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote_to_bytes

import msgspec
from msgspec import inspect as types

from highlightd.web.errors import HttpError

FILE_URL_PREFIX = "file://"


def _encode_path(path: Path) -> str:
    path_bytes = os.fsencode(path)
    try:
        return path_bytes.decode()
    except UnicodeDecodeError:
        return FILE_URL_PREFIX + quote(path_bytes)


def _decode_path(_target_type: type, value: Any) -> Path:
    if not isinstance(value, str):
        raise TypeError(f"Expected `str`, got `{type(value).__name__}`")
    path_bytes = value.encode(errors="surrogateescape")
    if value.startswith(FILE_URL_PREFIX):
        path_bytes = unquote_to_bytes(path_bytes[len(FILE_URL_PREFIX) :])
    return Path(os.fsdecode(path_bytes))


def encode_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_encode_path)


def decode_json[T](body: bytes, request_type: type[T]) -> T:
    """Decode a request's body, which may be empty if no field is required."""
    try:
        return msgspec.json.decode(body or b"{}", type=request_type, dec_hook=_decode_path)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise HttpError("invalid", f"invalid request: {error}") from error


def decode_query[T](query_string: str, request_type: type[T]) -> T:
    """Decode a WSGI query string. A list is written as a repeated parameter."""
    text = query_string.encode("latin-1").decode(errors="surrogateescape")
    list_names = _get_list_field_names(request_type)
    fields: dict[str, Any] = {}
    for name, values in parse_qs(text, keep_blank_values=True, errors="surrogateescape").items():
        fields[name] = values if len(values) > 1 or name in list_names else values[0]
    try:
        request = msgspec.convert(fields, request_type, strict=False, dec_hook=_decode_path)
        encode_json(request)  # Raises UnicodeEncodeError if a field other than a path is not UTF-8.
    except (msgspec.ValidationError, ValueError) as error:
        raise HttpError("invalid", f"invalid query: {error}") from error
    return request


def _get_list_field_names(request_type: type) -> set[str]:
    struct_info = types.type_info(request_type)
    assert isinstance(struct_info, types.StructType)
    return {field.encode_name for field in struct_info.fields if isinstance(field.type, types.ListType)}
