"""Re-export sidecars in the daemon when markers change or another program rewrites the files."""

import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from highlightd.client import Client
from highlightd.exports.request import ExportRequest
from highlightd.exports.settings import ExportSettings
from highlightd.exports.sidecar_group import SidecarGroup
from highlightd.protocol import HEARTBEAT_INTERVAL_S, Message, Recording, RecordingChanged, RecordingRemoved
from highlightd.recording_paths import is_vdr_directory
from highlightd.selection import SelectionCriteria, select_highlights
from highlightd.temporary_names import is_temporary_path

PASS_INTERVAL_S = 2.0
"""The minimum time between two passes over the recordings."""
RECENT_WINDOW_S = 6 * 3600.0
"""For this long after a recording changes, comskip, Tvheadend or Enigma2 is likely to rewrite a sidecar."""
FULL_PASS_INTERVAL_S = 900.0
"""The time between passes that also check older recordings and retry failed exports."""
STOP_TIMEOUT_S = 0.3


class AutoExporter:
    """A background thread that subscribes to the daemon and keeps every recording's sidecars current."""

    def __init__(self, settings: ExportSettings, runtime_dir: Path, state_dir: Path) -> None:
        self._settings, self._state_dir = settings, state_dir
        self._criteria = SelectionCriteria(threshold=settings.threshold, lead_in_s=settings.lead_in_s)
        self._client = Client(runtime_dir)
        self._paths_by_id: dict[int, Path] = {}
        self._groups_by_stem: dict[str, SidecarGroup] = {}
        self._recent_until_by_stem: dict[str, float] = {}
        self._recheck_stems: set[str] = set()
        self._stop_requested = threading.Event()
        self._write_lock = threading.Lock()
        threading.Thread(target=self._run, name="exports", daemon=True).start()

    def stop(self) -> None:
        """Start no further export, and wait up to `STOP_TIMEOUT_S` for the one in progress."""
        self._stop_requested.set()
        if self._write_lock.acquire(timeout=STOP_TIMEOUT_S):
            self._write_lock.release()

    def _run(self) -> None:
        next_pass_at = next_full_pass_at = 0.0
        is_pass_pending = False
        with self._client, self._client.subscribe() as subscription:
            while not self._stop_requested.is_set():
                timeout_s = (
                    max(0.0, next_pass_at - time.monotonic()) if is_pass_pending else 2 * HEARTBEAT_INTERVAL_S
                )
                is_pass_pending |= self._apply_messages(subscription.poll(timeout_s))
                if (now := time.monotonic()) < next_pass_at:
                    continue
                is_full_pass = now >= next_full_pass_at and bool(subscription.recordings)
                self._run_pass(subscription.recordings, is_full_pass=is_full_pass)
                is_pass_pending = bool(self._recheck_stems)
                next_pass_at = time.monotonic() + PASS_INTERVAL_S
                if is_full_pass:
                    next_full_pass_at = now + FULL_PASS_INTERVAL_S

    def _apply_messages(self, messages: Iterable[Message]) -> bool:
        """Return True if a recording has changed or was removed."""
        has_changes = False
        for message in messages:
            if isinstance(message, RecordingChanged):
                self._update_path(message.recording.id, message.recording.path)
                recent_until = time.monotonic() + RECENT_WINDOW_S
                self._recent_until_by_stem[_get_stem(message.recording.path)] = recent_until
                has_changes = True
            elif isinstance(message, RecordingRemoved):
                self._update_path(message.recording_id, None)
                has_changes = True
        return has_changes

    def _update_path(self, recording_id: int, path: Path | None) -> None:
        """Move a recording to the group of `path`. A stream or a temporary file belongs to none."""
        if path == self._paths_by_id.get(recording_id):
            return
        if former_path := self._paths_by_id.pop(recording_id, None):
            group = self._groups_by_stem[_get_stem(former_path)]
            group.recording_ids.remove(recording_id)
            group.former_paths += (former_path,)
            self._recheck_stems.add(_get_stem(former_path))
        if path and path.is_absolute() and not is_temporary_path(os.fsencode(path)):
            self._paths_by_id[recording_id] = path
            self._groups_by_stem.setdefault(_get_stem(path), SidecarGroup()).recording_ids.append(
                recording_id
            )

    def _run_pass(self, recordings: dict[int, Recording], *, is_full_pass: bool) -> None:
        """Synchronise all groups, or only those that changed recently or need a recheck; newest first."""
        now = time.monotonic()
        self._recent_until_by_stem = {
            stem: recent_until
            for stem, recent_until in self._recent_until_by_stem.items()
            if recent_until > now
        }
        if is_full_pass:
            for recording in recordings.values():
                self._update_path(recording.id, recording.path)
        due_stems = (
            self._groups_by_stem if is_full_pass else {*self._recent_until_by_stem, *self._recheck_stems}
        )
        groups = {stem: group for stem in due_stems if (group := self._groups_by_stem.get(stem))}
        self._recheck_stems = set()
        for stem, group in sorted(groups.items(), key=lambda item: -max(item[1].recording_ids, default=0)):
            with self._write_lock:
                if self._stop_requested.is_set():
                    break
                members = [recordings[recording_id] for recording_id in group.recording_ids]
                group.synchronize_sidecars(
                    members, self._settings.formats, self._build_request, retry_errors=is_full_pass
                )
            if group.needs_recheck:
                self._recheck_stems.add(stem)
            elif not members:
                del self._groups_by_stem[stem]

    def _build_request(self, path: Path, owner: Recording | None) -> ExportRequest:
        if not owner:
            return ExportRequest(path, [], [], self._state_dir)
        highlights = select_highlights(self._client.markers(owner.id).markers, self._criteria)
        needs_all_anchors = "vdr" in self._settings.formats and is_vdr_directory(path)
        anchors = self._client.get_anchors(owner.id, sparse=not needs_all_anchors)
        return ExportRequest(path, highlights, anchors, self._state_dir)


def _get_stem(path: Path) -> str:
    return os.path.splitext(path)[0]
