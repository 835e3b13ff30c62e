"""Read a recording's metadata from its sidecars, its content and its path, and merge them."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from highlightd.container_elements import MATROSKA_SIGNATURE
from highlightd.once_logger import OnceLogger
from highlightd.recording_paths import is_vdr_directory
from highlightd.service.metadata.matroska_tags import read_matroska_metadata
from highlightd.service.metadata.path_parser import parse_recording_path
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sidecar_parsers import (
    MalformedSidecarError,
    parse_eit,
    parse_enigma2_meta,
    parse_nfo,
    parse_vdr_info,
)
from highlightd.service.metadata.transport_stream import read_transport_metadata
from highlightd.service.recording_files import open_without_following
from highlightd.temporary_names import strip_temporary_suffix
from highlightd.text import make_printable

MAX_SIDECAR_BYTES = 256 * 1024
SIDECAR_SUFFIXES = (b"info", b".nfo", b".meta", b".eit")
# ENAMETOOLONG occurs when the sidecar's suffix takes a long recording name over the file system's limit.
_ABSENT_FILE_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)

type SidecarParser = Callable[[bytes], RecordingMetadata]

_sidecar_logger = OnceLogger("sidecar errors")


def list_sidecar_candidates(path: bytes) -> list[tuple[bytes, SidecarParser]]:
    """Return the path and parser of each sidecar that a recording can have, in ascending precedence."""
    if is_vdr_directory(path):
        return [(path + b"/info", parse_vdr_info)]
    path = strip_temporary_suffix(path)
    stem = os.path.splitext(path)[0]
    return [(stem + b".nfo", parse_nfo), (stem + b".eit", parse_eit), (path + b".meta", parse_enigma2_meta)]


def read_metadata(path: bytes, *, programme: int | None = None, live: bool = False) -> RecordingMetadata:
    """Return the metadata from a recording's sidecars, with defaults from its content and then its path.

    `programme` is the service id in a multiplex; None selects the recorded service. The result for a `live`
    recording can change as it grows. A sidecar that is unreadable or malformed is logged once and ignored.
    """
    path_metadata, sidecar_metadata = parse_recording_path(path), _read_sidecars(path)
    name = sidecar_metadata.title or path_metadata.title
    embedded_metadata = _read_embedded_metadata(path, name, programme, live=live)
    if path_metadata.start_time:  # A DVR's file name has the actual start, and the guide the scheduled one.
        embedded_metadata = structs.replace(embedded_metadata, start_time=None)
    return sidecar_metadata.with_defaults_from(embedded_metadata).with_defaults_from(path_metadata)


def _read_embedded_metadata(
    path: bytes, name: str, programme: int | None, *, live: bool
) -> RecordingMetadata:
    # Analysis reports an unreadable file. A VDR directory fails here too: VDR records no guide tables.
    with suppress(OSError):
        descriptor = open_without_following(path)
        try:
            if os.pread(descriptor, len(MATROSKA_SIGNATURE), 0) == MATROSKA_SIGNATURE:
                return read_matroska_metadata(descriptor)
            return read_transport_metadata(descriptor, name, programme=programme, live=live)
        finally:
            os.close(descriptor)
    return RecordingMetadata()


def _read_sidecars(path: bytes) -> RecordingMetadata:
    metadata = RecordingMetadata()
    for sidecar_path, parse_sidecar in list_sidecar_candidates(path):
        try:
            if data := _read_sidecar(sidecar_path):
                metadata = parse_sidecar(data).with_defaults_from(metadata)
        except OSError as error:
            if error.errno not in _ABSENT_FILE_ERRNOS:
                _log_ignored_sidecar(sidecar_path, str(error.strerror))
        except MalformedSidecarError as error:
            _log_ignored_sidecar(sidecar_path, str(error))
    return metadata


def _read_sidecar(path: bytes) -> bytes | None:
    """Return up to `MAX_SIDECAR_BYTES` bytes, or None if reading would block."""
    with open(path, "rb", opener=lambda _name, _flags: open_without_following(path)) as file:
        return file.read(MAX_SIDECAR_BYTES)


def _log_ignored_sidecar(path: bytes, reason: str) -> None:
    _sidecar_logger.log_warning(
        path, "ignoring the sidecar %s: %s", make_printable(path), make_printable(reason)
    )
