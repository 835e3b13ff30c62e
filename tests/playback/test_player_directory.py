"""Several named players in one controller."""

import threading

import pytest

from benchmarks.harness.daemon import TIMEOUT_S
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import PlayerUnavailableError, describe_error
from highlightd.playback.players.base import PlayerEndpoint
from highlightd.playback.players.kodi import connect_kodi
from highlightd.playback.settings import PlaybackSettings, PlayerSettings
from tests.support.fake_catalog import make_marker
from tests.support.kodi import FakeKodi

MARKERS = [make_marker(1, 10), make_marker(2, 30, score=0.45), make_marker(3, 50)]


@pytest.fixture
def bedroom():
    with FakeKodi(seek_delay_s=0) as player:
        yield player


@pytest.fixture
def controller(catalog, kodi, bedroom, tmp_path):
    catalog.add_recording("/match.ts", MARKERS)
    players = {
        "bedroom": PlayerSettings(**bedroom.settings, paths={"smb://nas": "/"}),
        "study": PlayerSettings(mpv=str(tmp_path / "absent")),
    }
    return PlaybackController(catalog.backend, PlaybackSettings(**kodi.settings, players=players))


def test_players_are_listed_with_their_states(controller, kodi):
    kodi.open("/match.ts")
    assert [(player.name, player.kind, player.state) for player in controller.list_players()] == [
        ("kodi", "kodi", "paused"),
        ("bedroom", "kodi", "idle"),
        ("study", "mpv", "unreachable"),
    ]


def test_key_changes_only_the_active_players_settings_and_history(controller, kodi, bedroom):
    kodi.open("/match.ts")
    bedroom.open("smb://nas/match.ts")
    bedroom.set_paused(False)
    for action in ("more", "earlier", "next"):
        controller.perform_action(action)
    criteria = [controller.load_criteria(name) for name in ("kodi", "bedroom", "study")]
    assert [(each.threshold, each.lead_in_s) for each in criteria] == [(0.5, 0), (0.4, 5), (0.5, 0)]
    assert controller.perform_action("back", "kodi").notice == "Nothing to undo"
    assert controller.perform_action("back", "bedroom").notice == "Back"


def test_criteria_of_an_idle_or_unreachable_player_can_be_changed(controller):
    controller.update_criteria("study", threshold=0.7)
    controller.update_criteria(lead_in_s=5)
    assert (controller.load_criteria("study").threshold, controller.load_criteria("kodi").lead_in_s) == (
        0.7,
        5,
    )


def test_player_with_a_known_recording_is_preferred(controller, kodi, bedroom):
    kodi.open("/film.mkv")
    bedroom.open("/match.ts")
    controller.perform_action("next")
    assert (kodi.notices, bedroom.notices) == ([], ["Next highlight"])


def test_digests_run_in_two_players_at_once(catalog, controller, kodi, bedroom):
    catalog.add_recording("/short.ts", [make_marker(1, 10, length_s=0.3), make_marker(2, 50, length_s=0.3)])
    for name, player in (("kodi", kodi), ("bedroom", bedroom)):
        player.open("/short.ts")
        player.set_paused(False)
        controller.perform_action("digest", name)
    controller.wait_for_digest()
    assert kodi.notices == bedroom.notices == ["Digest on", "End of digest"]


def test_hung_player_blocks_no_other(catalog, kodi):
    catalog.add_recording("/match.ts", MARKERS)
    kodi.open("/match.ts")
    kodi.set_paused(False)
    is_released = threading.Event()

    def connect_hung_player():
        is_released.wait(TIMEOUT_S)
        raise PlayerUnavailableError("timed out")

    endpoints = [
        PlayerEndpoint("hung", "kodi", "hung", connect_hung_player),
        PlayerEndpoint("working", "kodi", "working", lambda: connect_kodi(("127.0.0.1", kodi.port))),
    ]
    PlaybackController(catalog.backend, PlaybackSettings(), endpoints=endpoints).perform_action("next")
    assert any(thread.name == "probe" for thread in threading.enumerate())
    is_released.set()
    assert kodi.notices == ["Next highlight"]


@pytest.mark.parametrize(
    ("player_name", "expected_code"),
    [
        (None, "player_idle"),
        ("study", "player_unreachable"),
        ("attic", "unknown_player"),
        ("kodi/x", "unknown_player"),
    ],
)
def test_each_failure_has_a_code_and_a_notice_without_technical_detail(
    controller, player_name, expected_code
):
    with pytest.raises(PlayerUnavailableError) as error:
        controller.perform_action("next", player_name)
    code, notice = describe_error(error.value)
    assert (code, set(notice) & set("/`:[")) == (expected_code, set())
