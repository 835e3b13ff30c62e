"""Run the real discovery code on the calling thread, with real files and SQLite but simulated clocks and mounts."""

import os
import random
import shutil
import time
from contextlib import closing
from unittest import mock

import pytest

from highlightd.anchors import Anchor
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.progress import AnalysisProgress
from highlightd.service.catalog.store import STORE_FILE_NAME, CatalogStore
from highlightd.service.config import DaemonConfig
from highlightd.service.discovery import announced_files, mounts
from highlightd.service.discovery.recording_discovery import RecordingDiscovery
from highlightd.service.metadata.recording_metadata import RecordingMetadata

BYTES_PER_SECOND = 1000
ANCHOR_INTERVAL_S = 2


def generate_content(seed, byte_count=100_000):
    """Return bytes that resemble compressed audio. A longer result extends a shorter one."""
    return random.Random(seed).randbytes(byte_count + 4)[:byte_count]


class SimulatedDiscovery:
    """Watches `tv` and `archive`. `usb` is a disk that is mounted below `tv`."""

    def __init__(self, directory, **config):
        directory = directory.resolve()
        self.tv, self.archive, self.state_directory = (
            directory / name for name in ("tv", "archive", "state")
        )
        self.usb, self._unplugged_usb = self.tv / "usb disk", directory / "unplugged"
        for path in (self.usb, self.archive, self.state_directory):
            path.mkdir(parents=True)
        self.true_time, self.clock_error_s, self._uptime_s = 1_800_000_000.0, 0.0, 1000.0
        self.config = DaemonConfig(watch=(str(self.tv), str(self.archive)), **config)
        self.catalog = self.discovery = None
        self._mount_table = directory / "mountinfo"
        self._write_mount_table(self.usb)
        self._patches = [
            mock.patch.multiple(
                time,
                monotonic=lambda: self._uptime_s,
                time=lambda: self.true_time + self.clock_error_s,
                time_ns=lambda: int(time.time() * 1e9),
            ),
            mock.patch.object(mounts, "MOUNT_TABLE_PATH", self._mount_table),
            mock.patch.object(announced_files, "CHECK_TIMEOUT_S", 60),
        ]
        for patch in self._patches:
            patch.start()

    def close(self):
        self.stop()
        for patch in self._patches:
            patch.stop()

    @property
    def is_mounted(self):
        return not self._unplugged_usb.exists()

    def start(self):
        self.catalog = RecordingCatalog(CatalogStore(self.state_directory / STORE_FILE_NAME), lambda _: None)
        self.discovery = RecordingDiscovery(self.catalog, self.config, lambda callback: callback())
        self.discovery.apply_retention()
        self.run_iteration()
        return self

    def stop(self):
        if self.discovery:
            for scanner in self.discovery.scanners.values():
                scanner.close()
            self.catalog.store.close()
        self.catalog = self.discovery = None

    def delete_cache(self):
        for path in self.state_directory.glob(f"{STORE_FILE_NAME}*"):
            path.unlink()

    def advance_time(self, duration_s):
        self.true_time += duration_s
        self._uptime_s += duration_s

    def run_iteration(self, elapsed_s=0.01):
        self.advance_time(elapsed_s)
        for scanner in self.discovery.scanners.values():
            scanner.process_changes()
        self._run_trackers()

    def settle(self):
        """Let every timeout elapse, and analyse the recordings."""
        for elapsed_s in (0.01, 61, 601):
            self.run_iteration(elapsed_s)
        for _ in range(2):
            for entry in list(self.catalog.iterate_entries()):
                if entry.needs_analysis and entry.fingerprint and not entry.missing:
                    self._analyse_recording(entry)
            self._run_trackers()

    def write_file(self, path, content, mode="wb"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content)
        return self.touch_file(path)

    def touch_file(self, path):
        self.advance_time(0.01)
        os.utime(path, (self.true_time, self.true_time))
        return path

    def announce(self, path, *, is_start=False, **metadata):
        self.discovery.apply_announcement(
            path and bytes(path), RecordingMetadata(**metadata), is_start=is_start
        )
        self._run_trackers()

    def add_correction(self, path, correction):
        entry = self.get_entry(path)
        self.catalog.set_corrections(entry, [*entry.corrections, correction])
        self._run_trackers()

    def get_entry(self, path):
        return self.catalog.find_by_path(bytes(path))

    def unmount(self):
        self.usb.rename(self._unplugged_usb)
        self.usb.mkdir()
        (self.usb / "stray.txt").touch()
        self._write_mount_table()

    def mount(self):
        shutil.rmtree(self.usb)
        self._unplugged_usb.rename(self.usb)
        self._write_mount_table(self.usb)

    def _write_mount_table(self, *mount_points):
        escaped_paths = (str(path).replace(" ", r"\040") for path in ("/", *mount_points))
        self._mount_table.write_text(
            "".join(f"1 0 8:1 / {path} rw - ext4 disk rw\n" for path in escaped_paths)
        )

    def _run_trackers(self):
        while any(tracker.run_next_task() for tracker in self.discovery.trackers.values()):
            pass

    def _analyse_recording(self, entry):
        """Report what the worker would for audio of `BYTES_PER_SECOND`."""
        duration_s = entry.fingerprint.size / BYTES_PER_SECOND
        positions_s = range(0, int(duration_s) + 1, ANCHOR_INTERVAL_S)
        anchors = [
            Anchor(position_s, position_s, position_s * BYTES_PER_SECOND) for position_s in positions_s
        ]
        self.catalog.record_progress(entry, AnalysisProgress(duration_s, [], 0, anchors=anchors, done=True))


@pytest.fixture
def system(tmp_path):
    """A started SimulatedDiscovery."""
    with closing(SimulatedDiscovery(tmp_path)) as simulated:
        yield simulated.start()
