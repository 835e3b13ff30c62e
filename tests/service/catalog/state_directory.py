"""A catalog on a real state directory, which a test can close, damage and reopen."""

from highlightd.markers import Marker
from highlightd.protocol import GetRecordings, MarkerChanged, Recording, decode_message
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.journal import JOURNAL_FILE_NAME
from highlightd.service.catalog.progress import AnalysisProgress
from highlightd.service.catalog.store import STORE_FILE_NAME
from highlightd.service.catalog.store_recovery import StoreGuard
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.recording_files import FileFingerprint

GOAL_MARKER = Marker(1, 10.0, 20.0, 25.0, 0.9, {}, final=True)


def create_entry(number, title=None, **fields):
    """Return the entry of a file that is newer for a higher `number`. `title` is announced."""
    defaults = {
        "path": b"/tv/match %d.ts" % number,
        "fingerprint": FileFingerprint(1, number, 0, 1000, (1_700_000_000 + number) * 10**9),
        "announced_metadata": RecordingMetadata(title) if title else None,
    }
    return CatalogEntry(number, **defaults | fields)


class StateDirectory:
    def __init__(self, path):
        self.path = path
        self.store_path, self.journal_path = path / STORE_FILE_NAME, path / JOURNAL_FILE_NAME
        self.messages, self.rebuild_count = [], 0
        self._guard = None

    @property
    def guard(self):
        """Opened on first use, also after `close`."""
        if not self._guard:
            self._guard = StoreGuard(self.store_path, self.messages.append, lambda: None, self._count_rebuild)
        return self._guard

    @property
    def catalog(self):
        return self.guard.catalog

    def close(self):
        if self._guard:
            self._guard.catalog.store.close()
        self._guard = None

    def delete_store(self):
        self.close()
        self.store_path.unlink()

    def record_progress(self, entry_id, position_s, markers=(), last_marker_id=1, **fields):
        progress = AnalysisProgress(position_s, list(markers), last_marker_id, **fields)
        self.catalog.record_progress(self.catalog.by_id[entry_id], progress)

    def list_recordings(self, **fields):
        return decode_message(self.catalog.encode_recordings(GetRecordings(**fields)), list[Recording])

    def get_titles_by_id(self):
        return {recording.id: recording.title for recording in self.list_recordings()}

    def pop_published_markers(self):
        markers = [message.marker for message in self.messages if isinstance(message, MarkerChanged)]
        self.messages.clear()
        return markers

    def _count_rebuild(self):
        self.rebuild_count += 1
