"""Distinguishing deletions from an unavailable disk."""

import shutil

import pytest
from msgspec import structs

from highlightd.service.discovery import retention
from highlightd.service.discovery.missing_recordings import MAX_OUTAGE_S
from tests.support.simulated_discovery import generate_content


def restart_days_later(system):
    system.stop()
    system.advance_time(2 * 86_400)
    system.start().settle()


def change_stored_device(system, path):
    entry = system.get_entry(path)
    fingerprint = structs.replace(entry.fingerprint, device=entry.fingerprint.device + 1)
    system.catalog.save_entries(entry.with_changes(fingerprint=fingerprint))


def test_disk_below_a_watched_directory_is_an_outage_across_restarts(system):
    path = system.write_file(system.usb / "season" / "match.ts", generate_content(1))
    system.settle()
    before = system.get_entry(path)
    system.unmount()
    for _ in range(2):
        system.settle()
        assert system.discovery.list_problems() == [f"{system.usb} appears not to be mounted"]
        assert system.get_entry(path).missing
        restart_days_later(system)
    system.mount()
    system.run_iteration(61)
    assert system.get_entry(path) == before
    assert system.discovery.list_problems() == []


def test_other_file_system_at_the_same_mount_point_is_an_outage(system):
    path = system.write_file(system.usb / "match.ts", generate_content(1))
    system.settle()
    change_stored_device(system, path)
    path.unlink()
    restart_days_later(system)
    assert system.discovery.list_problems() == [f"{system.usb} appears not to be mounted"]


def test_deletion_is_recognized_after_the_device_number_changed(system):
    paths = [system.write_file(system.usb / f"{seed}.ts", generate_content(seed)) for seed in range(2)]
    system.settle()
    for path in paths:
        change_stored_device(system, path)
    paths[0].unlink()
    restart_days_later(system)
    assert list(system.catalog.iterate_paths()) == [bytes(paths[1])]
    assert system.discovery.list_problems() == []


def test_file_that_a_mount_hides_is_no_outage(system):
    system.unmount()
    path = system.write_file(system.usb / "misplaced.ts", generate_content(1))
    system.settle()
    system.mount()
    system.settle()
    assert (system.get_entry(path), system.discovery.list_problems()) == (None, [])


def test_retired_disk_is_eventually_unlisted_but_its_user_data_remains(system):
    path = system.write_file(system.usb / "match.ts", generate_content(1))
    system.announce(path, title="Final")
    system.settle()
    system.unmount()
    system.settle()
    system.advance_time(MAX_OUTAGE_S)
    system.settle()
    assert (system.get_entry(path), system.discovery.list_problems()) == (None, [])
    restart_days_later(system)
    system.mount()
    system.settle()
    assert system.get_entry(path).metadata.title == "Final"


@pytest.mark.parametrize("signature_count", [0, 1])
def test_retention_keeps_only_the_user_data_of_deleted_recordings(system, monkeypatch, signature_count):
    monkeypatch.setattr(retention, "RETAINED_SIGNATURE_COUNT", signature_count)
    paths = [system.write_file(system.tv / "old" / f"{seed}.ts", generate_content(seed)) for seed in range(2)]
    system.announce(paths[0], title="Final")
    system.settle()
    shutil.rmtree(system.tv / "old")
    system.settle()
    restart_days_later(system)
    [entry] = system.catalog.iterate_removed_entries()
    assert (entry.metadata.title, bool(entry.signature)) == ("Final", bool(signature_count))
    assert system.catalog.store.get_anchors(entry.id) == []
    restored_path = system.write_file(system.archive / "backup.ts", generate_content(0))
    system.settle()
    assert system.get_entry(restored_path).metadata.title == "Final"
