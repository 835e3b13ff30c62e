"""Atomically replace a sidecar, preserving its permissions and other programs' concurrent writes."""

import errno
import logging
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from highlightd.disk_sync import sync_to_disk
from highlightd.errors import HighlightdError
from highlightd.exports.open_writers import has_open_writer
from highlightd.once_logger import OnceLogger
from highlightd.sidecar_files import read_sidecar

MAX_UPDATE_ATTEMPTS = 3
ABANDONED_AFTER_S = 6 * 3600
"""A sidecar that has not been modified for this long is assumed to be closed."""
DEFAULT_MODE = 0o644

logger = logging.getLogger(__name__)
_permission_logger = OnceLogger("sidecar permissions")


class SidecarBusyError(HighlightdError):
    """Another program is writing the sidecar. A later attempt can succeed."""


def get_fingerprint(path: Path) -> tuple[int, int, int] | None:
    """Return `(inode, size, ctime_ns)`, which changes with every write, or None if `lstat` fails."""
    try:
        file_status = path.lstat()
    except OSError:
        return None
    return file_status.st_ino, file_status.st_size, file_status.st_ctime_ns


def update_sidecar(path: Path, merge_content: Callable[[bytes], bytes], recording: Path) -> None:
    """Atomically replace the content of `path` with `merge_content(content)`; delete it if that is empty.

    A new file takes the owner and permissions of `recording`. A program that holds the file open would lose
    its later writes to a replacement, so that raises SidecarBusyError. If open writers cannot be detected,
    the file is overwritten in place.
    """
    if path.exists() and recording.exists() and path.samefile(recording):
        raise HighlightdError(f"{str(path)!r} is the recording itself; expected a sidecar path")
    for _ in range(MAX_UPDATE_ATTEMPTS):
        fingerprint = get_fingerprint(path)
        old_content = read_sidecar(path)
        new_content = merge_content(old_content)
        if new_content == old_content:
            return
        if fingerprint and not path.stat().st_mode & 0o222:
            raise HighlightdError(f"{str(path)!r} is read-only")
        if fingerprint and not _is_replaceable(path):
            if get_fingerprint(path) != fingerprint:
                continue
            _overwrite_in_place(path, new_content)
            return
        with create_temporary_sibling(path) as temporary_path:
            temporary_path.write_bytes(new_content)
            _copy_permissions(path, recording, temporary_path)
            sync_to_disk(temporary_path)
            # In this order, a writer that closes the file between the two checks is still detected.
            if (fingerprint and has_open_writer(path)) or get_fingerprint(path) != fingerprint:
                continue  # Another program wrote during the merge. Merge again to keep its entries.
            if new_content:
                temporary_path.replace(path)
            else:
                path.unlink()
        sync_to_disk(path.parent)
        return
    raise SidecarBusyError(
        f"another program modified {str(path)!r} during each of {MAX_UPDATE_ATTEMPTS} update attempts"
    )


def _is_replaceable(path: Path) -> bool:
    """Return False if `path` must be overwritten in place. Raise if neither is safe."""
    is_open = has_open_writer(path)
    if is_open:
        raise SidecarBusyError(f"did not modify {str(path)!r}: another program has it open for writing")
    if is_open is None and os.access(path, os.W_OK):
        return False
    if is_open is None and time.time() - path.stat().st_mtime < ABANDONED_AFTER_S:
        raise HighlightdError(
            f"did not modify {str(path)!r}: its owner may still have it open; make it writable by this user,"
            f" or retry when it is {ABANDONED_AFTER_S // 3600} hours old"
        )
    return True


def _overwrite_in_place(path: Path, content: bytes) -> None:
    """Keep the inode. The file grows first, so that a full disk leaves its old content."""
    try:
        with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb", buffering=0) as file:
            old_size = file.seek(0, os.SEEK_END)
            if file.write(content[old_size:]) < len(content) - old_size:
                file.truncate(old_size)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.pwrite(file.fileno(), content[:old_size], 0)
            file.truncate(len(content))
            os.fsync(file.fileno())
    except OSError as error:
        raise HighlightdError(f"cannot write {str(path)!r}: {error.strerror}") from error


@contextmanager
def create_temporary_sibling(path: Path) -> Iterator[Path]:
    """Yield an empty hidden file in the directory of `path`, and delete it on exit unless it was renamed."""
    try:
        descriptor, temporary_name = tempfile.mkstemp(prefix=".highlightd-", suffix=".tmp", dir=path.parent)
        os.close(descriptor)
        try:
            yield Path(temporary_name)
        finally:
            Path(temporary_name).unlink(missing_ok=True)
    except OSError as error:
        raise HighlightdError(f"cannot write {str(path)!r}: {error.strerror}") from error


def _copy_permissions(sidecar: Path, recording: Path, target: Path) -> None:
    """Give `target` the owner, group and mode of `sidecar` if it exists, or else of `recording`."""
    is_new = not sidecar.exists()
    source = recording if is_new else sidecar
    if not source.exists():  # A feed or a capture has no file.
        target.chmod(DEFAULT_MODE)
        return
    source_status = source.stat()
    mode = stat.S_IMODE(source_status.st_mode)
    if is_new:
        mode = mode & 0o666 | stat.S_IWUSR
    for user_id in (-1, source_status.st_uid):  # First the group alone, which needs no privilege.
        try:
            os.chown(target, user_id, source_status.st_gid)
        except OSError as error:
            logger.debug("cannot copy the ownership of %r: %s", str(source), error.strerror)
    target_status = target.stat()
    if target_status.st_uid != source_status.st_uid:
        if target_status.st_gid == source_status.st_gid:
            mode |= stat.S_IRGRP | stat.S_IWGRP  # The DVR's programs must still be able to rewrite the file.
        elif not is_new and not mode & stat.S_IWOTH:
            raise HighlightdError(
                f"replacing {str(source)!r} would remove its owner's write access;"
                f" join its group (gid {source_status.st_gid})"
            )
    if target_status.st_gid != source_status.st_gid and source.is_relative_to(sidecar.parent):
        _permission_logger.log_warning(
            source_status.st_gid,
            "cannot give %r the group of %r (gid %d), so the DVR's programs may be unable to write to it;"
            " join that group, and allow the chown system call",
            str(sidecar),
            source.name,
            source_status.st_gid,
        )
    try:
        if not is_new:
            shutil.copystat(source, target)  # Copies the access control list.
            os.utime(target)
        os.chmod(target, mode)
    except OSError as error:
        logger.debug("cannot copy the permissions of %r: %s", str(source), error.strerror)
