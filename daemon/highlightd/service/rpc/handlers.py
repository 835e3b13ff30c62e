"""Compute each request's result from memory and the store. A requested path is only a key."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from highlightd import protocol
from highlightd.markers import Event
from highlightd.protocol import DaemonStatus, PlaybackSettingsResult, RecordingMarkers, RequestRefusedError
from highlightd.recording_paths import get_recording_path
from highlightd.selection import SelectionCriteria
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.config import validate_choice
from highlightd.service.discovery.recording_discovery import RecordingDiscovery
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text
from highlightd.service.metadata.sport_classifier import SKIP_SPORT
from highlightd.service.rpc import correction_handlers, skip_handlers
from highlightd.service.rpc.viewer_maps import ViewerMapCache
from highlightd.viewer_schema import parse_player_state


class RequestDispatcher:
    """Routes a decoded request to its handler."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        discovery: RecordingDiscovery,
        get_status: Callable[[], DaemonStatus],
        playback_settings: PlaybackSettingsResult,
        sport_names: list[str],
    ) -> None:
        self._sport_names = sport_names
        self._catalog = catalog
        self._discovery = discovery
        self._get_status = get_status
        self._playback_settings = playback_settings
        self._viewer_maps = ViewerMapCache(catalog.user_values)

    def handle_request(self, request: protocol.AnyRequest) -> Any:
        """Return the result of `request`, or raise RequestRefusedError."""
        store = self._catalog.store
        match request:
            case protocol.GetStatus():
                return self._get_status()
            case protocol.GetRecordings():
                return self._catalog.encode_recordings(request)
            case protocol.GetMarkers():
                return self._get_markers(self._find_entry(request), request.after_revision)
            case protocol.GetCurve():
                return store.get_curve(self._find_entry(request).id)[request.first :]
            case protocol.GetAnchors():
                return store.get_anchors(self._find_entry(request).id, sparse=request.sparse)
            case protocol.GetEvents():
                return self._get_events(request)
            case protocol.GetNext() | protocol.GetPrevious():
                source = self._get_markers(self._find_entry(request))
                return skip_handlers.find_skip_target(request, source, self._get_criteria(request))
            case protocol.GetDigest():
                entries = [self._find_entry(request), *map(self._find_entry_by_id, request.also)]
                sources = list(map(self._get_markers, {entry.id: entry for entry in entries}.values()))
                return skip_handlers.build_digest(request, sources, self._get_criteria(request))
            case protocol.MarkHighlight() | protocol.RejectHighlight() | protocol.UndoCorrection():
                entry = self._find_entry(request)
                return correction_handlers.apply_correction_request(
                    request, self._catalog, entry, self._playback_settings.criteria.threshold
                )
            case protocol.GetCorrections():
                return correction_handlers.list_effective_corrections(self._find_entry(request))
            case protocol.GetPlaybackSettings():
                return self._playback_settings
            case protocol.UpdateViewer():
                return self._viewer_maps.merge_changes(request.player, request.changes)
            case protocol.Announcement():
                return self._handle_announcement(request)

    def _get_markers(self, entry: CatalogEntry, after_revision: int = 0) -> RecordingMarkers:
        # The store retains the markers of a recording that is skipped later, in case that is reverted.
        markers = [] if entry.state == "skipped" else self._catalog.get_markers(entry, after_revision)
        return RecordingMarkers(entry.to_recording(), markers)

    def _get_events(self, request: protocol.GetEvents) -> list[Event]:
        entry = self._find_entry(request)
        if (events := self._catalog.get_events(entry)) is None:
            hint = "; they follow its next analysis" if entry.needs_analysis else ""
            raise RequestRefusedError("unavailable", f"no events are stored for this recording{hint}")
        return [event for event in events if request.kind in (None, event.kind)]

    def _get_criteria(self, request: protocol.SelectionRequest) -> SelectionCriteria:
        viewer_map = {} if request.player is None else self._viewer_maps.merge_changes(request.player, {})
        player_state, _ = parse_player_state(viewer_map)
        return skip_handlers.get_request_criteria(request, player_state, self._playback_settings.criteria)

    def _find_entry(self, request: protocol.RecordingRequest) -> CatalogEntry:
        if request.path is None:
            return self._find_entry_by_id(request.recording_id or 0)
        key = _get_catalog_key(request.path)
        if entry := self._catalog.find_by_path(key):
            return entry
        is_unwatched = key.startswith(b"/") and not self._discovery.is_watched(key)
        hint = "; it is outside the watched directories" if is_unwatched else ""
        raise RequestRefusedError("not_found", f"unknown recording {request.path}{hint}")

    def _find_entry_by_id(self, recording_id: int) -> CatalogEntry:
        if entry := self._catalog.find_by_id(recording_id):
            return entry
        raise RequestRefusedError("not_found", f"no recording has the id {recording_id}")

    def _handle_announcement(self, request: protocol.Announcement) -> None:
        try:
            validate_choice("sport", request.sport, [*self._sport_names, SKIP_SPORT])
        except ValueError as error:
            raise RequestRefusedError("invalid", str(error)) from error
        metadata = RecordingMetadata(
            sanitize_text(request.title),
            sanitize_text(request.channel),
            request.start_time,
            genres=(sanitize_text(request.genre),) if request.genre else (),
            sport=request.sport or "",
        )
        is_start = request.event == "start"
        if request.path is None and not (is_start and metadata.title):
            raise RequestRefusedError(
                "invalid", "an announcement needs a path, or for a start at least a title"
            )
        path = None if request.path is None else _get_catalog_key(request.path)
        self._discovery.apply_announcement(path, metadata, is_start=is_start)


def _get_catalog_key(path: Path) -> bytes:
    if str(path).startswith(protocol.STREAM_SCHEMES):
        return os.fsencode(path)
    return get_recording_path(os.path.normpath(os.fsencode(path)))
