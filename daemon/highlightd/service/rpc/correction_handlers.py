"""Validate a request that adds or undoes a correction, and apply it to the catalog."""

import math

from msgspec import structs

from highlightd import corrections, protocol
from highlightd.corrections import MAX_CORRECTIONS_PER_RECORDING, Correction
from highlightd.markers import Marker
from highlightd.protocol import CorrectionResult, RequestRefusedError
from highlightd.selection import SelectionCriteria, select_highlights
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry

type CorrectionRequest = protocol.MarkHighlight | protocol.RejectHighlight | protocol.UndoCorrection


def list_effective_corrections(entry: CatalogEntry) -> list[Correction]:
    return [correction for correction in entry.corrections if not correction.undone]


def apply_correction_request(
    request: CorrectionRequest, catalog: RecordingCatalog, entry: CatalogEntry, threshold: float
) -> CorrectionResult:
    """Store and publish the change, or raise RequestRefusedError. A position rejects no marker below `threshold`."""
    corrections_by_id = {correction.id: correction for correction in entry.corrections}
    new_id = max(corrections_by_id, default=0) + 1
    match request:
        case protocol.MarkHighlight():
            correction = corrections.create_mark(
                new_id, request.position, _get_end_limit_s(entry, request.position)
            )
        case protocol.RejectHighlight():
            correction = corrections.create_rejection(
                new_id, _find_marker(request, catalog.get_markers(entry), threshold)
            )
        case protocol.UndoCorrection():
            correction = structs.replace(_find_correction(request, entry), undone=True)
    corrections_by_id[correction.id] = correction
    if len(corrections_by_id) > MAX_CORRECTIONS_PER_RECORDING:
        raise RequestRefusedError(
            "invalid", f"the recording already has the maximum of {MAX_CORRECTIONS_PER_RECORDING} corrections"
        )
    catalog.set_corrections(entry, tuple(corrections_by_id.values()))
    return CorrectionResult(catalog.by_id[entry.id].to_recording(), correction)


def _get_end_limit_s(entry: CatalogEntry, position_s: float) -> float:
    """Return the latest end of a marker at `position_s`. Refuse a position that no skip could reach."""
    if entry.state == "skipped":
        raise RequestRefusedError(
            "invalid", "the recording was skipped as not sport, so it has no highlights"
        )
    # A feed's clock can jump, so its duration does not bound its positions.
    if entry.live or entry.is_feed or entry.state in ("waiting", "analysing"):
        return math.inf
    if position_s > (end_s := entry.duration_s):
        raise RequestRefusedError("invalid", f"position {position_s:g} s is after the end, at {end_s:g} s")
    return end_s


def _find_marker(request: protocol.RejectHighlight, markers: list[Marker], threshold: float) -> Marker:
    if request.position is not None:
        highlights = select_highlights(markers, SelectionCriteria(threshold, every_point=True))
        if marker := corrections.find_marker_at(highlights, request.position):
            return marker
        raise RequestRefusedError("invalid", f"no highlight holds position {request.position:g} s")
    for marker in markers:
        if marker.id == request.marker_id and not marker.is_withdrawn:
            return marker
    raise RequestRefusedError("invalid", f"no highlight has the id {request.marker_id}")


def _find_correction(request: protocol.UndoCorrection, entry: CatalogEntry) -> Correction:
    for correction in reversed(list_effective_corrections(entry)):
        if request.correction_id in (None, correction.id):
            return correction
    qualifier = "" if request.correction_id is None else f" with the id {request.correction_id}"
    raise RequestRefusedError("invalid", f"the recording has no correction{qualifier} to undo")
