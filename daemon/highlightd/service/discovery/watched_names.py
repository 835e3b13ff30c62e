"""The names that discovery ignores. No function accesses the file system."""

import os

from highlightd.recording_paths import is_vdr_directory
from highlightd.service.recording_files import is_media_file, is_within_directory
from highlightd.temporary_names import PLEX_GRAB_DIRECTORY_NAME
from highlightd.text import make_printable

MAX_DEPTH = 32
# The internal directories of file systems and NAS devices, and recordings that VDR has deleted (.del).
IGNORED_DIRECTORY_SUFFIXES = (b"lost+found", b"@eaDir", b"#recycle", b"$RECYCLE.BIN", b".del")


def is_hidden_name(name: bytes) -> bool:
    """Return True for a name that starts with a dot, except the directory in which Plex records."""
    return name.startswith(b".") and name != PLEX_GRAB_DIRECTORY_NAME


def explain_ignored_path(path: bytes, root: bytes) -> str:
    """Return why a scan of `root` would not list a recording at `path`, or an empty string.

    The path is the implied subject of the result.
    """
    if not is_within_directory(path, root):
        return "is outside the watched directories"
    names = path.removeprefix(root).lstrip(b"/").split(b"/")
    if hidden_name := next(filter(is_hidden_name, names), None):
        return f"has the hidden name {make_printable(hidden_name)}, which is not watched"
    for name in names[:-1]:
        if name.endswith(IGNORED_DIRECTORY_SUFFIXES):
            return f"is in {make_printable(name)}, which is not watched"
    if len(names) - 1 > MAX_DEPTH:
        return f"is more than {MAX_DEPTH} directories deep"
    if len(names) > 1 and is_vdr_directory(os.path.dirname(path)):
        return "is in a VDR recording, but is not one of its parts"
    if not is_media_file(path) and not is_vdr_directory(path):
        return "has no video or audio suffix, such as .ts or .mkv"
    return ""
