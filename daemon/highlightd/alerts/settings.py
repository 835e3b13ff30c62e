"""The configuration table [alerts]."""

from typing import Annotated

import msgspec
from msgspec import Meta

from highlightd.constraints import Threshold
from highlightd.markers import DEFAULT_THRESHOLD


class AlertSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The webhook that receives one request for each highlight of a live recording or feed."""

    webhook: str | None = None
    """The `http` or `https` URL to which each alert is posted as JSON. `USER:PASSWORD@` before the host is
    sent as basic authentication. The URL is never logged. If unset, no alerts are sent."""
    threshold: Threshold = DEFAULT_THRESHOLD
    """The minimum score of a highlight that causes an alert."""
    timeout_s: Annotated[float, Meta(ge=0.1, le=60)] = 5.0
    """Seconds to wait for the connection, and again for the response."""
    retries: Annotated[int, Meta(ge=0, le=8)] = 3
    """How often to retry an alert that the receiver did not accept, after 1 s, 2 s, 4 s and so on."""

    def __post_init__(self) -> None:
        if self.webhook is not None and not _is_http_url(self.webhook):
            # The message omits the value, because a webhook's URL is its secret.
            raise ValueError(
                "`webhook` is invalid; expected http://HOST[:PORT]/PATH or https://HOST[:PORT]/PATH"
            )


def _is_http_url(text: str) -> bool:
    from urllib.parse import urlsplit

    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")
        return (
            url.scheme in ("http", "https")
            and url.port != 0
            and len(host.split()) == 1
            and text.isprintable()
        )
    except ValueError:
        return False
