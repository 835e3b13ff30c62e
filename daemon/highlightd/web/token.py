"""The access token. It is stored in a file, so that bookmarks and add-ons work after a restart."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from highlightd.errors import HighlightdError

TOKEN_PATTERN = re.compile(r"[A-Za-z0-9_-]{16,200}")
# 80 bits, in characters that are easy to type with a remote control.
TOKEN_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"
TOKEN_LENGTH = 16


def read_token(path: Path) -> str:
    """Return the token in `path`."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(1024).strip()
    except OSError as error:
        raise HighlightdError(f"cannot read the token file {str(path)!r}: {error.strerror}") from error
    if not TOKEN_PATTERN.fullmatch(token):
        raise HighlightdError(
            f"{str(path)!r} must contain 16 to 200 letters, digits, - or _; delete it for a new token"
        )
    return token


def load_or_create_token(path: Path) -> str:
    """Return the token in `path`. If the file is missing, create it with a random token and mode 0600."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with (
            suppress(FileExistsError),
            open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            print("".join(secrets.choice(TOKEN_ALPHABET) for _ in range(TOKEN_LENGTH)), file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise HighlightdError(f"cannot create the token file {str(path)!r}: {error.strerror}") from error
    return read_token(path)
