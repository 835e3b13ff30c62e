"""Actions in real mpv and in Kodi. Each action uses a new controller, as a new process would."""

import os
import re
import socket
import threading
from pathlib import Path

import pytest

from benchmarks.harness.daemon import wait_until
from highlightd.errors import HighlightdError
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import (
    PlayerUnavailableError,
    RecordingUnavailableError,
    UnknownRecordingError,
)
from highlightd.playback.settings import PlaybackSettings
from tests.playback.helpers import approx_position, load_player_state, perform_actions
from tests.support.fake_catalog import make_marker

MARKERS = [make_marker(1, 10), make_marker(2, 30, score=0.45), make_marker(3, 50), make_marker(4, 90)]


def test_next_previous_and_back_seek_to_the_expected_positions(catalog, recording_path, any_player):
    catalog.add_recording(recording_path, MARKERS)
    any_player.open(recording_path)
    any_player.seek(4)
    assert perform_actions(catalog, any_player, "next", "next", "next", "next") == [10, 50, 90, None]
    assert any_player.get_position_s() == approx_position(90)
    any_player.seek(95)
    assert perform_actions(catalog, any_player, "previous", "previous") == [90, 50]
    assert any_player.get_position_s() == approx_position(50)
    assert perform_actions(catalog, any_player, *["back"] * 6) == [
        *map(approx_position, (90, 95, 50, 10, 4)),
        None,
    ]
    assert any_player.get_position_s() == approx_position(4)


@pytest.mark.parametrize("error_s", [-2.5, -0.4, 2.0])
def test_actions_advance_despite_seek_error(catalog, recording_path, kodi, error_s):
    catalog.add_recording(recording_path, MARKERS)
    kodi.open(recording_path)
    kodi.seek_error_s = error_s
    assert perform_actions(catalog, kodi, "next", "next", "next", "previous", "previous") == [
        10,
        50,
        90,
        50,
        10,
    ]


def test_next_during_a_pending_seek_advances_from_its_target(catalog, recording_path, kodi):
    catalog.add_recording(recording_path, MARKERS)
    kodi.open(recording_path)
    kodi.seek_delay_s = 1.5
    first_action = threading.Thread(target=perform_actions, args=(catalog, kodi, "next"))
    first_action.start()
    wait_until(lambda: load_player_state(catalog, kodi).jump)
    assert perform_actions(catalog, kodi, "next") == [50]
    first_action.join()


def test_manual_seek_overrides_the_last_jump(catalog, recording_path, player):
    catalog.add_recording(recording_path, MARKERS)
    player.open(recording_path)
    perform_actions(catalog, player, "next")
    player.seek(1)
    assert perform_actions(catalog, player, "next") == [10]


def test_marker_whose_start_moves_is_not_revisited(catalog, recording_path, kodi):
    catalog.add_recording(recording_path, MARKERS)
    kodi.open(recording_path)
    perform_actions(catalog, kodi, "next")
    catalog.update_recording(recording_path, [make_marker(1, 14), *MARKERS[1:]])
    assert perform_actions(catalog, kodi, "next") == [50]


def test_next_without_a_target_does_not_seek_and_notices_contain_no_numbers(catalog, recording_path, player):
    catalog.add_recording(recording_path, MARKERS, live=True, state="analysing", duration=91.0)
    player.open(recording_path)
    assert perform_actions(catalog, player, "next", "next", "next") == [10, 50, None]
    assert player.get_position_s() == approx_position(50)
    wait_until(lambda: player.notices[-1:] == ["Nothing ahead yet"])
    assert not re.search(r"\d", "".join(player.notices))


def test_threshold_and_lead_in_changes_apply_immediately(catalog, recording_path, player):
    catalog.add_recording(recording_path, MARKERS)
    player.open(recording_path)
    player.seek(17)
    assert perform_actions(catalog, player, "more", "next")[-1] == 30
    assert perform_actions(catalog, player, "fewer", "earlier", "earlier", "later", "next")[-1] == 45


def test_every_point_action_toggles_low_scoring_points(catalog, recording_path, kodi):
    catalog.add_recording(
        recording_path,
        [
            make_marker(1, 10, score=0.1, point=1.0),
            make_marker(2, 30, score=0.1, point=1.0),
            make_marker(3, 50),
        ],
    )
    kodi.open(recording_path)
    assert perform_actions(catalog, kodi, "every-point", "next", "every-point", "next") == [
        None,
        10,
        None,
        50,
    ]


def test_controller_reconnects_to_a_restarted_player(catalog, recording_path, player):
    catalog.add_recording(recording_path, MARKERS)
    controller = PlaybackController(catalog.backend, PlaybackSettings(**player.settings))
    player.open(recording_path)
    controller.perform_action("next")
    player.stop()
    with pytest.raises(PlayerUnavailableError, match="cannot reach"):
        controller.perform_action("next")
    player.start().open(recording_path)
    assert controller.perform_action("next").position_s == 10


