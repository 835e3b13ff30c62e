"""Apply the configured directories, rules and settings to catalog entries."""

from collections.abc import Sequence

from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.config import DaemonConfig
from highlightd.service.metadata.sport_classifier import SKIP_SPORT, classify_sport, find_rule
from highlightd.service.recording_files import is_within_directory


class EntryClassifier:
    """It has no mutable state, so any thread may use it."""

    def __init__(self, config: DaemonConfig, roots: Sequence[bytes]) -> None:
        self.config = config
        self.roots = roots

    def find_watched_root(self, path: bytes) -> bytes | None:
        """Return the watched directory that contains `path`, if any."""
        return next((root for root in self.roots if is_within_directory(path, root)), None)

    def classify_entry(self, entry: CatalogEntry) -> CatalogEntry:
        """Return `entry` with its sport, and a changed state if it is skipped or needs analysis."""
        config, metadata = self.config, entry.metadata
        root = self.find_watched_root(entry.path) or b""
        sport = classify_sport(
            metadata, entry.path, root, config.rules, config.analysis.sport, entry.previous_sport
        )
        if sport == SKIP_SPORT:
            return entry.with_changes(state="skipped", failure_reason="", lag_s=0.0)
        entry = entry.with_changes(sport=sport)
        settings = config.build_settings(sport, find_rule(metadata, entry.path, config.rules))
        has_outdated_settings = entry.settings not in (None, settings)
        if entry.state == "skipped" or (entry.state in ("done", "failed") and has_outdated_settings):
            return entry.with_changes(state="waiting", failure_reason="", failure_count=0)
        return entry
