"""Map exceptions to HTTP statuses and to the body of an error response."""

from typing import Literal

import msgspec

from highlightd.errors import HighlightdError
from highlightd.paths import DaemonUnreachableError
from highlightd.playback.errors import describe_error
from highlightd.protocol import RequestRefusedError
from highlightd.text import make_printable

type HttpErrorCode = Literal[
    "invalid",
    "version",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "rejected",
    "unsupported_media_type",
    "busy",
    "internal",
    "unavailable",
]

STATUS_BY_CODE: dict[HttpErrorCode, int] = {
    "invalid": 400,
    "version": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "rejected": 409,
    "unsupported_media_type": 415,
    "busy": 429,
    "internal": 500,
    "unavailable": 503,
}


class HttpError(HighlightdError):
    """A request that the HTTP layer itself refuses."""

    def __init__(self, code: HttpErrorCode, message: str) -> None:
        super().__init__(message)
        self.code: HttpErrorCode = code


class ErrorBody(msgspec.Struct, frozen=True):
    """The body of an error response."""

    error: HttpErrorCode
    message: str
    """One line that names the cause."""
    notice: str
    """Text for a viewer, without paths or technical terms."""


def build_error_body(error: Exception) -> ErrorBody:
    code: HttpErrorCode
    match error:
        case HttpError() | RequestRefusedError():
            code = error.code
        case DaemonUnreachableError():
            code = "unavailable"
        case HighlightdError():
            code = "rejected"
        case _:
            code = "internal"
    message = "internal error; see the server's log" if code == "internal" else make_printable(str(error))
    return ErrorBody(code, message, describe_error(error).notice)
