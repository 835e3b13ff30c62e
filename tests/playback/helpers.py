"""Helpers shared by the playback tests."""

import pytest

from highlightd.playback.controller import PlaybackController
from highlightd.playback.players.registry import build_player_sources
from highlightd.playback.settings import PlaybackSettings, PlayerSettings


def perform_actions(catalog, player, *actions, **extra_settings):
    """Perform each action with a new controller, and return the seek targets."""
    settings = PlaybackSettings(**player.settings | extra_settings)
    return [
        PlaybackController(catalog.backend, settings).perform_action(action).position_s for action in actions
    ]


def approx_position(position_s):
    return pytest.approx(position_s, abs=0.6)


def get_state_key(player):
    (endpoint,) = build_player_sources(PlaybackSettings(**player.settings)).values()
    return endpoint.state_key


def load_player_state(catalog, player):
    return catalog.backend.state_store.load_state(get_state_key(player))


def build_jellyfin_settings(jellyfin, **player_keys):
    return PlaybackSettings(players={"nas": PlayerSettings(**jellyfin.settings, **player_keys)})
