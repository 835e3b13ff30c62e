"""The WSGI application: it routes requests, applies the access checks and encodes responses."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.resources import files
from pathlib import PurePath

import bottle
from bottle import request

from highlightd.errors import HighlightdError
from highlightd.http_routes import Route
from highlightd.web import access
from highlightd.web.errors import STATUS_BY_CODE, HttpError, build_error_body
from highlightd.web.event_stream import EventStreams, StreamRequest
from highlightd.web.json_codec import decode_json, decode_query, encode_json
from highlightd.web.openapi import build_openapi_document

JSON_TYPE = "application/json"
CONTENT_TYPES_BY_SUFFIX = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": JSON_TYPE,
    ".zip": "application/zip",
}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

logger = logging.getLogger(__name__)


class HttpApplication(bottle.Bottle):
    """Serves `routes` and `streams` to holders of `token`, and the page and `public_files` to anyone.

    `public_files` maps a URL's path to a function that returns the content.
    """

    def __init__(
        self,
        routes: Sequence[Route],
        streams: EventStreams,
        public_files: Mapping[str, Callable[[], bytes]],
        token: str | None,
    ) -> None:
        super().__init__()
        self._streams, self._token = streams, token
        for route in routes:
            methods = ["GET", "POST"] if route.is_read_only else ["POST"]
            self._add_handler(f"/api/{route.name}", methods, partial(self._serve_route, route))
        self._add_handler("/api/stream", ["GET"], self._serve_stream)
        encode_document = cache(
            lambda: encode_json(build_openapi_document(routes, requires_token=token is not None))
        )
        loaders: dict[str, Callable[[], bytes]] = {"/api/openapi.json": encode_document, **public_files}
        loaders |= {f"/{file.name}": file.read_bytes for file in files("highlightd.web.page").iterdir()}
        for path, load_content in loaders.items():
            if content_type := CONTENT_TYPES_BY_SUFFIX.get(PurePath(path).suffix):
                handler = partial(_serve_file, load_content, content_type)
                self._add_handler(path.removesuffix("index.html"), ["GET"], handler)

    def default_error_handler(self, response: bottle.HTTPError) -> bottle.HTTPResponse:
        """Replace bottle's HTML pages for the errors of its router."""
        if response.status_code != STATUS_BY_CODE["method_not_allowed"]:
            return _build_error_response(HttpError("not_found", "no such URL; see /api/openapi.json"))
        allowed_methods = response.get_header("Allow")
        error = HttpError("method_not_allowed", f"the method is {request.method}; expected {allowed_methods}")
        return _build_error_response(error, Allow=allowed_methods)

    def _add_handler(self, path: str, methods: list[str], handler: Callable[[], bottle.HTTPResponse]) -> None:
        def serve_request() -> bottle.HTTPResponse:
            try:
                access.check_host(request, self._token)
                return handler()
            except Exception as error:
                if not isinstance(error, HighlightdError):
                    logger.exception("cannot serve %s %s", request.method, path)
                return _build_error_response(error)

        self.route(path, methods, serve_request)

    def _serve_route(self, route: Route) -> bottle.HTTPResponse:
        access.check_origin(request)
        access.check_token(request, self._token)
        if request.method == "POST":
            access.check_content_type(request)
            if request.query_string:
                raise HttpError("invalid", "a POST request takes its fields in the body, not in the query")
            parameters = decode_json(request.body.read(), route.request_type)
        else:
            parameters = decode_query(request.query_string, route.request_type)
        return _build_response(encode_json(route.handler(parameters)), JSON_TYPE)

    def _serve_stream(self) -> bottle.HTTPResponse:
        access.check_origin(request)
        parameters = decode_query(request.query_string, StreamRequest)
        access.check_token(request, self._token, parameters.access_token)
        chunks = self._streams.generate_events(parameters, request.environ["waitress.client_disconnected"])

        def resume_stream(first_chunk: bytes) -> Iterator[bytes]:
            yield first_chunk
            yield from chunks

        # Taking the first chunk here turns a refusal into an error response.
        return _build_response(resume_stream(next(chunks)), "text/event-stream", X_Accel_Buffering="no")


def _serve_file(load_content: Callable[[], bytes], content_type: str) -> bottle.HTTPResponse:
    return _build_response(load_content(), content_type)


def _build_response(
    body: bytes | Iterable[bytes], content_type: str, status: int = 200, **headers: str
) -> bottle.HTTPResponse:
    return bottle.HTTPResponse(body, status, SECURITY_HEADERS, Content_Type=content_type, **headers)


def _build_error_response(error: Exception, **headers: str) -> bottle.HTTPResponse:
    error_body = build_error_body(error)
    content = encode_json(error_body)
    if error_body.error == "unauthorized":
        headers["WWW-Authenticate"] = "Bearer"
    # waitress closes the connection after a body of unknown length, so a refused client cannot retain it.
    should_close = error_body.error in ("busy", "unauthorized")
    body = iter([content]) if should_close else content
    return _build_response(body, JSON_TYPE, STATUS_BY_CODE[error_body.error], **headers)