def test_back_has_nothing_to_undo_after_the_player_restarts(catalog, recording_path, player):
    catalog.add_recording(recording_path, MARKERS)
    player.open(recording_path)
    player.seek(62)
    assert perform_actions(catalog, player, "next") == [90]
    player.stop()
    player.start().open(recording_path)
    assert perform_actions(catalog, player, "back", "next", "back", "back") == [
        None,
        10,
        approx_position(0),
        None,
    ]


@pytest.mark.parametrize("is_restarted", [True, False], ids=["restarted", "reopened"])
def test_mpv_history_ends_with_its_playback_wherever_it_resumes(catalog, recording_path, mpv, is_restarted):
    catalog.add_recording(recording_path, MARKERS)
    mpv.open(recording_path)
    perform_actions(catalog, mpv, "next")
    if is_restarted:
        mpv.stop()
        mpv.start()
    mpv.open(recording_path)
    mpv.seek(20)
    assert perform_actions(catalog, mpv, "back") == [None]


def test_open_recording_plays_although_the_player_was_paused(catalog, recording_path, any_player):
    catalog.add_recording(recording_path, MARKERS)
    any_player.open(recording_path)
    controller = PlaybackController(catalog.backend, PlaybackSettings(**any_player.settings))
    controller.open_recording(recording_path)
    wait_until(lambda: controller.list_players()[0].state == "playing")
    wait_until(lambda: any_player.get_position_s() > 0.3)
    for is_paused, expected_state in ((True, "paused"), (False, "playing")):
        controller.set_paused(is_paused)
        wait_until(lambda state=expected_state: controller.list_players()[0].state == state)


@pytest.mark.parametrize(
    ("name", "expected_notice"),
    [
        ("failed.ts", "damaged"),
        ("deleted.ts", "deleted"),
        ("forgotten.ts", "deleted"),
        ("feed:tv", "Only the sound"),
    ],
)
def test_unplayable_recording_leaves_the_current_one_playing(catalog, kodi, tmp_path, name, expected_notice):
    (tmp_path / "failed.ts").touch()
    catalog.add_recording(tmp_path / "failed.ts", [], state="failed", duration=0.0)
    catalog.add_recording(tmp_path / "deleted.ts", MARKERS)
    kodi.open("/current.ts")
    controller = PlaybackController(catalog.backend, PlaybackSettings(**kodi.settings))
    with pytest.raises(RecordingUnavailableError) as error:
        controller.open_recording(Path(name) if ":" in name else tmp_path / name)
    assert expected_notice in error.value.notice
    assert kodi.item["file"] == "/current.ts"


def test_pause_works_without_markers(catalog, kodi):
    kodi.open("/film.mkv")
    perform_actions(catalog, kodi, "play-pause", "play-pause")
    assert kodi.notices == ["Playing", "Paused"]


def test_undo_stack_is_specific_to_one_recording(catalog, kodi):
    catalog.add_recording("/a.ts", MARKERS)
    catalog.add_recording("/b.ts", MARKERS)
    kodi.open("/a.ts")
    perform_actions(catalog, kodi, "next")
    kodi.open("/b.ts")
    assert perform_actions(catalog, kodi, "back") == [None]


def test_playing_player_is_preferred_to_a_paused_one(catalog, recording_path, mpv, kodi):
    catalog.add_recording(recording_path, MARKERS)
    mpv.open(recording_path)
    kodi.open(recording_path)
    kodi.set_paused(False)
    perform_actions(catalog, mpv, "next", **kodi.settings)
    assert (mpv.get_position_s(), kodi.get_position_s() >= 10) == (approx_position(0), True)


def test_idle_player_and_unknown_recording_are_reported(catalog, recording_path, player):
    with pytest.raises(PlayerUnavailableError, match="not playing"):
        perform_actions(catalog, player, "next")
    player.open(recording_path)
    with pytest.raises(UnknownRecordingError, match="not in the fake catalog"):
        perform_actions(catalog, player, "next")
    wait_until(lambda: player.notices == ["highlightd does not watch this recording"])


def test_path_mapping_handles_a_non_utf8_name_in_mpv(catalog, recording_path, mpv, tmp_path):
    name = os.fsdecode(b'F\xfcrth "${path}" 100%25.ts')
    (tmp_path / name).symlink_to(recording_path)
    catalog.add_recording(f"/srv/tv/{name}", MARKERS)
    mpv.open(tmp_path / name)
    assert perform_actions(catalog, mpv, "next", paths={str(tmp_path): "/srv/tv"}) == [10]


def test_http_server_on_the_kodi_port_is_rejected(catalog):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send_http_error():
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

        threading.Thread(target=send_http_error).start()
        with pytest.raises(HighlightdError, match="not a JSON object"):
            PlaybackController(
                catalog.backend, PlaybackSettings(kodi=f"127.0.0.1:{server.getsockname()[1]}")
            ).perform_action("next")
