"""The server's side of the add-on, where it differs from the other players."""

import msgspec

from benchmarks.harness.kodi import encode_time
from highlightd.addons.kodi.handler import handle_kodi_request
from highlightd.addons.kodi.messages import KodiRequest
from highlightd.playback.controller import PlaybackController
from highlightd.playback.settings import PlaybackSettings
from tests.support.fake_catalog import FakeCatalog, make_marker
from tests.support.kodi import FakeKodi

PATH = "/recordings/match.ts"


def send_request(catalog, settings, action, clock_s, session="1"):
    clock = {"time": encode_time(clock_s), "totaltime": encode_time(120), "speed": 1}
    body = {
        "player": "kodi",
        "action": action,
        "status": {"item": {"file": PATH}, "clock": clock, "session": session},
    }
    return handle_kodi_request(catalog.backend, settings, msgspec.convert(body, KodiRequest))


def create_catalog():
    catalog = FakeCatalog()
    catalog.add_recording(PATH, [make_marker(1, 30)])
    return catalog


def test_history_ends_with_the_playback_session():
    catalog, settings = create_catalog(), PlaybackSettings()
    assert send_request(catalog, settings, "next", 10).seek_s == 30
    assert send_request(catalog, settings, "back", 31, session="2").seek_s is None
    assert send_request(catalog, settings, "back", 31).seek_s == 10


def test_name_of_a_configured_kodi_shares_its_history():
    catalog = create_catalog()
    with FakeKodi() as kodi:
        settings = PlaybackSettings(**kodi.settings)
        kodi.open(PATH)
        kodi.seek(send_request(catalog, settings, "next", 10).seek_s)
        assert PlaybackController(catalog.backend, settings).perform_action("back").position_s == 10


def test_play_pause_returns_the_state_to_set():
    assert send_request(create_catalog(), PlaybackSettings(), "play-pause", 10).is_paused is True
