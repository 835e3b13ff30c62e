"""Jellyfin sessions as players, against a stand-in server."""

import logging

import msgspec
import pytest

from benchmarks.harness.daemon import wait_until
from highlightd.playback.checks import find_playback_problems
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import (
    ActionRejectedError,
    PlayerIdleError,
    PlayerUnavailableError,
    RecordingUnavailableError,
)
from highlightd.playback.players.jellyfin_api import ITEM_PAGE_SIZE
from highlightd.playback.settings import PlaybackSettings, PlayerSettings, RemoteSettings
from tests.playback.helpers import approx_position, build_jellyfin_settings
from tests.support.fake_catalog import make_marker
from tests.support.jellyfin import API_KEY

MARKERS = [make_marker(1, 10, length_s=0.5), make_marker(2, 50, length_s=0.5)]


def test_each_session_has_its_own_history_and_settings(catalog, jellyfin):
    catalog.add_recording("/srv/tv/match.ts", MARKERS)
    television, phone = jellyfin.add_session("Lounge TV"), jellyfin.add_session("Phone")
    television.open(r"D:\Recordings\match.ts")
    phone.open(r"D:\Recordings\match.ts")
    settings = build_jellyfin_settings(jellyfin, paths={r"D:\Recordings": "/srv/tv"})
    controller = PlaybackController(catalog.backend, settings)
    for action in ("earlier", "next", "next"):
        controller.perform_action(action, "nas/Lounge TV")
    assert controller.perform_action("back", "nas/phone").notice == "Nothing to undo"
    assert controller.perform_action("next", "nas/Phone").position_s == 10
    assert (television.get_position_s(), phone.get_position_s()) == (45, 10)
    assert television.notices == ["Lead-in +5 s", "Next highlight", "Next highlight"]


def test_sessions_are_listed_with_distinct_names_and_filtered(catalog, jellyfin):
    jellyfin.add_session("Firefox").open("/a.ts")
    jellyfin.add_session("Firefox", user_name="bob")
    jellyfin.add_session("Home Assistant", supports_remote_control=False)

    def list_players(**filters):
        controller = PlaybackController(catalog.backend, build_jellyfin_settings(jellyfin, **filters))
        return [(player.name, player.state) for player in controller.list_players()]

    assert list_players() == [("nas/Firefox (01010101)", "paused"), ("nas/Firefox (02020202)", "idle")]
    assert list_players(user="Bob") == [("nas/Firefox (02020202)", "idle")]
    assert list_players(device="device-0") == [("nas", "paused")]
    assert list_players(device="Bedroom") == [("nas", "idle")]


def test_action_without_a_name_never_guesses_between_viewers(catalog, jellyfin):
    catalog.add_recording("/match.ts", MARKERS)
    first, second = jellyfin.add_session("A"), jellyfin.add_session("B")
    controller = PlaybackController(catalog.backend, build_jellyfin_settings(jellyfin))
    with pytest.raises(PlayerIdleError):
        controller.perform_action("next")
    first.open("/film.mkv")
    second.open("/match.ts")
    assert controller.perform_action("next").position_s == 10
    first.open("/match.ts")
    with pytest.raises(ActionRejectedError, match=r"nas/A.*nas/B"):
        controller.perform_action("next")
    assert (first.get_position_s(), first.notices, second.get_position_s()) == (0, [], 10)


def test_open_pause_and_digest(catalog, jellyfin, recording_path):
    catalog.add_recording(recording_path, MARKERS)
    session = jellyfin.add_session("TV")
    controller = PlaybackController(catalog.backend, build_jellyfin_settings(jellyfin))
    with pytest.raises(RecordingUnavailableError, match="has no item"):
        controller.open_recording(recording_path)
    jellyfin.library_paths = [*(f"/films/{index}.mkv" for index in range(ITEM_PAGE_SIZE)), recording_path]
    controller.open_recording(recording_path)
    assert (session.item["Path"], session.is_paused) == (str(recording_path), False)
    assert controller.perform_action("play-pause").notice == "Paused"
    assert controller.perform_action("digest").notice == "Digest on"
    assert session.get_position_s() == approx_position(10)
    controller.set_paused(False)
    wait_until(lambda: session.notices[-1] == "End of digest")
    assert session.get_position_s() > 50


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        ((401, b""), "refused the API key"),
        ((302, b""), "HTTP status 302"),
        ((503, API_KEY.encode()), "HTTP status 503"),
        ((200, b"<html>"), "invalid response"),
        ((200, b'[{"PlayState": {"PositionTicks": "%s"}}]' % API_KEY.encode()), "invalid response"),
    ],
)
def test_server_fault_is_reported_without_the_key(catalog, jellyfin, caplog, response, expected_message):
    caplog.set_level(logging.DEBUG)
    jellyfin.forced_response = response
    controller = PlaybackController(catalog.backend, build_jellyfin_settings(jellyfin))
    with pytest.raises(PlayerUnavailableError, match=expected_message) as error:
        controller.perform_action("next")
    assert API_KEY not in f"{error.value}{caplog.text}"
    assert [player.state for player in controller.list_players()] == ["unreachable"]


@pytest.mark.parametrize(
    ("content", "mode", "expected_message"),
    [
        (f"\ufeff{API_KEY}\r\n", 0o640, None),
        (API_KEY, 0o644, "chmod o="),
        (f'{API_KEY}"\nHost: x', 0o600, "contains only a Jellyfin API key"),
        ("", 0o600, "contains only a Jellyfin API key"),
    ],
)
def test_check_validates_the_token_file(jellyfin, content, mode, expected_message):
    jellyfin.token_path.write_text(content)
    jellyfin.token_path.chmod(mode)
    problems = find_playback_problems(build_jellyfin_settings(jellyfin), RemoteSettings())
    assert [expected_message in problem for problem in problems] == ([True] if expected_message else [])
    assert API_KEY not in str(problems)


@pytest.mark.parametrize(
    "url", ["nas:8096", "ftp://nas", "http://me:secret@nas", "http://nas/?api_key=secret"]
)
def test_invalid_url_is_refused_without_being_quoted(url):
    with pytest.raises(msgspec.ValidationError, match="http or https URL") as error:
        msgspec.convert({"jellyfin": url, "token_file": "token"}, PlayerSettings)
    assert "secret" not in str(error.value)


def test_restriction_to_a_session_sets_its_device(jellyfin):
    settings = build_jellyfin_settings(jellyfin).restrict_to_player("nas/TV")
    assert settings == PlaybackSettings(players={"nas": PlayerSettings(**jellyfin.settings, device="TV")})
