"""The persistence of player state."""

import os

import pytest

from highlightd.service.catalog.journal import UserDataJournal
from highlightd.service.catalog.user_values import UserValues
from highlightd.service.rpc.viewer_maps import MAX_PLAYER_COUNT, ViewerMapCache


@pytest.fixture
def journal_path(tmp_path):
    return tmp_path / "journal"


def open_viewer_maps(journal_path):
    journal = UserDataJournal(journal_path)
    user_values = UserValues(journal)
    user_values.load_journal(journal.load_index())
    return ViewerMapCache(user_values)


def test_maps_survive_a_restart_without_a_sync(journal_path, monkeypatch):
    monkeypatch.delattr(os, "fsync")
    monkeypatch.delattr(os, "fdatasync")
    viewer_maps = open_viewer_maps(journal_path)
    viewer_maps.merge_changes("kodi", {"threshold": 0.7, "recognised": ["item", b"\xff"], "jump": 1})
    viewer_maps.merge_changes("kodi", {"jump": None})
    expected = {"threshold": 0.7, "recognised": ["item", b"\xff"]}
    assert open_viewer_maps(journal_path).merge_changes("kodi", {}) == expected


def test_digest_heartbeat_causes_no_write(journal_path):
    viewer_maps = open_viewer_maps(journal_path)
    viewer_maps.merge_changes("mpv", {"digest": {"began": 1.0}, "digest_alive": 1.0})
    size = journal_path.stat().st_size
    assert viewer_maps.merge_changes("mpv", {"digest_alive": 2.0})["digest_alive"] == 2.0
    assert journal_path.stat().st_size == size


def test_evicted_player_does_not_return_after_a_restart(journal_path):
    viewer_maps = open_viewer_maps(journal_path)
    for number in range(MAX_PLAYER_COUNT + 1):
        viewer_maps.merge_changes(str(number), {"threshold": 0.7})
    viewer_maps = open_viewer_maps(journal_path)
    assert [viewer_maps.merge_changes(player, {}) for player in "01"] == [{}, {"threshold": 0.7}]


def test_unwritable_journal_does_not_disable_the_keys(tmp_path, caplog):
    viewer_maps = open_viewer_maps(tmp_path / "missing" / "journal")
    viewer_maps.merge_changes("mpv", {"threshold": 0.7})
    assert viewer_maps.merge_changes("mpv", {}) == {"threshold": 0.7}
    assert "will not survive a restart" in caplog.text
