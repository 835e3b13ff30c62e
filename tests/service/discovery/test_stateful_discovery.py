"""Under any sequence of file operations, outages, restarts and clock jumps, user data stays with its content."""

import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from highlightd.corrections import create_mark
from tests.support.simulated_discovery import BYTES_PER_SECOND, SimulatedDiscovery, generate_content

YEAR_S = 365 * 86_400
MIN_TRIMMED_BYTES = 60_000

# Few names, so that unrelated recordings often share one.
locations = st.tuples(
    st.sampled_from(["tv", "tv/season", "tv/.grab", "tv/usb disk", "archive"]),
    st.sampled_from(["a.ts", "b.ts", "a.mkv", "a.ts.part"]),
)
indexes = st.integers(0, 7)


@dataclass
class Recording:
    """What the catalog is expected to know. The file holds the bytes from `start` to `end` of its content."""

    seed: int
    path: Path
    end: int
    start: int = 0
    title: str = ""
    marked_offsets: list[int] = field(default_factory=list)
    is_sampled: bool = False
    """False until the daemon has had the opportunity to sample the file's present extent."""
    is_trim_unobserved: bool = False
    """Appending to such a file would make it resemble the next programme, which starts in its padding."""

    @property
    def content(self):
        return generate_content(self.seed, self.end)[self.start :]


class DiscoveryMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(prefix="discovery-")).resolve()
        self.system = SimulatedDiscovery(self.directory).start()
        self.recordings = []
        self.created_count = 0
        self.offline_paths = set()
        """The recordings that were listed when their disk was unmounted."""

    def teardown(self):
        try:
            if not self.system.is_mounted:
                self.toggle_mount()
            self.settle_and_compare()
        finally:
            self.system.close()
            shutil.rmtree(self.directory)

    def is_accessible(self, path):
        return self.system.is_mounted or not path.is_relative_to(self.system.usb)

    def select_recording(self, index, *, sampled=False):
        recordings = [
            recording
            for recording in self.recordings
            if self.is_accessible(recording.path) and (recording.is_sampled or not sampled)
        ]
        return recordings[index % len(recordings)] if recordings else None

    def claim_path(self, location, current_path=None):
        """Return the path of `location` after dropping the recording there, or None if it cannot be used."""
        path = self.directory.joinpath(*location)
        if path == current_path or not self.is_accessible(path):
            return None
        self.recordings = [recording for recording in self.recordings if recording.path != path]
        path.parent.mkdir(exist_ok=True)
        return path

    def observe(self, is_observed):
        if is_observed and self.system.discovery:
            self.system.run_iteration(1)

    @initialize()
    def create_announced_recordings(self):
        for index, directory in enumerate(["tv", "tv/usb disk"]):
            self.create_or_replace((directory, "a.ts"), 100_000, is_in_place=False)
            self.announce(index, is_start=False)
        self.mark_highlight(0, 0.7)

    @rule(location=locations, size=st.sampled_from([0, 500, 100_000]), is_in_place=st.booleans())
    def create_or_replace(self, location, size, is_in_place):
        old_recording = next((item for item in self.recordings if item.path.match("/".join(location))), None)
        if path := self.claim_path(location):
            # Writing into an open or nearly empty file is how its announced recording would arrive.
            if not (is_in_place and old_recording and old_recording.is_sampled and old_recording.end > 500):
                path.unlink(missing_ok=True)
            self.created_count += 1
            self.recordings.append(recording := Recording(self.created_count, path, size))
            self.system.write_file(path, recording.content)

    @rule(index=indexes, byte_count=st.sampled_from([300, 80_000]))
    def grow(self, index, byte_count):
        if (recording := self.select_recording(index)) and not recording.is_trim_unobserved:
            recording.end += byte_count
            recording.is_sampled = False
            self.system.write_file(recording.path, recording.content[-byte_count:], "ab")

    @rule(index=indexes)
    def touch(self, index):
        if recording := self.select_recording(index):
            self.system.touch_file(recording.path)

    @rule(index=indexes, location=locations)
    def rename(self, index, location):
        if (recording := self.select_recording(index)) and (
            path := self.claim_path(location, recording.path)
        ):
            recording.path = recording.path.rename(path)

    @rule(index=indexes, location=locations, is_source_deleted_first=st.booleans(), is_observed=st.booleans())
    def move_by_copying(self, index, location, is_source_deleted_first, is_observed):
        recording = self.select_recording(index, sampled=True)
        if (
            recording
            and recording.end >= MIN_TRIMMED_BYTES
            and (path := self.claim_path(location, recording.path))
        ):
            path.unlink(missing_ok=True)
            steps = [lambda: self.system.write_file(path, recording.content), recording.path.unlink]
            for step in reversed(steps) if is_source_deleted_first else steps:
                step()
                self.observe(is_observed)
            recording.path = path

    @rule(index=indexes, is_at_start=st.booleans(), is_in_place=st.booleans())
    def trim(self, index, is_at_start, is_in_place):
        recording = self.select_recording(index, sampled=True)
        if not recording or recording.end - recording.start < MIN_TRIMMED_BYTES:
            return
        if is_at_start:
            recording.start += 15_000
        else:
            recording.end -= 15_000
        recording.is_sampled, recording.is_trim_unobserved = False, True
        recording.marked_offsets = [
            offset for offset in recording.marked_offsets if recording.start < offset < recording.end
        ]
        path = recording.path if is_in_place else recording.path.with_name(".trimmed")
        self.system.write_file(path, recording.content).rename(recording.path)

    @rule(index=indexes)
    def delete(self, index):
        if recording := self.select_recording(index):
            self.recordings.remove(recording)
            recording.path.unlink()

    @rule(index=indexes, is_start=st.booleans())
    def announce(self, index, is_start):
        if self.system.discovery and (recording := self.select_recording(index)):
            recording.title = f"Match {recording.seed}"
            self.system.announce(recording.path, is_start=is_start, title=recording.title)

    @rule(index=indexes, fraction=st.sampled_from([0.3, 0.5, 0.7]))
    def mark_highlight(self, index, fraction):
        self.settle_and_compare()
        recording = self.select_recording(index)
        if recording and (size := recording.end - recording.start) >= MIN_TRIMMED_BYTES:
            # Trims are multiples of 5,000 bytes or nearly so, and never pass through a mark.
            offset = int(recording.start + size * fraction) // 5000 * 5000 + 2500
            if offset not in recording.marked_offsets:
                recording.marked_offsets.append(offset)
                position_s = (offset - recording.start) / BYTES_PER_SECOND
                correction_id = len(self.system.get_entry(recording.path).corrections) + 1
                self.system.add_correction(recording.path, create_mark(correction_id, position_s, 1e9))

    @rule()
    def toggle_mount(self):
        self.offline_paths = set()
        if not self.system.is_mounted:
            self.system.mount()
            return
        self.settle_and_compare()
        self.system.unmount()
        self.offline_paths = {item.path for item in self.recordings if not self.is_accessible(item.path)}

    @rule(is_cache_deleted=st.booleans(), downtime_s=st.sampled_from([1, 3 * 86_400]))
    def stop(self, is_cache_deleted, downtime_s):
        self.system.stop()
        self.system.advance_time(downtime_s)
        if is_cache_deleted:
            self.system.delete_cache()
            self.offline_paths &= {recording.path for recording in self.recordings if recording.title}

    @rule(error_s=st.sampled_from([0, -10 * YEAR_S, 10 * YEAR_S]))
    def set_clock_error(self, error_s):
        self.system.clock_error_s = error_s

    @rule()
    def run_iteration(self):
        if not self.system.discovery:
            self.system.start()
        self.system.run_iteration(1)
        self.system.discovery.apply_retention()

    @rule()
    def settle_and_compare(self):
        self.run_iteration()
        self.system.settle()
        catalog = self.system.catalog
        present = [recording for recording in self.recordings if self.is_accessible(recording.path)]
        listed_paths = {Path(os.fsdecode(entry.path)): entry.missing for entry in catalog.iterate_entries()}
        assert {path for path, missing in listed_paths.items() if not missing} == {
            item.path for item in present
        }
        assert self.offline_paths <= listed_paths.keys()
        assert not any(missing and self.is_accessible(path) for path, missing in listed_paths.items())
        if self.offline_paths or self.system.is_mounted:
            assert bool(self.system.discovery.list_problems()) == bool(self.offline_paths)
        for recording in present:
            entry = self.system.get_entry(recording.path)
            assert (entry.announced_metadata.title if entry.announced_metadata else "") == recording.title
            expected_s = [
                (offset - recording.start) / BYTES_PER_SECOND for offset in recording.marked_offsets
            ]
            actual_s = [correction.peak for correction in entry.corrections]
            assert sorted(actual_s) == pytest.approx(sorted(expected_s), abs=0.3)
            assert not entry.live
            recording.is_sampled, recording.is_trim_unobserved = True, False


@pytest.mark.parametrize("example_count", [25, pytest.param(600, marks=pytest.mark.soak)])
def test_user_data_is_neither_lost_nor_misattributed(example_count):
    run_state_machine_as_test(
        seed(example_count)(DiscoveryMachine),
        settings=settings(
            max_examples=example_count,
            stateful_step_count=40,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
