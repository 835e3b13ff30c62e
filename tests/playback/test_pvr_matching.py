import os
from datetime import UTC, datetime

import pytest

from highlightd.playback.errors import ActionRejectedError, PlayerUnavailableError
from highlightd.playback.players.base import PvrMetadata
from highlightd.playback.pvr_matching import find_pvr_recording
from highlightd.protocol import Recording
from tests.playback.helpers import perform_actions
from tests.support.fake_catalog import make_marker

START_TIME = datetime(2026, 5, 1, 19, tzinfo=UTC).timestamp()
PVR_ITEM = "pvr://recordings/tv/active/Cup Final, TV (One%20HD), 20260501_190000, 7.pvr"
PVR_PROPERTIES = {"title": "Cup Final: Live", "channel": "One HD", "starttime": "2026-05-01 19:00:00"}


def add_pvr_recording(
    catalog, name, start_s, title="cup final - live", channel="ONE HD", start_time=START_TIME - 300
):
    catalog.add_recording(
        f"/tv/{name}.ts", [make_marker(1, start_s)], title=title, channel=channel, start_time=start_time
    )


def test_item_is_matched_by_title_channel_and_start_time(catalog, kodi):
    add_pvr_recording(catalog, "repeat", 11, start_time=START_TIME + 86_400)
    add_pvr_recording(catalog, "other channel", 8, channel="Two")
    add_pvr_recording(catalog, "other title", 13, title="Cup Final: Preview")
    add_pvr_recording(catalog, "expected", 14)
    kodi.open(PVR_ITEM, **PVR_PROPERTIES)
    assert perform_actions(catalog, kodi, "next", "previous") == [14, 14]
    kodi.open(PVR_ITEM.replace("One", "Two"), **PVR_PROPERTIES | {"channel": "Two"})
    assert perform_actions(catalog, kodi, "next") == [8]


def test_item_without_metadata_is_looked_up_in_the_pvr_list(catalog, kodi):
    add_pvr_recording(catalog, "expected", 14)
    kodi.pvr_recordings = [{"recordingid": 7, "label": "", "file": PVR_ITEM, **PVR_PROPERTIES}]
    kodi.open(PVR_ITEM)
    assert perform_actions(catalog, kodi, "next") == [14]


def test_tvheadend_files_are_matched_by_name_and_modification_time(catalog, kodi, tmp_path):
    for name, start_s, days in [("One HD", 11, 0), ("One HD-1", 12, 7), ("Two", 13, 0)]:
        path = tmp_path / f"Cup Final_ Live-{name}.ts"
        path.touch()
        os.utime(path, (0, START_TIME + 7200 + days * 86_400))
        catalog.add_recording(path, [make_marker(1, start_s)], title=path.stem, duration=7200.0)
    kodi.open(PVR_ITEM, **PVR_PROPERTIES)
    assert perform_actions(catalog, kodi, "next") == [11]


@pytest.mark.parametrize(("match_count", "notice"), [(2, "Cannot tell"), (0, "highlightd does not watch")])
def test_ambiguous_or_unknown_item_is_rejected(catalog, kodi, match_count, notice):
    for index in range(match_count):
        add_pvr_recording(catalog, index, 14)
    kodi.open(PVR_ITEM, **PVR_PROPERTIES)
    with pytest.raises(ActionRejectedError):
        perform_actions(catalog, kodi, "next")
    assert kodi.get_position_s() == 0
    assert kodi.notices[0].startswith(notice)


def test_live_tv_is_ignored_without_a_notice(catalog, kodi):
    kodi.open("pvr://channels/tv/All channels/1.pvr")
    with pytest.raises(PlayerUnavailableError):
        perform_actions(catalog, kodi, "digest")
    assert kodi.notices == []


def create_recording(path, start_offset_s, duration_s=600.0, **fields):
    path.touch()
    os.utime(path, (0, START_TIME + start_offset_s + duration_s))
    return Recording(id=hash(path), path=path, duration=duration_s, **{"title": path.stem} | fields)


@pytest.mark.parametrize("stem", ["Koln v Munchen", "K?ln v M?nchen", "Koeln-v-Muenchen"])
def test_transliterated_file_name_is_matched(tmp_path, stem):
    recording = create_recording(tmp_path / f"{stem}.ts", 0)
    assert find_pvr_recording(PvrMetadata("Köln v München", "One", START_TIME), [recording]) is recording


@pytest.mark.parametrize(
    ("start_offsets_s", "fields", "expected_index"),
    [
        ([0, 610, 1220], {}, 2),
        ([0, 1500, 2200], {}, 2),
        ([0, 1500, 9000], {}, 1),
        ([-9000, 0, 610], {}, 2),
        ([0, 5000, 9000], {}, 0),
        ([0, 5000, 9000], {"channel": "One", "start_time": START_TIME}, 2),
    ],
    ids=["restarts", "late restarts", "later repeat", "earlier entry", "repeats", "same event in the guide"],
)
def test_restarted_entry_resolves_to_its_last_file(tmp_path, start_offsets_s, fields, expected_index):
    recordings = [
        create_recording(tmp_path / f"Final-12{suffix}.ts", offset_s, **fields)
        for suffix, offset_s in zip(["", "-1", "-2"], start_offsets_s, strict=True)
    ]
    found = find_pvr_recording(PvrMetadata("Final", "One", START_TIME), recordings[::-1])
    assert found is recordings[expected_index]


def test_channel_that_the_viewer_renamed_is_matched(tmp_path):
    recording = create_recording(tmp_path / "Final.ts", 0, channel="Das Erste HD")
    assert find_pvr_recording(PvrMetadata("Final", "ARD", START_TIME), [recording]) is recording
