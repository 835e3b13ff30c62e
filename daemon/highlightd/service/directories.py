"""Lock the daemon's state and runtime directories, and resolve the watched ones."""

import fcntl
import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from highlightd.errors import HighlightdError
from highlightd.service.recording_files import is_within_directory
from highlightd.text import make_printable

RESOLVE_TIMEOUT_S = 1.0

log = logging.getLogger(__name__)


@contextmanager
def lock_directory(directory: Path, purpose: str, mode: int) -> Iterator[None]:
    """Create `directory` with `mode` and hold an exclusive lock on `{purpose}.lock` in it.

    Without the lock, a second daemon's `ipc://` bind would silently replace the first daemon's socket.
    """
    try:
        directory.mkdir(mode, parents=True, exist_ok=True)
        descriptor = os.open(directory / f"{purpose}.lock", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise HighlightdError(
            f"cannot use {directory} as the {purpose} directory: {error.strerror}"
        ) from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise HighlightdError(
                f"another daemon is already using the {purpose} directory {directory}"
            ) from error
        yield
    finally:
        os.close(descriptor)


def resolve_watched_roots(directories: Sequence[str]) -> list[bytes]:
    """Return the real paths of `directories`, without duplicates and without those nested in another.

    If `realpath` exceeds RESOLVE_TIMEOUT_S, use the unresolved path, so that a stalled mount cannot block
    start-up.
    """
    paths = [os.path.abspath(os.fsencode(directory)) for directory in directories]

    def resolve_path(index: int) -> None:
        paths[index] = os.path.realpath(os.fsencode(directories[index]))

    for index, directory in enumerate(directories):
        thread = threading.Thread(target=resolve_path, args=[index], daemon=True)
        thread.start()
        thread.join(RESOLVE_TIMEOUT_S)
        if thread.is_alive():
            log.warning(
                "cannot resolve %s within %g s; using the unresolved path",
                make_printable(directory),
                RESOLVE_TIMEOUT_S,
            )
    roots = list(dict.fromkeys(paths))
    return [
        root
        for root in roots
        if not any(root != other_root and is_within_directory(root, other_root) for other_root in roots)
    ]
