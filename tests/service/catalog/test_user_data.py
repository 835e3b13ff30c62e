"""User data survives the loss of the store, and damage to the journal."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from highlightd.corrections import create_mark, create_rejection
from highlightd.service.catalog import feed_entries
from highlightd.service.catalog.database import StoreUnavailableError
from highlightd.service.catalog.journal import MIN_COMPACTION_BYTES
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from tests.service.catalog.state_directory import GOAL_MARKER, StateDirectory, create_entry

TITLES_BY_ID = {number: f"Final {number}" for number in range(1, 21)}


def announce_recordings(state):
    state.catalog.save_entries(*(create_entry(number, title) for number, title in TITLES_BY_ID.items()))


def overwrite_bytes(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def overwrite_table(store_path, table):
    with closing(sqlite3.connect(store_path)) as connection:
        (page_number,) = connection.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", [table]
        ).fetchone()
    overwrite_bytes(store_path, (page_number - 1) * 4096, b"\xa5" * 4096)


@pytest.fixture
def synced_paths(monkeypatch):
    """The name of each file that Python syncs."""
    paths, fdatasync = [], os.fdatasync
    monkeypatch.setattr(os, "fdatasync", lambda file: (paths.append(Path(file.name)), fdatasync(file)))
    return paths


@pytest.mark.parametrize("damage", ["deleted", "emptied", "header", "recordings"])
def test_announcement_and_corrections_survive_the_loss_of_the_store(state, damage):
    state.catalog.save_entries(create_entry(1, "Final", sport="tennis"), create_entry(2))
    state.record_progress(1, 40, [GOAL_MARKER], done=True)
    state.catalog.set_corrections(state.catalog.by_id[1], [create_rejection(1, GOAL_MARKER)])
    expected = state.catalog.by_id[1].without_results()
    state.close()
    match damage:
        case "deleted":
            state.store_path.unlink()
        case "emptied":
            state.store_path.write_bytes(b"")
        case "header":
            overwrite_bytes(state.store_path, 0, b"\xa5" * 100)
        case table:
            overwrite_table(state.store_path, table)
    assert list(state.catalog.iterate_entries()) == [expected]
    state.record_progress(1, 40, [GOAL_MARKER], done=True)
    assert state.catalog.get_markers(state.catalog.by_id[1])[0].score == 0


def test_corruption_that_another_thread_finds_rebuilds_the_store(state):
    announce_recordings(state)
    state.catalog.store.database.execute("UPDATE recordings SET entry = x'c1'")
    with pytest.raises(Exception, match="is corrupt"):
        state.catalog.by_id.get(1)
    with state.guard.catch_store_errors():
        assert not state.guard.fault_message
    assert "is corrupt" in state.guard.fault_message
    assert state.guard.try_recovery()
    assert (state.get_titles_by_id(), state.rebuild_count) == (TITLES_BY_ID, 1)


def test_only_announcements_and_corrections_wait_for_the_disk(state, synced_paths):
    state.catalog.save_entries(create_entry(1))
    state.record_progress(1, 40, [GOAL_MARKER])
    assert synced_paths == []
    state.catalog.save_entries(create_entry(1, "Final"))
    state.catalog.set_corrections(state.catalog.by_id[1], [create_mark(1, 30, 40)])
    state.record_progress(1, 50)
    assert synced_paths == [state.journal_path] * 2


def test_growth_of_a_live_recording_is_journaled_only_when_its_size_doubles(state):
    entry = create_entry(1, "Final", live=True)
    for size in range(1024, 4097, 16):
        state.catalog.save_entries(
            entry.with_changes(fingerprint=structs.replace(entry.fingerprint, size=size))
        )
    assert state.journal_path.read_bytes().count(b"\n") == 3


def test_rename_reset_and_deletion_are_journaled(state):
    catalog = state.catalog
    catalog.save_entries(create_entry(1, "Renamed"), create_entry(2, "Reset"), create_entry(3, "Deleted"))
    catalog.save_entries(catalog.by_id[1].with_changes(path=b"/tv/\xff.ts"))
    catalog.save_entries(reset_entry := catalog.create_reset_entry(catalog.by_id[2]))
    catalog.delete_entries([catalog.by_id[3]])
    state.delete_store()
    assert state.get_titles_by_id() == {1: "Renamed", reset_entry.id: "Reset"}
    assert state.catalog.by_path[b"/tv/\xff.ts"].id == 1
    assert not list(state.catalog.iterate_removed_entries())


def test_unrelated_file_at_the_same_path_neither_inherits_nor_destroys_user_data(state):
    state.catalog.save_entries(original := create_entry(1, "Final"))
    state.catalog.save_entries(create_entry(2, path=original.path))
    assert state.get_titles_by_id() == {2: ""}
    state.delete_store()
    assert [entry.metadata.title for entry in state.catalog.iterate_removed_entries()] == ["Final"]


def test_failed_commit_leaves_no_journal_record(state):
    announce_recordings(state)
    state.catalog.store.database.execute("PRAGMA query_only = ON")
    with pytest.raises(StoreUnavailableError):
        state.catalog.save_entries(state.catalog.create_reset_entry(state.catalog.by_id[1]))
    state.delete_store()
    assert state.get_titles_by_id() == TITLES_BY_ID


def test_store_that_lost_its_last_commits_keeps_its_markers_and_gains_the_corrections(state, tmp_path):
    state.catalog.save_entries(create_entry(1, "Final"), create_entry(2, "Deleted"))
    state.record_progress(1, 40, [GOAL_MARKER], done=True)
    state.close()
    shutil.copy(state.store_path, tmp_path / "earlier.db")
    revision = state.catalog.by_id[1].revision
    state.catalog.set_corrections(state.catalog.by_id[1], [create_rejection(1, GOAL_MARKER)])
    state.catalog.delete_entries([state.catalog.by_id[2]])
    state.close()
    shutil.copy(tmp_path / "earlier.db", state.store_path)
    (entry,) = state.catalog.iterate_entries()
    assert entry.state == "done"
    assert [marker.cues for marker in state.catalog.get_markers(entry, revision)] == [{"rejected": 1.0}]


def test_feed_keeps_its_markers_and_clock_without_the_store(state):
    entry = feed_entries.open_feed_entry(state.catalog, "tv", RecordingMetadata(channel="One"), "soccer")
    open_marker = replace(GOAL_MARKER, id=2, start=60.0, peak=70.0, end=75.0, final=False)
    state.record_progress(entry.id, 22, [replace(GOAL_MARKER, score=0.2, final=False)], origin_s=5.0)
    state.record_progress(entry.id, 75, [GOAL_MARKER, open_marker], last_marker_id=2, origin_s=5.0)
    state.delete_store()
    (recording,) = state.list_recordings()
    assert (recording.id, recording.title, recording.channel) == (entry.id, "tv", "One")
    assert (recording.state, recording.live, recording.origin, recording.duration) == ("done", False, 5, 75)
    restored_entry = state.catalog.find_by_path(b"feed:tv")
    assert state.catalog.get_markers(restored_entry) == [GOAL_MARKER, replace(open_marker, final=True)]
    assert state.catalog.get_events(restored_entry) is None
    assert not restored_entry.needs_analysis


def test_old_feeds_expire_unless_they_have_corrections(state, monkeypatch):
    monkeypatch.setattr(feed_entries, "RETAINED_FEED_COUNT", 1)
    for name in "abcd":
        entry = feed_entries.open_feed_entry(state.catalog, name, RecordingMetadata(), "generic")
        if name == "a":
            state.catalog.set_corrections(entry, [create_mark(1, 0, 0)])
        feed_entries.finalize_interrupted_feeds(state.catalog)
    assert list(state.catalog.iterate_paths()) == [b"feed:a", b"feed:c", b"feed:d"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=40) | st.just(bytes(512)), st.booleans())
def test_damage_to_the_journal_is_confined_reported_and_repaired(fraction, garbage, has_store):
    with tempfile.TemporaryDirectory() as directory, closing(StateDirectory(Path(directory))) as state:
        announce_recordings(state)
        state.close() if has_store else state.delete_store()
        lines = state.journal_path.read_bytes().splitlines()
        overwrite_bytes(state.journal_path, int(fraction * state.journal_path.stat().st_size), garbage)
        damaged_bytes = state.journal_path.read_bytes()
        intact_ids = {number for number, line in enumerate(lines, 1) if line + b"\n" in damaged_bytes}
        titles_by_id = state.get_titles_by_id()
        assert titles_by_id.items() <= TITLES_BY_ID.items()
        assert titles_by_id.keys() >= (TITLES_BY_ID.keys() if has_store else intact_ids)
        if len(intact_ids) < len(lines) and state.guard.corruption_notice:
            assert (state.path / "damaged-1-user-data.log").read_bytes() == damaged_bytes
        assert state.guard.corruption_notice or titles_by_id == TITLES_BY_ID
        state.delete_store()
        assert state.get_titles_by_id() == titles_by_id
        assert not state.guard.corruption_notice


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
def test_deleted_journal_is_rewritten_from_the_store(state, is_running):
    announce_recordings(state)
    state.catalog.user_values.put("before", 1, sync=False)
    if not is_running:
        state.close()
    state.journal_path.unlink()
    state.catalog.user_values.put("after", 2, sync=False)
    state.guard.sync_before_exit()
    state.delete_store()
    assert state.get_titles_by_id() == TITLES_BY_ID
    assert set(state.catalog.user_values.list_names("")) == ({"before", "after"} if is_running else {"after"})


def test_compaction_keeps_only_the_current_records(state):
    announce_recordings(state)
    for number in range(300):
        state.catalog.user_values.put("value", [number, bytes(1000)], sync=False)
    assert state.journal_path.stat().st_size > MIN_COMPACTION_BYTES
    state.catalog.journal.sync()
    state.catalog.user_values.put("later", b"\xff", sync=False)
    assert state.journal_path.read_bytes().count(b"\n") == len(TITLES_BY_ID) + 2
    assert not state.catalog.journal.needs_repair
    state.delete_store()
    assert state.get_titles_by_id() == TITLES_BY_ID
    assert state.catalog.user_values.get("value", tuple[int, bytes]) == (299, bytes(1000))
