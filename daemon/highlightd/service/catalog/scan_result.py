"""The observation of one recording that a scanner passes to the catalog."""

from dataclasses import dataclass

from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.recording_files import FileFingerprint


@dataclass(frozen=True, slots=True)
class ScanResult:
    """A recording that is new or differs from its catalog entry."""

    path: bytes
    listed_entry: CatalogEntry | None
    """The entry that was listed at `path`. The result is stale if that has changed."""
    matching_entry: CatalogEntry | None
    """The entry with this content, which may have been renamed or extended; None for new content."""
    fingerprint: FileFingerprint | None
    live: bool = False
    metadata: RecordingMetadata | None = None
    """None if the metadata was not read again."""
    sidecar_count: int | None = None
    """None if the directory was not listed."""
    is_rewritten: bool = False
    """True if bytes that the fingerprint does not sample may have changed since they were analysed."""
    failure_reason: str = ""
    """Why `fingerprint` is None."""
