"""The link that opens the page, and the file through which the service shares it with the daemon's group."""

import os
import socket
from pathlib import Path

from highlightd import paths
from highlightd.errors import HighlightdError

LINK_FILE_NAME = "http-link"
WILDCARD_ADDRESSES = ("0.0.0.0", "::", "")


def build_link(address: str, port: int, token: str | None) -> str:
    """Return the page's URL. The token is its fragment, which keeps it out of requests, logs and referrers."""
    host = socket.gethostname() if address in WILDCARD_ADDRESSES else address
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/{f'#{token}' if token else ''}"


def write_link(runtime_dir: Path, link: str) -> None:
    """Store `link` for the users who may open the request socket, which grants the same access."""
    remove_link(runtime_dir)
    with open(
        runtime_dir / LINK_FILE_NAME, "x", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        os.fchmod(file.fileno(), 0o640)
        file.write(link)


def remove_link(runtime_dir: Path) -> None:
    (runtime_dir / LINK_FILE_NAME).unlink(missing_ok=True)


def read_link(runtime_dir: Path | None = None) -> str:
    """Return the link of the running service."""
    try:
        return (paths.find_daemon(runtime_dir) / LINK_FILE_NAME).read_text()
    except FileNotFoundError as error:
        raise HighlightdError(
            "the daemon does not serve HTTP; add the table [http] to its configuration and restart it"
        ) from error
