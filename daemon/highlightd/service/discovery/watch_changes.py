"""Reduce a batch of inotify events to the work that it requires of a scanner."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from highlightd.recording_paths import get_recording_path
from highlightd.service.discovery.inotify_watcher import WatchEvent, WatchEventKind
from highlightd.service.discovery.liveness import FileClosed, FileWritten, LivenessTracker
from highlightd.service.discovery.watched_names import explain_ignored_path
from highlightd.service.metadata.reader import SIDECAR_SUFFIXES
from highlightd.service.recording_files import is_media_file


@dataclass(slots=True)
class WatchChanges:
    """What a batch of events has changed."""

    directories: set[bytes] = field(default_factory=set)
    """The directories to list again."""
    sidecar_directories: set[bytes] = field(default_factory=set)
    """Those among them in which a sidecar changed."""
    kinds_by_path: dict[bytes, set[WatchEventKind]] = field(default_factory=dict)
    """The recordings to inspect."""

    def is_touched(self, path: bytes) -> bool:
        """Return True if the attributes of the recording at `path` changed, and it was not written."""
        kinds = self.kinds_by_path.get(path, ())
        return WatchEventKind.ATTRIBUTES_CHANGED in kinds and WatchEventKind.WRITTEN not in kinds


def is_write_to(event: WatchEvent, recording_paths: set[bytes]) -> bool:
    """Return True if `event` is a write to one of `recording_paths`."""
    return event.kind is WatchEventKind.WRITTEN and _get_event_path(event) in recording_paths


def _get_event_path(event: WatchEvent) -> bytes:
    return get_recording_path(os.path.join(event.directory, event.name))


def collect_watch_changes(
    events: Iterable[WatchEvent], root: bytes, liveness: LivenessTracker
) -> WatchChanges:
    """Summarize the `events` below `root`, and report each write and close to `liveness`."""
    changes = WatchChanges()
    for event in events:
        path = _get_event_path(event)
        is_media = is_media_file(event.name) or is_media_file(path)
        if is_media and not event.is_directory and event.kind is not WatchEventKind.LISTING_CHANGED:
            if explain_ignored_path(path, root):
                continue
            changes.kinds_by_path.setdefault(path, set()).add(event.kind)
            if event.kind is not WatchEventKind.ATTRIBUTES_CHANGED:
                is_write = event.kind is WatchEventKind.WRITTEN
                liveness.handle_event(path, FileWritten() if is_write else FileClosed(), time.monotonic())
        elif event.kind is not WatchEventKind.WRITTEN:
            is_sidecar = event.name.endswith(SIDECAR_SUFFIXES)
            if is_sidecar:
                changes.sidecar_directories.add(event.directory)
            # Other programs' logs do not justify listing a large directory.
            if is_sidecar or is_media or event.is_directory:
                changes.directories.add(event.directory)
    return changes
