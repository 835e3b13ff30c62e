"""Decide whether a request may be served: the token, and the defences against other sites."""

import hmac
from urllib.parse import urlsplit

from bottle import BaseRequest

from highlightd.web.errors import HttpError
from highlightd.web.settings import is_loopback


def check_host(request: BaseRequest, token: str | None) -> None:
    """Refuse DNS rebinding, which makes another site same-origin. Such a site cannot have the token."""
    host = request.environ.get("HTTP_HOST", "localhost")  # Browsers always send the header.
    try:
        is_allowed = token is not None or is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        is_allowed = False
    if not is_allowed:
        raise HttpError(
            "forbidden", f"Host {host!r} is not a loopback name; other names require a token file"
        )


def check_origin(request: BaseRequest) -> None:
    """Refuse a request that a browser makes on behalf of another origin."""
    environ = request.environ
    # Sec-Fetch-Site stays valid if a proxy rewrites Host, but is sent only to HTTPS and loopback servers.
    if fetch_site := environ.get("HTTP_SEC_FETCH_SITE"):
        is_allowed = fetch_site in ("same-origin", "none")
    else:
        host = environ.get("HTTP_HOST")
        is_allowed = environ.get("HTTP_ORIGIN") in (None, f"http://{host}", f"https://{host}")
    if not is_allowed:
        raise HttpError("forbidden", "requests from another origin are refused")


def check_content_type(request: BaseRequest) -> None:
    """Require JSON, which another origin can send only after a CORS preflight, which is never granted."""
    media_type = request.content_type.partition(";")[0].strip()
    if media_type != "application/json":
        raise HttpError(
            "unsupported_media_type", f"Content-Type is {media_type!r}; expected 'application/json'"
        )


def check_token(request: BaseRequest, token: str | None, query_token: str | None = None) -> None:
    """Require `token`, unless it is None, in the Authorization header or as `query_token`."""
    scheme, _, credentials = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    presented = credentials.strip() if scheme.lower() == "bearer" else query_token or ""
    if token is not None and not (presented.isascii() and hmac.compare_digest(presented, token)):
        raise HttpError(
            "unauthorized",
            f"the token is {'wrong' if presented else 'missing'}; send `Authorization: Bearer TOKEN`",
        )
