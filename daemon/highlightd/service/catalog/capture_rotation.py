"""Split an endless device capture into recordings of one day, and retain the most recent ones."""

import os
import time

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.config import DaemonConfig
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text
from highlightd.service.metadata.sport_classifier import GENERIC_SPORT
from highlightd.service.recording_files import CAPTURE_PREFIX

MAX_CAPTURE_DURATION_S = 86_400
RETAINED_CAPTURE_COUNT = 30


def rotate_captures(catalog: RecordingCatalog, config: DaemonConfig, *, at_startup: bool) -> None:
    """Finalize the captures that have ended, and create one if the configured device has no active one.

    With `at_startup`, every capture has ended, because the audio during the daemon's downtime is lost.
    """
    captures = sorted(catalog.iterate_entries(CAPTURE_PREFIX), key=lambda entry: entry.id)
    has_active_capture = False
    for entry in captures:
        if entry.live and not at_startup and entry.duration_s < MAX_CAPTURE_DURATION_S:
            has_active_capture = True
        elif entry.state != "done":
            catalog.finalize_recording(entry)
    if config.capture and not has_active_capture:
        sport = config.analysis.sport or GENERIC_SPORT
        catalog.save_entries(_create_capture_entry(catalog.allocate_id(), config.capture, sport))
        expired_ids = [entry.id for entry in captures[:-RETAINED_CAPTURE_COUNT] if entry.id in catalog.by_id]
        catalog.delete_entries([catalog.by_id[entry_id] for entry_id in expired_ids])


def _create_capture_entry(entry_id: int, device: str, sport: str) -> CatalogEntry:
    now = time.time()
    name = f"{device}@{time.strftime('%Y-%m-%dT%H:%M:%S', time.localtime(now))}"
    return CatalogEntry(
        id=entry_id,
        path=CAPTURE_PREFIX + os.fsencode(name),
        file_metadata=RecordingMetadata(title=sanitize_text(device), start_time=float(round(now))),
        sport=sport,
        live=True,
    )
