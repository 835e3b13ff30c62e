"""Make a file's content, or a directory's entries, durable."""

import errno
import os
from pathlib import Path


def sync_to_disk(path: Path) -> None:
    """Call `fsync` on a file or directory."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a directory.
            raise
    finally:
        os.close(descriptor)
