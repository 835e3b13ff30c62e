"""Derive metadata from a recording's path."""

import os
import re
import time
from contextlib import suppress
from datetime import datetime

from highlightd.recording_paths import is_vdr_directory
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text
from highlightd.temporary_names import strip_temporary_suffix
from highlightd.text import decode_text


def parse_recording_path(path: bytes) -> RecordingMetadata:
    """Parse the naming schemes of VDR, MythTV and Enigma2. For any other name, the stem is the title."""
    directory, file_name = os.path.split(decode_text(strip_temporary_suffix(path)))
    if is_vdr_directory(path):
        return RecordingMetadata(title=sanitize_text(os.path.basename(directory).replace("_", " ")))
    stem = os.path.splitext(file_name)[0]
    return _parse_mythtv_stem(stem) or _parse_enigma2_stem(stem) or RecordingMetadata(sanitize_text(stem))


def _parse_mythtv_stem(stem: str) -> RecordingMetadata | None:
    """Parse `CHANNEL_YYYYMMDDHHMMSS`, whose time is UTC. An invalid date gives no start time."""
    if not (match := re.fullmatch(r"([0-9]+)_([0-9]{8})([0-9]{6})", stem)):
        return None
    start_time = None
    with suppress(ValueError, OverflowError):
        start_time = datetime.fromisoformat(f"{match[2]}T{match[3]}+00:00").timestamp()
    return RecordingMetadata(sanitize_text(stem), sanitize_text(match[1]), start_time)


def _parse_enigma2_stem(stem: str) -> RecordingMetadata | None:
    """Parse `YYYYMMDD HHMM - CHANNEL - TITLE`, whose time is local. An invalid date does not match."""
    if not (match := re.fullmatch(r"([0-9]{8} [0-9]{4}) - (.+?) - (.+)", stem)):
        return None
    try:
        start_time = time.mktime(datetime.fromisoformat(match[1].replace(" ", "T")).timetuple())
    except ValueError, OverflowError:
        return None
    return RecordingMetadata(sanitize_text(match[3]), sanitize_text(match[2]), start_time)
