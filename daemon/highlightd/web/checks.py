"""The checks of [http] behind `highlightd check`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from highlightd.errors import HighlightdError
from highlightd.web.link import read_link
from highlightd.web.server import open_listening_socket
from highlightd.web.settings import HttpSettings
from highlightd.web.token import read_token


def find_http_problems(settings: HttpSettings, *, runtime_dir: Path, state_dir: Path) -> Iterator[str]:
    """Yield a message for a port that cannot be bound, and for a token file that cannot be used."""
    try:
        if not _is_port_of_running_service(settings.port, runtime_dir):
            open_listening_socket(settings.address, settings.port).close()
    except HighlightdError as error:
        yield str(error)
    token_path = settings.get_token_path(state_dir)
    if token_path and os.path.exists(token_path):
        try:
            read_token(token_path)
        except HighlightdError as error:
            yield str(error)
    elif token_path and settings.token_file:
        directory = next(parent for parent in token_path.absolute().parents if os.path.exists(parent))
        if not (directory.is_dir() and os.access(directory, os.W_OK | os.X_OK)):
            yield f"the token file {str(token_path)!r} is missing, and cannot be created in {str(directory)!r}"


def _is_port_of_running_service(port: int, runtime_dir: Path) -> bool:
    with suppress(HighlightdError):
        return urlsplit(read_link(runtime_dir)).port == port
    return False
