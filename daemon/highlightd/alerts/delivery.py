"""Post one alert to the webhook. No message includes the URL or the response, which may repeat it."""

import base64
import socket
import string
import threading
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, quote, unquote_to_bytes, urlsplit

import msgspec

from highlightd import __version__
from highlightd.alerts.tracker import HighlightAlert
from highlightd.errors import HighlightdError

RETRYABLE_CLIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DeliveryError(HighlightdError):
    """An attempt failed. It `is_retryable` only if the receiver has not acted on it and may do so later."""

    def __init__(self, message: str, *, is_retryable: bool) -> None:
        super().__init__(message)
        self.is_retryable = is_retryable


def post_alert(webhook: str, alert: HighlightAlert, timeout_s: float) -> None:
    """Make one attempt, or raise DeliveryError. Redirects are not followed."""
    url = urlsplit(webhook)
    connection_type = HTTPSConnection if url.scheme == "https" else HTTPConnection
    port = url.port or connection_type.default_port
    with closing(connection_type(url.hostname or "", port, timeout=timeout_s)) as connection:
        try:
            connection.connect()
        except OSError as error:
            raise DeliveryError(f"cannot connect: {_describe_error(error)}", is_retryable=True) from None
        status = _send_request(connection, url, alert, timeout_s)
    if not 200 <= status < 300:
        is_retryable = status >= 500 or status in RETRYABLE_CLIENT_STATUSES
        raise DeliveryError(f"it returned HTTP status {status}", is_retryable=is_retryable)


def _send_request(
    connection: HTTPConnection, url: SplitResult, alert: HighlightAlert, timeout_s: float
) -> int:
    target = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe=string.punctuation)
    headers = {
        "Content-Type": "application/json",
        "Idempotency-Key": f'"{alert.id}"',
        "User-Agent": f"highlightd/{__version__}",
    }
    if url.username is not None:
        credentials = unquote_to_bytes(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
    # The socket's timeout applies to each read, so it does not limit a response that arrives byte by byte.
    deadline = threading.Timer(timeout_s, _shut_down_socket, [connection.sock])
    deadline.daemon = True
    deadline.start()
    try:
        connection.request("POST", target, msgspec.json.encode(alert), headers)
        with connection.getresponse() as response:
            return response.status
    except (OSError, HTTPException) as error:
        message = f"no valid response within {timeout_s:g} s: {_describe_error(error)}"
        raise DeliveryError(message, is_retryable=False) from None
    finally:
        deadline.cancel()


def _shut_down_socket(connected_socket: socket.socket) -> None:
    with suppress(OSError):  # The request may just have finished.
        connected_socket.shutdown(socket.SHUT_RDWR)


def _describe_error(error: Exception) -> str:
    """An SSLError's `reason` is a constant, whereas its `strerror` can include the host name."""
    return getattr(error, "reason", None) or getattr(error, "strerror", None) or type(error).__name__
