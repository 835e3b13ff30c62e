"""What discovery concludes from a file's names, times and bytes."""

import os
from contextlib import closing

import pytest

from highlightd.service.config import SportRule
from highlightd.service.discovery import inspector
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from tests.support.simulated_discovery import SimulatedDiscovery, generate_content

YEAR_S = 365 * 86_400


def write_at(system, path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    system.touch_file(path)
    system.run_iteration(1)


@pytest.mark.parametrize("name", ["match.ts.part", "match.ts.PARTIAL", ".grab/1f2e/match.ts"])
def test_recording_with_a_temporary_name_is_live_and_keeps_its_entry(system, name):
    path = system.write_file(system.tv / name, generate_content(1))
    system.run_iteration()
    before = system.get_entry(path)
    assert (before.live, before.metadata.title) == (True, "match")
    final_path = path.rename(system.tv / "match.ts")
    system.settle()
    assert [(entry.id, entry.path) for entry in system.catalog.iterate_entries()] == [
        (before.id, bytes(final_path))
    ]


def test_numbered_parts_keep_one_recording_live(system):
    path = system.write_file(system.tv / "match.ts", generate_content(0))
    system.run_iteration()
    entry_id = system.get_entry(path).id
    for number in (1, 1, 2):
        system.advance_time(10)
        system.write_file(system.tv / f"match.ts.{number:03}", generate_content(number), "ab")
        system.run_iteration()
        [entry] = system.catalog.iterate_entries()
        assert (entry.id, entry.live, entry.fingerprint.part) == (entry_id, True, number + 1)


@pytest.mark.parametrize("offsets", [(0, 1, 2), (0, 2, 1), (2, 0, 1)], ids=str)
def test_preallocated_file_is_one_live_recording_while_it_is_filled(system, offsets):
    path, block_bytes = system.tv / "match.ts", 100_000
    system.write_file(path, bytes(4 * block_bytes))
    system.announce(path, is_start=True, title="Final")
    entry_id = system.get_entry(path).id
    for index in offsets:
        system.advance_time(400)
        write_at(system, path, index * block_bytes, generate_content(index, block_bytes))
        assert (system.get_entry(path).id, system.get_entry(path).live) == (entry_id, True)
    os.truncate(path, 3 * block_bytes)
    system.touch_file(path)
    system.settle()
    assert (system.get_entry(path).id, system.get_entry(path).metadata.title) == (entry_id, "Final")


def test_touch_keeps_the_results_and_the_date_but_a_write_discards_the_results(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.announce(path, title="Final")
    system.settle()
    before = system.get_entry(path).to_recording()
    system.touch_file(path)
    system.run_iteration()
    assert system.get_entry(path).to_recording() == before
    write_at(system, path, 40_000, b"unsampled bytes")
    after = system.get_entry(path)
    assert (after.state, after.duration_s, after.metadata.title) == ("waiting", 0, "Final")
    assert after.start_time == before.start_time


def test_truncation_by_name_is_no_evidence_of_an_open_file(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.settle()
    os.truncate(path, 50_000)
    system.touch_file(path)
    system.run_iteration()
    system.run_iteration(16)
    assert not system.get_entry(path).live


@pytest.mark.parametrize("name", ["film.ts", "match.ts"])
def test_file_that_reuses_an_inode_inherits_nothing(system, name):
    film_path = system.write_file(system.tv / "film.ts", b"")
    system.announce(film_path, is_start=True, title="Film", sport="skip")
    film_path.unlink()
    path = system.write_file(system.tv / name, generate_content(1))
    system.settle()
    assert (system.get_entry(path).announced_metadata, system.get_entry(path).state) == (None, "done")


@pytest.mark.parametrize("clock_error_s", [0, -10 * YEAR_S, 10 * YEAR_S])
def test_existing_file_is_finished_and_dated_by_its_own_time(system, clock_error_s):
    system.stop()
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    end_time = int(path.stat().st_mtime)
    system.advance_time(3600)
    system.clock_error_s = clock_error_s
    assert not system.start().get_entry(path).live
    system.settle()
    assert system.get_entry(path).start_time == end_time - 100


def test_copy_is_dated_by_its_restored_mtime(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.run_iteration()
    assert system.get_entry(path).start_time == int(system.true_time)
    os.utime(path, (1_700_000_000,) * 2)
    system.settle()
    assert system.get_entry(path).start_time == 1_700_000_000 - 100


def test_date_follows_a_clock_that_is_set_during_the_recording(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.run_iteration()
    system.true_time += 10 * YEAR_S
    system.write_file(path, generate_content(2), "ab")
    system.settle()
    assert system.get_entry(path).start_time == int(path.stat().st_mtime) - 200


@pytest.mark.parametrize(
    "attributes",
    [
        {"st_mtime_ns": -11_644_473_600 * 10**9},
        {"st_mtime_ns": 2**63 * 10**9 - 1, "st_ctime_ns": -(2**63) * 10**9},
        {"st_mtime_ns": 0, "st_ino": 2**64 - 1, "st_dev": 2**64 - 1},
    ],
    ids=["1601", "limits of time_t", "unsigned inode"],
)
def test_extreme_attributes_leave_a_recording_undated_but_analysed(system, monkeypatch, attributes):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    real_lstat = os.lstat

    def lstat(name):
        result = real_lstat(name)
        fields = {key: getattr(result, key) for key in dir(result) if key.startswith("st_")}
        return type("Stat", (), fields | attributes) if os.fsencode(name) == bytes(path) else result

    monkeypatch.setattr(os, "lstat", lstat)
    system.announce(path, title="Final")
    system.settle()
    assert (system.get_entry(path).state, system.get_entry(path).start_time) == ("done", None)


def test_unexpected_error_fails_only_its_recording(system, monkeypatch):
    monkeypatch.setattr(
        inspector, "read_metadata", lambda path, live: RecordingMetadata(str(1 / path.count(b"good")))
    )
    paths = [system.write_file(system.tv / name, generate_content(name)) for name in ("bad.ts", "good.ts")]
    system.settle()
    assert [system.get_entry(path).state for path in paths] == ["failed", "done"]


def test_guide_data_is_read_again_while_a_skipped_recording_grows(system, monkeypatch):
    genres = ["News"]
    monkeypatch.setattr(inspector, "read_metadata", lambda path, live: RecordingMetadata(genres=(genres[0],)))
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.run_iteration()
    assert system.get_entry(path).state == "skipped"
    genres[0] = "Tennis"
    system.write_file(path, b"more", "ab")
    system.run_iteration(5)
    assert (system.get_entry(path).state, system.get_entry(path).sport) == ("waiting", "tennis")


def test_rule_selects_the_programme_whose_metadata_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(
        inspector,
        "read_metadata",
        lambda path, live, programme=None: RecordingMetadata(f"Service {programme}"),
    )
    with closing(SimulatedDiscovery(tmp_path, rules=(SportRule("*/multiplex.ts", programme=7),))) as system:
        path = system.write_file(system.tv / "multiplex.ts", generate_content(1))
        assert system.start().get_entry(path).metadata.title == "Service 7"
