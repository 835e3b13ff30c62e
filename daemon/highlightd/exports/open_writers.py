"""Detect whether another program has a file open for writing, with Linux's file leases."""

import ctypes
import fcntl
import functools
import os
import signal
import tempfile
from pathlib import Path

# A lease delays another program's `open` for writing, and fails it if it has O_NONBLOCK. Unlike the `fcntl`
# module, PyDLL keeps the GIL, so that this thread does not wait for other threads while it holds a lease.
_libc = ctypes.PyDLL(None, use_errno=True)


def has_open_writer(path: Path) -> bool | None:
    """Return whether any process has `path` open for writing, or None if that cannot be determined.

    It can be determined on a local file system, by the file's owner or with CAP_LEASE.
    """
    try:
        _probe_read_lease(path)
    except BlockingIOError:
        return True if _supports_leases(path.parent) else None
    except OSError:
        return None
    return False


def _probe_read_lease(path: Path) -> None:
    """Take and release a read lease. Raises BlockingIOError if `path` is open for writing."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        # A concurrent open signals the holder. SIGURG is ignored by default, whereas SIGIO would be fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        if _libc.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        # Closing would not release the lease if a child process had just inherited the descriptor.
        _libc.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    finally:
        os.close(descriptor)


@functools.lru_cache(maxsize=64)
def _supports_leases(directory: Path) -> bool:
    """Return False if even a closed file gets no lease, as on NFS and SMB without a delegation."""
    try:
        with tempfile.NamedTemporaryFile(prefix=".highlightd-", dir=directory, delete_on_close=False) as file:
            file.close()
            _probe_read_lease(Path(file.name))
    except BlockingIOError:
        return False
    except OSError:
        return True  # Nothing can be created here, so the refusal is the only evidence.
    return True
