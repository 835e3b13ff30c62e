"""The entries of feeds, which a sender creates and may resume at any time."""

import time

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import FEED_PREFIX, CatalogEntry
from highlightd.service.metadata.recording_metadata import RecordingMetadata, sanitize_text

RETAINED_FEED_COUNT = 1000


def open_feed_entry(
    catalog: RecordingCatalog, name: str, metadata: RecordingMetadata, default_sport: str
) -> CatalogEntry:
    """Save and return the live entry of `feed:NAME`. An existing one keeps its id, markers and metadata.

    The non-empty fields of the sender's `metadata` override the stored ones.
    """
    path = FEED_PREFIX + name.encode()
    entry = catalog.by_path.get(path)
    if not entry:
        _delete_expired_feeds(catalog)
        defaults = RecordingMetadata(title=sanitize_text(name), start_time=float(round(time.time())))
        entry = CatalogEntry(catalog.allocate_id(), path, file_metadata=defaults, sport=default_sport)
    if metadata != RecordingMetadata():
        merged = metadata.with_defaults_from(entry.announced_metadata or RecordingMetadata())
        entry = entry.with_changes(announced_metadata=merged, sport=merged.sport or entry.sport)
    entry = entry.with_changes(live=True, state="analysing", failure_reason="", failure_count=0)
    catalog.save_entries(entry)
    return entry


def finalize_interrupted_feeds(catalog: RecordingCatalog) -> None:
    """At start-up, mark every unfinished feed as done. Its checkpoint remains, so that it can resume."""
    for entry in catalog.iterate_entries(FEED_PREFIX):
        if entry.live or entry.state not in ("done", "failed"):
            catalog.finalize_recording(entry)


def _delete_expired_feeds(catalog: RecordingCatalog) -> None:
    """Retain the `RETAINED_FEED_COUNT` most recently changed finished feeds, and all that have corrections."""
    entries = [
        entry for entry in catalog.iterate_entries(FEED_PREFIX) if not (entry.live or entry.corrections)
    ]
    entries.sort(key=lambda entry: max(entry.id, entry.revision))
    catalog.delete_entries(entries[:-RETAINED_FEED_COUNT])
