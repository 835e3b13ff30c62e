"""Seed a daemon's store with many finished recordings, without analysing them."""

import os
from contextlib import closing
from itertools import batched

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.store import STORE_FILE_NAME, CatalogStore
from highlightd.service.discovery.mounts import MountTable
from highlightd.service.identity.signatures import create_signature
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.recording_files import add_sampled_crc, stat_recording
from highlightd.settings import AnalysisSettings

RECORDINGS_PER_DIRECTORY = 50
BATCH_SIZE = 1000


def create_recording_file(watch_dir, number, recordings_per_directory=RECORDINGS_PER_DIRECTORY):
    """Write a small, old file that contains no media, and return its path."""
    path = watch_dir / f"season {number // recordings_per_directory}" / f"match {number}.ts"
    path.parent.mkdir(exist_ok=True)
    path.write_text(str(number))
    os.utime(path, (1_700_000_000 + number,) * 2)
    return path


def seed_known_recordings(
    daemon, count, *, announced=False, recordings_per_directory=RECORDINGS_PER_DIRECTORY
):
    """Create `count` files and their entries for a stopped daemon. With `announced`, each has user data.

    The files contain no media, so an entry changes to "failed" if the daemon analyses it again.
    """
    daemon.state_dir.mkdir(exist_ok=True)
    mounts = MountTable()
    mounts.refresh()
    with closing(CatalogStore(daemon.state_dir / STORE_FILE_NAME)) as store:
        catalog = RecordingCatalog(store, lambda _: None)
        for numbers in batched(range(1, count + 1), BATCH_SIZE, strict=False):
            paths = [create_recording_file(daemon.watch_dir, n, recordings_per_directory) for n in numbers]
            catalog.save_entries(
                *(_create_entry(*pair, mounts, announced) for pair in zip(numbers, paths, strict=True))
            )


def _create_entry(number, file_path, mounts, announced):
    path = os.fsencode(file_path)
    announcement = RecordingMetadata(f"Team {number % 97} v Team {number % 89}", f"Sport {number % 5}")
    entry = CatalogEntry(
        number,
        path,
        add_sampled_crc(path, stat_recording(path, mounts.get_depth(path))),
        RecordingMetadata(title=file_path.stem),
        announcement if announced else None,
        settings=AnalysisSettings(),
        state="done",
        duration_s=5400.0,
        rating=1 + number % 5,
    )
    return entry.with_changes(signature=create_signature(entry, ())) if announced else entry
