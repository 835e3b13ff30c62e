"""A keep-alive HTTP client for highlightd's JSON interface."""

import json
from http.client import HTTPConnection, HTTPMessage
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.harness.daemon import TIMEOUT_S


class HttpResponse(NamedTuple):
    status: int
    headers: HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class HttpClient:
    """One connection to the port of `url` on loopback. Keyword arguments are headers, with `_` for `-`."""

    def __init__(self, url):
        self.connection = HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def open_response(self, method, path, body=None, **headers):
        """Send a request, and return the response without reading its body."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request(method, path, body, headers)
        return self.connection.getresponse()

    def send_request(self, method, path, body=None, **headers):
        response = self.open_response(method, path, body, **headers)
        return HttpResponse(response.status, response.headers, response.read())

    def get(self, path, **headers):
        return self.send_request("GET", path, **headers)

    def post(self, path, body, **headers):
        """Send `body` as JSON, unless it is bytes."""
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.send_request("POST", path, content, **{"Content_Type": "application/json"} | headers)
