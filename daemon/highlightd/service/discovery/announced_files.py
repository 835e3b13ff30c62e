"""Check the file that an announcement names, so that the sender learns why it cannot be analysed."""

import os
import threading
from concurrent.futures import Future

from highlightd.protocol import RequestRefusedError
from highlightd.recording_paths import is_vdr_directory
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.identity.file_comparison import find_matching_entry
from highlightd.service.metadata.path_parser import parse_recording_path
from highlightd.service.recording_files import add_sampled_crc, stat_recording
from highlightd.temporary_names import TEMPORARY_SUFFIXES
from highlightd.text import make_printable

CHECK_TIMEOUT_S = 0.5


def inspect_announced_file(catalog: RecordingCatalog, path: bytes, *, is_start: bool) -> ScanResult | None:
    """Return what is at `path` at present, which a scanner may not have seen yet.

    The result is None if the file of a start does not exist yet, or if the disk does not respond within
    `CHECK_TIMEOUT_S`. Raises RequestRefusedError if no recording can be read there.
    """
    future: Future[ScanResult | None] = Future()

    def run_inspection() -> None:
        try:
            future.set_result(_inspect_file(catalog, path, is_start=is_start))
        except Exception as error:
            future.set_exception(error)

    # Unlike an executor's thread, a daemon thread that blocks on a stalled mount does not prevent exit.
    threading.Thread(target=run_inspection, name="announcement", daemon=True).start()
    try:
        return future.result(CHECK_TIMEOUT_S)
    except TimeoutError:
        return None


def _inspect_file(catalog: RecordingCatalog, path: bytes, *, is_start: bool) -> ScanResult | None:
    name = make_printable(path)
    if (real_path := os.path.realpath(path)) != path:
        raise RequestRefusedError(
            "invalid", f"{name} passes through a symbolic link; announce {make_printable(real_path)}"
        )
    path = next(filter(os.path.lexists, (path + suffix for suffix in (b"", *TEMPORARY_SUFFIXES))), path)
    try:
        fingerprint = add_sampled_crc(path, stat_recording(path))
        listed_entry = catalog.find_by_path(path)
        entry = find_matching_entry(catalog, path, fingerprint, listed_entry)
    except FileNotFoundError as error:
        if os.path.lexists(path) and not (is_vdr_directory(path) and os.path.isdir(path)):
            raise RequestRefusedError("invalid", f"{name} is not a regular file") from error
        if is_start:
            return None
        raise RequestRefusedError("not_found", f"there is no recording at {name}") from error
    except OSError as error:
        raise RequestRefusedError("invalid", f"cannot read {name}: {error.strerror}") from error
    return ScanResult(path, listed_entry, entry, fingerprint, is_start, parse_recording_path(path))
