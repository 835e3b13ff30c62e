"""The relay's limits, and add-ons that disconnect."""

import pytest

from highlightd.addons.kodi import relay as relay_module
from highlightd.addons.kodi.messages import KodiPoll
from highlightd.addons.kodi.relay import MAX_ADDON_COUNT, KodiRelay
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.settings import PlaybackSettings
from highlightd.protocol import RequestRefusedError
from tests.support.fake_catalog import FakeCatalog


def test_command_that_timed_out_is_never_delivered(monkeypatch):
    relay, poll = KodiRelay(PlaybackSettings()), KodiPoll(player="Lounge", instance="1")
    relay.handle_poll(poll)
    (endpoint,) = relay.list_endpoints()
    monkeypatch.setattr(relay_module, "COMMAND_TIMEOUT_S", 0.05)
    monkeypatch.setattr(relay_module, "POLL_TIMEOUT_S", 0.01)
    with pytest.raises(PlayerUnavailableError, match="did not respond"):
        endpoint.connect().set_paused(True)
    assert relay.list_endpoints() == []
    assert [relay.handle_poll(poll).is_paused for _ in range(2)] == [None, None]


def test_equal_names_are_numbered_up_to_the_limit(monkeypatch):
    relay = KodiRelay(PlaybackSettings())
    for index in range(MAX_ADDON_COUNT):
        relay.handle_poll(KodiPoll(player="Kodi", instance=str(index)))
    with pytest.raises(RequestRefusedError, match="already connected"):
        relay.handle_poll(KodiPoll(player="Kodi", instance="excess"))
    controller = PlaybackController(FakeCatalog().backend, PlaybackSettings())
    controller.add_discovery(relay.list_endpoints)
    monkeypatch.setattr(relay_module, "COMMAND_TIMEOUT_S", 0.01)
    assert [player.name for player in controller.list_players()][:3] == ["Kodi", "Kodi (2)", "Kodi (3)"]
