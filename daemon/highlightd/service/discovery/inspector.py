"""Compare one recording on disk with its catalog entry."""

import os
import time

from highlightd.recording_paths import is_vdr_directory
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.catalog.scan_result import ScanResult
from highlightd.service.discovery.container_completeness import is_container_complete
from highlightd.service.discovery.liveness import (
    ContainerCompleted,
    ContentChange,
    FileClosed,
    FileInspected,
    LivenessState,
    LivenessTracker,
)
from highlightd.service.discovery.mounts import MountTable
from highlightd.service.identity.file_comparison import find_matching_entry
from highlightd.service.identity.signatures import needs_signature
from highlightd.service.metadata.reader import read_metadata
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import find_rule
from highlightd.service.recording_files import FileFingerprint, add_sampled_crc, stat_recording

VDR_TIMER_FILE_NAME = b".timer"
"""VDR keeps this file in a recording's directory while it records."""
MIN_METADATA_INTERVAL_S = 1.0
MAX_METADATA_INTERVAL_S = 300.0
"""The guide data in a live recording is read again at intervals that double between these limits."""


class RecordingInspector:
    """Produces scan results. Every call may block on the disk, so only a scanner thread may use it."""

    def __init__(
        self,
        catalog: RecordingCatalog,
        classifier: EntryClassifier,
        liveness: LivenessTracker,
        mounts: MountTable,
    ) -> None:
        self.is_initial_scan = True
        self._catalog = catalog
        self._classifier = classifier
        self._liveness = liveness
        self._mounts = mounts
        self._metadata_reads: dict[bytes, tuple[float, float, int]] = {}
        """For each live path, the monotonic times of the first and the latest read, and the latest mtime."""

    def inspect_recording(
        self, path: bytes, sidecar_count: int | None, *, refresh_metadata: bool, is_touched: bool
    ) -> ScanResult | None:
        """Return the recording's current state, or None if its entry is up to date.

        `sidecar_count` is None unless the directory was just listed. `is_touched` means that inotify reported
        new attributes and no write. Raises OSError if the recording cannot be read.
        """
        fingerprint = stat_recording(path, self._mounts.get_depth(path))
        listed_entry = self._catalog.find_by_path(path)
        entry = find_matching_entry(self._catalog, path, fingerprint, listed_entry)
        if listed_entry and _may_be_modified_by_name(listed_entry, fingerprint, is_matched=entry is not None):
            self._liveness.handle_event(path, FileClosed(), time.monotonic())
        if not entry or not (stored := entry.fingerprint):
            fingerprint = add_sampled_crc(path, fingerprint)
            self._mounts.record_presence(path, fingerprint, fingerprint)
            live = self._update_liveness(path, fingerprint, None, ContentChange.UNDATED)
            metadata = self._read_metadata(path, fingerprint, None, live=live)
            return ScanResult(path, listed_entry, None, fingerprint, live, metadata, sidecar_count)

        if entry.path == path:
            self._mounts.record_presence(path, stored, fingerprint)
        is_settled = stored.extent == fingerprint.extent and not entry.live
        is_unchanged = stored.has_same_size_and_mtime(fingerprint) or (is_settled and is_touched)
        if is_unchanged:
            fingerprint, change = fingerprint.with_samples_from(stored), ContentChange.UNCHANGED
        else:
            fingerprint = add_sampled_crc(path, fingerprint)
            is_undated = is_settled or self.is_initial_scan or entry.missing
            change = ContentChange.UNDATED if is_undated else ContentChange.RECENT_GROWTH
        live = self._update_liveness(path, fingerprint, entry, change)
        refresh_metadata = (
            refresh_metadata
            or (entry.path, entry.live) != (path, live)
            or sidecar_count not in (None, entry.sidecar_count)
            or (self._is_metadata_due(path, fingerprint) if live else not is_unchanged)
        )
        if fingerprint == stored and not (refresh_metadata or entry.missing or self._is_outdated(entry)):
            return None
        return ScanResult(
            path,
            listed_entry,
            entry,
            fingerprint,
            live,
            self._read_metadata(path, fingerprint, entry, live=live) if refresh_metadata else None,
            sidecar_count,
            is_rewritten=is_settled and not is_unchanged,
        )

    def expire_metadata_reads(self, live_paths: set[bytes]) -> None:
        """Discard the schedules of all other paths."""
        for path in self._metadata_reads.keys() - live_paths:
            del self._metadata_reads[path]

    def _is_outdated(self, entry: CatalogEntry) -> bool:
        """Return True if a new configuration, or work that a stop interrupted, requires saving `entry`."""
        return self.is_initial_scan and (
            self._classifier.classify_entry(entry) != entry
            or needs_signature(entry)
            or bool(entry.unaligned_ids)
        )

    def _is_metadata_due(self, path: bytes, fingerprint: FileFingerprint) -> bool:
        if path not in self._metadata_reads:
            return True
        first_at, latest_at, mtime_ns = self._metadata_reads[path]
        interval_s = min(max(latest_at - first_at, MIN_METADATA_INTERVAL_S), MAX_METADATA_INTERVAL_S)
        return fingerprint.mtime_ns != mtime_ns and time.monotonic() >= latest_at + interval_s

    def _read_metadata(
        self, path: bytes, fingerprint: FileFingerprint, entry: CatalogEntry | None, *, live: bool
    ) -> RecordingMetadata:
        if live:
            now = time.monotonic()
            first_at = self._metadata_reads.get(path, (now,))[0]
            self._metadata_reads[path] = first_at, now, fingerprint.mtime_ns
        metadata = read_metadata(path, live=live)
        announced_metadata = (entry and entry.announced_metadata) or RecordingMetadata()
        rule = find_rule(announced_metadata.with_defaults_from(metadata), path, self._classifier.config.rules)
        return (
            read_metadata(path, programme=rule.programme, live=live) if rule and rule.programme else metadata
        )

    def _update_liveness(
        self, path: bytes, fingerprint: FileFingerprint, entry: CatalogEntry | None, change: ContentChange
    ) -> bool:
        """Send the observations to the state machine, and return True if the recording is live."""
        now = time.monotonic()
        was_live = bool(entry and entry.live)
        # The timer file cannot revive an unchanged, finished recording, so that case saves the system call.
        is_timer_relevant = is_vdr_directory(path) and (was_live or change is not ContentChange.UNCHANGED)
        has_timer_file = is_timer_relevant and os.path.exists(os.path.join(path, VDR_TIMER_FILE_NAME))
        event = FileInspected(
            change,
            was_live=was_live,
            mtime_age_s=time.time() - fingerprint.mtime_ns / 1e9,
            is_writer_expected=has_timer_file or bool(entry and entry.awaits_end),
            renamed_from=entry.path if entry and entry.path != path else None,
        )
        state = self._liveness.handle_event(path, event, now)
        # A preallocated copy has its final size and header long before it has all of its content.
        may_be_complete = state is LivenessState.IDLE and not (fingerprint.part or fingerprint.unwritten_mask)
        if may_be_complete and is_container_complete(path, fingerprint.size):
            state = self._liveness.handle_event(path, ContainerCompleted(), now)
        return state is not LivenessState.FINISHED


def _may_be_modified_by_name(entry: CatalogEntry, new: FileFingerprint, *, is_matched: bool) -> bool:
    """Return True if truncate(2) or utimensat(2) explains the change. inotify reports either as a write, but
    no close follows, so the write must not count as evidence of an open file."""
    if not (old := entry.fingerprint) or old.inode != new.inode or old.has_same_size_and_mtime(new):
        return False
    return new.extent < old.extent or (new.extent == old.extent and is_matched and not entry.live)
