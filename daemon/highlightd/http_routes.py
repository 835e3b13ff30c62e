"""The declaration of an HTTP route, from which `highlightd.web` derives its endpoint and its OpenAPI entry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec


class RequestBody(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A request without parameters, and the base class of the others."""


@dataclass(frozen=True, slots=True)
class Route:
    """A JSON endpoint, served as `POST /api/{name}`."""

    name: str
    summary: str
    request_type: type[msgspec.Struct]
    result_type: Any
    """Any type that msgspec supports."""
    handler: Callable[[Any], Any]
    """Maps a `request_type` to a `result_type`, or raises HighlightdError. Must be thread-safe."""
    is_read_only: bool = False
    """If True, the route is also served as GET, with the request's fields as query parameters."""
