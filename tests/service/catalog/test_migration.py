"""The migration of a store that release 0.1.0 wrote."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest

from highlightd.markers import Event
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.schema import SCHEMA_VERSION
from tests.service.catalog.state_directory import GOAL_MARKER
from tests.service.catalog.test_user_data import overwrite_table
from tests.service.test_released_store import EXPECTED, FIXTURE_DIR

TITLES_BY_ID = {expected["recording"]["id"]: expected["recording"]["title"] for expected in EXPECTED}
# Exits without cleanup at the given call of a method, as a kill would.
INTERRUPTED_START_CODE = """
import os, pathlib, sys
from highlightd.service.catalog import catalog, entry_table, journal, store

owners = [store.CatalogStore, entry_table.EntryTable, journal.UserDataJournal]
owner = next(owner for owner in owners if hasattr(owner, sys.argv[2]))
setattr(owner, sys.argv[2], lambda *_, **__: os._exit(9))
catalog.RecordingCatalog(store.CatalogStore(pathlib.Path(sys.argv[1])), print)
"""


@pytest.fixture(autouse=True)
def copy_released_state(state):
    shutil.copytree(FIXTURE_DIR / "state", state.path, dirs_exist_ok=True)


def read_schema_version(state, options=""):
    with closing(sqlite3.connect(f"{state.store_path.as_uri()}?{options}", uri=True)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def get_announcements(state):
    entries = state.catalog.iterate_entries()
    return {entry.id: entry.announced_metadata for entry in entries if entry.announced_metadata}


def test_announcements_become_user_data(state):
    announcements = get_announcements(state)
    assert announcements
    state.delete_store()
    assert get_announcements(state) == announcements


def test_database_file_has_a_version_that_the_earlier_release_refuses(state):
    assert state.get_titles_by_id() == TITLES_BY_ID
    assert read_schema_version(state, "immutable=1") == SCHEMA_VERSION > 1


@pytest.mark.parametrize(
    ("method", "version"),
    [("put_journal_sequence", 1), ("rebuild_outdated_indexes", 2), ("append_records", 2)],
)
def test_interrupted_migration_is_completed_by_the_next_start(state, method, version):
    process = subprocess.run([sys.executable, "-c", INTERRUPTED_START_CODE, state.store_path, method])
    assert (process.returncode, read_schema_version(state)) == (9, version)
    assert state.get_titles_by_id() == TITLES_BY_ID
    announcements = get_announcements(state)
    state.delete_store()
    assert get_announcements(state) == announcements != {}


def test_announcements_are_salvaged_from_a_store_that_is_too_damaged_to_migrate(state):
    overwrite_table(state.store_path, "markers")
    assert "is corrupt" in state.guard.corruption_notice
    assert "Open, day 4" in {metadata.title for metadata in get_announcements(state).values()}


def test_events_are_added_later_without_changing_the_other_results(state):
    catalog = state.catalog
    entry = catalog.find_backlog_entry(lambda entry: entry.is_event_backfill)
    markers, events = catalog.get_markers(entry), [Event("advert", 1.0, 9.0, 0.9)]
    assert entry.to_recording().rating
    state.record_progress(entry.id, 10, [GOAL_MARKER], events=events)
    assert catalog.get_events(catalog.by_id[entry.id]) is None
    state.record_progress(entry.id, entry.duration_s, events_start_index=1, done=True)
    completed_entry = catalog.by_id[entry.id]
    assert (catalog.get_events(completed_entry), catalog.get_markers(completed_entry)) == (events, markers)
    assert not completed_entry.needs_analysis
    assert state.messages == []


@pytest.mark.parametrize("difference", ["duration", "fault", "markers"])
def test_results_from_other_audio_are_discarded_after_the_backfill(state, difference):
    catalog = state.catalog
    entry = catalog.by_id[next(key for key, title in TITLES_BY_ID.items() if title == "Köln v Leeds")]
    if difference == "markers":
        with catalog.store.database.transaction():
            catalog.store.delete_results(entry.id)
    position_s = entry.duration_s + (60 if difference == "duration" else 0)
    faults = ["another track was used"] if difference == "fault" else []
    state.record_progress(entry.id, position_s, faults=faults, done=True)
    reset_entry = catalog.find_by_path(entry.path)
    assert (reset_entry.state, reset_entry.has_results) == ("waiting", False)
    assert reset_entry.announced_metadata == entry.announced_metadata


def test_file_that_the_release_could_not_read_is_tried_again(state):
    entry = CatalogEntry(1, b"/tv/dts.ts", state="failed", failure_count=5)
    with closing(sqlite3.connect(state.store_path)) as connection, connection:
        connection.execute("INSERT INTO recordings VALUES (?, ?)", (entry.id, msgspec.msgpack.encode(entry)))
    assert state.catalog.by_id[entry.id].failure_count == 0


def test_abandoned_backfill_leaves_the_recording_done(state):
    entry = state.catalog.find_backlog_entry(lambda entry: entry.is_event_backfill)
    state.catalog.abandon_event_backfill(entry)
    assert not state.catalog.by_id[entry.id].needs_analysis
    assert state.catalog.by_id[entry.id].to_recording() == entry.to_recording()
