"""Read a sidecar: a small file next to a recording that other programs also read and write."""

import errno
import os
import re
import stat
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path

from highlightd.errors import HighlightdError

MAX_SIDECAR_BYTES = 1 << 20


def read_sidecar(path: Path) -> bytes:
    """Return the content, or b"" if `path` is missing. Reject a symlink, which could target a recording."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return b""
    except OSError as error:
        reason = "it is a symbolic link" if error.errno == errno.ELOOP else error.strerror
        raise HighlightdError(f"cannot read {str(path)!r}: {reason}") from error
    try:
        file_status = os.fstat(descriptor)
        if not stat.S_ISREG(file_status.st_mode) or file_status.st_size > MAX_SIDECAR_BYTES:
            raise HighlightdError(
                f"{str(path)!r} is not a marker file; expected a regular file of up to 1 MB"
            )
        return os.read(descriptor, MAX_SIDECAR_BYTES)
    finally:
        os.close(descriptor)


class SidecarText:
    """A text sidecar's lines as bytes, which preserves its encoding, byte order mark and line ending."""

    def __init__(self, content: bytes) -> None:
        if b"\0" in content:
            raise HighlightdError("it is binary or UTF-16; expected plain text, which players can read")
        self._byte_order_mark = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
        line_ending = re.search(rb"\r\n|\r|\n", content)
        self._line_ending = line_ending[0] if line_ending else b"\n"
        self.lines = content.removeprefix(self._byte_order_mark).splitlines()

    def join_lines(self, lines: Iterable[bytes]) -> bytes:
        """Serialise `lines` with the original line ending and byte order mark. No lines give b""."""
        content = b"".join(line + self._line_ending for line in lines)
        return self._byte_order_mark + content if content else b""
