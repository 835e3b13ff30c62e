"""The table of sidecar formats, with each one's default file name and merge function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from highlightd.errors import HighlightdError
from highlightd.exports.formats import edl, enigma2, ffmetadata, vdr, webvtt
from highlightd.exports.request import ExportRequest, SidecarConflictError
from highlightd.exports.sidecar_writer import update_sidecar
from highlightd.recording_paths import is_vdr_directory
from highlightd.sidecar_files import read_sidecar


@dataclass(frozen=True, slots=True)
class SidecarFormat:
    merge_highlights: Callable[[bytes, ExportRequest], bytes]
    file_name_template: str | None = None
    """The sidecar's name next to a single-file recording, formatted with its `stem` and `name`."""
    vdr_file_name: str | None = None
    """The sidecar's name inside a VDR recording directory."""


SIDECAR_FORMATS = {
    "edl": SidecarFormat(edl.merge_highlights, "{stem}.edl"),
    "sm": SidecarFormat(edl.merge_highlights, "{stem}.sm"),
    "cuts": SidecarFormat(enigma2.merge_highlights, "{name}.cuts"),
    "vdr": SidecarFormat(vdr.merge_highlights, vdr_file_name="marks"),
    "ffmetadata": SidecarFormat(ffmetadata.merge_highlights, "{stem}.ffmetadata", "highlights.ffmetadata"),
    # Players load `{stem}.vtt` as subtitles.
    "webvtt": SidecarFormat(webvtt.merge_highlights, "{stem}.chapters.vtt", "highlights.chapters.vtt"),
}


def get_default_sidecar_path(format_name: str, recording: Path) -> Path | None:
    """Return the path that the format's player reads, or None if it cannot play this type of recording."""
    sidecar_format = SIDECAR_FORMATS[format_name]
    if is_vdr_directory(recording):
        return recording / sidecar_format.vdr_file_name if sidecar_format.vdr_file_name else None
    if template := sidecar_format.file_name_template:
        return recording.with_name(template.format(stem=recording.stem, name=recording.name))
    return None


def write_sidecar(format_name: str, request: ExportRequest, path: Path) -> None:
    """Replace highlightd's entries in `path`, and preserve all other entries."""

    def merge_content(merge_request: ExportRequest, content: bytes) -> bytes:
        try:
            return SIDECAR_FORMATS[format_name].merge_highlights(content, merge_request)
        except HighlightdError as error:
            raise type(error)(f"did not modify {str(path)!r}: {error}") from error

    if path.absolute() == request.recording.absolute().with_suffix(".edl") and request.highlights:
        try:
            edl.check_advert_list_conflict(read_sidecar(path), request.recording)
        except SidecarConflictError as error:
            # The advert list may be newer than a previous export, so remove that export's entries.
            update_sidecar(path, partial(merge_content, replace(request, highlights=[])), request.recording)
            raise SidecarConflictError(f"wrote no markers to {str(path)!r}: {error}") from error
    update_sidecar(path, partial(merge_content, request), request.recording)
