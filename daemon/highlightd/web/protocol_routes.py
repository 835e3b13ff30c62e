"""One route for each operation of the protocol."""

import inspect
from typing import Any

from highlightd import protocol
from highlightd.client import Client
from highlightd.http_routes import Route
from highlightd.web.errors import HttpError


def build_protocol_routes(client: Client) -> list[Route]:
    """Return routes that forward their request to the daemon. Those named `Get...` change nothing."""

    def forward_request(request: protocol.Request) -> Any:
        try:
            return client.fetch_result(request)
        except (OverflowError, RecursionError, UnicodeError) as error:
            raise HttpError("invalid", f"the request cannot be encoded as msgpack: {error}") from error

    return [
        Route(
            str(request_type.__struct_config__.tag),
            inspect.getdoc(request_type) or "",
            request_type,
            result_type,
            forward_request,
            is_read_only=request_type.__name__.startswith("Get"),
        )
        for request_type, result_type in protocol.RESULT_TYPES.items()
    ]
