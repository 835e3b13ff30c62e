"""A client for highlightd's HTTP interface. Unlike urllib, http.client follows no redirect and uses no proxy."""

from __future__ import annotations

import json
import re
import socket
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTP_PORT, HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import SplitResult, urlsplit

from .notices import AddonError

DEFAULT_PORT = 8737
TIMEOUT_S = 2.0
"""Applies to connecting and to the response. Their sum is below the 5 s in which a service must stop."""
MAX_RESPONSE_BYTES = 1 << 20
TOKEN_PATTERN = re.compile(r"[!-~]*")
WRONG_TOKEN_NOTICE = "Wrong token: see the add-on's settings"

_ip_addresses_by_netloc: dict[str, str] = {}
"""Kept until a request fails, because name resolution can take longer than the rest of a key press."""


def parse_address(address: str) -> SplitResult:
    """Parse HOST, HOST:PORT or an HTTP(S) URL. Without a scheme, the default port is `DEFAULT_PORT`."""
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        if url.scheme not in ("http", "https") or not url.hostname or re.search(r"[^!-~]|@", address):
            raise ValueError("expected HOST, HOST:PORT or an HTTP(S) URL without credentials")
        if url.port is None and "://" not in address:
            return url._replace(netloc=f"{url.netloc}:{DEFAULT_PORT}")
    except ValueError as error:
        raise AddonError("Invalid address: see the add-on's settings", error) from error
    return url


def _open_connection(url: SplitResult) -> HTTPConnection:
    connection: HTTPConnection
    if url.scheme == "https":  # The certificate is verified against the host name.
        connection = HTTPSConnection(url.netloc, timeout=TIMEOUT_S)
    else:
        host = _ip_addresses_by_netloc.get(url.netloc) or str(url.hostname)
        connection = HTTPConnection(host, url.port or HTTP_PORT, timeout=TIMEOUT_S)
    connection.connect()
    ip_address = connection.sock.getpeername()[0]
    if not ip_address.startswith("fe80:"):  # A link-local address is unusable without its scope.
        _ip_addresses_by_netloc[url.netloc] = ip_address
    return connection


class Request:
    """A POST of `body` to `/api/{route}`. One thread may call `send`, and another `cancel`."""

    def __init__(self, address: str, token: str, route: str, body: dict[str, Any]) -> None:
        self._address, self._token, self._route, self._body = address, token, route, body
        self._socket: socket.socket | None = None
        self._is_cancelled = False

    def send(self, response_timeout_s: float = TIMEOUT_S) -> dict[str, Any]:
        """Return the result. Every failure raises AddonError."""
        url = parse_address(self._address)
        if not TOKEN_PATTERN.fullmatch(self._token):
            raise AddonError(WRONG_TOKEN_NOTICE, "the token contains a space or a non-ASCII character")
        try:
            status, data = self._exchange(url, response_timeout_s)
        except (OSError, HTTPException, UnicodeError) as error:
            _ip_addresses_by_netloc.pop(url.netloc, None)
            raise AddonError(f"No response from highlightd at {url.netloc}", repr(error)) from error
        if status == HTTPStatus.UNAUTHORIZED:
            raise AddonError(WRONG_TOKEN_NOTICE, f"HTTP status {status}")
        try:
            result = json.loads(data)
            if status != HTTPStatus.OK:
                raise AddonError(str(result["notice"]), result["message"])
            return {**result}
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            detail = f"HTTP status {status}, {error!r}"
            raise AddonError(f"The server at {url.netloc} is not highlightd", detail) from error

    def cancel(self) -> None:
        """Make `send` fail: at once, or within `TIMEOUT_S` if it is still connecting."""
        self._is_cancelled = True
        if self._socket:
            with suppress(OSError):  # The request has ended.
                self._socket.shutdown(socket.SHUT_RDWR)

    def _exchange(self, url: SplitResult, response_timeout_s: float) -> tuple[int, bytes]:
        headers = {"Host": url.netloc, "Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        data = json.dumps(self._body, ensure_ascii=False).encode(errors="replace")
        with closing(_open_connection(url)) as connection:
            self._socket = connection.sock
            if self._is_cancelled:
                raise ConnectionAbortedError("the request was cancelled")
            connection.sock.settimeout(response_timeout_s)
            connection.request("POST", f"{url.path.rstrip('/')}/api/{self._route}", data, headers)
            response = connection.getresponse()
            return response.status, response.read(MAX_RESPONSE_BYTES)
