import time
from pathlib import Path

import pytest

from benchmarks.harness.daemon import wait_until
from highlightd.corrections import apply_corrections, create_rejection
from highlightd.playback.controller import PlaybackController
from highlightd.playback.settings import PlaybackSettings
from highlightd.viewer_schema import DigestState
from tests.playback.helpers import approx_position, get_state_key, load_player_state, perform_actions
from tests.support.fake_catalog import make_marker

SHORT_MARKERS = [
    make_marker(1, 20, length_s=1.5),
    make_marker(2, 40, length_s=1.5, score=0.7),
    make_marker(3, 60, length_s=1.5, score=0.95),
    make_marker(4, 80, length_s=1.5, score=0.6),
]
LONG_MARKERS = [make_marker(1, 20, length_s=25), make_marker(2, 60, length_s=25)]


@pytest.fixture
def start_digest(catalog):
    controllers = []

    def start_controller(player, **settings):
        controllers.append(
            PlaybackController(catalog.backend, PlaybackSettings(**player.settings, **settings))
        )
        player.set_paused(False)
        assert controllers[-1].perform_action("digest").notice == "Digest on"
        return controllers[-1]

    yield start_controller
    for controller in controllers:
        controller.stop()


def test_digest_plays_the_top_highlights_and_the_last_strong_one_in_order(
    catalog, recording_path, any_player, start_digest
):
    catalog.add_recording(recording_path, SHORT_MARKERS)
    any_player.open(recording_path)
    start_digest(any_player, digest_minutes=5 / 60).wait_for_digest()
    state = load_player_state(catalog, any_player)
    _, first_exit_s, second_exit_s = state.jump.origins_s
    assert (21.5 <= first_exit_s < 38, 61.5 <= second_exit_s < 78, state.jump.target_s) == (True, True, 80)
    assert any_player.get_position_s() >= 81.4
    assert state.digest is None


@pytest.mark.parametrize("action", ["digest", "back"])
def test_digest_or_back_action_ends_digest_mode(catalog, recording_path, player, start_digest, action):
    catalog.add_recording(recording_path, LONG_MARKERS)
    player.open(recording_path)
    controller = start_digest(player)
    wait_until(lambda: player.get_position_s() >= 20)
    perform_actions(catalog, player, action)
    controller.wait_for_digest()
    assert player.get_position_s() < (20 if action == "back" else 45)


def test_live_digest_includes_new_markers_and_ends_at_the_live_position(
    catalog, recording_path, player, start_digest
):
    catalog.add_recording(
        recording_path,
        [make_marker(1, 20, length_s=1, final=False)],
        live=True,
        state="analysing",
        duration=22.0 + 3,
    )
    player.open(recording_path)
    controller = start_digest(player)
    wait_until(lambda: player.get_position_s() > 22)
    catalog.update_recording(
        recording_path, [make_marker(1, 20, length_s=2), make_marker(2, 60, length_s=1)], duration=100.0
    )
    controller.wait_for_digest()
    jump = load_player_state(catalog, player).jump
    assert jump.origins_s[-1] >= 61
    assert 90 < jump.target_s <= 97
    wait_until(lambda: player.notices[-1] == "Live")


def test_paused_digest_does_not_seek(catalog, recording_path, kodi, start_digest):
    catalog.add_recording(recording_path, LONG_MARKERS)
    kodi.open(recording_path)
    start_digest(kodi)
    wait_until(lambda: kodi.get_position_s() >= 20)
    kodi.set_paused(True)
    kodi.seek(50)
    time.sleep(1)
    assert kodi.get_position_s() == approx_position(50)
    kodi.set_paused(False)
    wait_until(lambda: load_player_state(catalog, kodi).jump.target_s == 60)


def test_digest_with_an_expired_heartbeat_is_inactive(catalog, recording_path, kodi, start_digest):
    catalog.add_recording(recording_path, LONG_MARKERS)
    kodi.open(recording_path)
    catalog.backend.state_store.update_state(
        get_state_key(kodi),
        digest=DigestState(recording_id=1, started_at=1.0, from_s=0.0, overrides={}),
        digest_heartbeat_at=time.time() - 60,
    )
    start_digest(kodi)
    wait_until(lambda: kodi.get_position_s() >= 20)


def test_digest_ends_when_another_recording_plays(catalog, recording_path, kodi, start_digest):
    catalog.add_recording(recording_path, LONG_MARKERS)
    catalog.add_recording("/other.ts", LONG_MARKERS)
    kodi.open(recording_path)
    controller = start_digest(kodi)
    wait_until(
        lambda: kodi.notices and not getattr(load_player_state(catalog, kodi).jump, "in_progress", True)
    )
    kodi.open("/other.ts")
    controller.wait_for_digest()
    assert kodi.get_position_s() < 20


@pytest.mark.parametrize(
    ("position_s", "settings", "expected_notice"),
    [
        (100, {}, "No more highlights"),
        (0, {"threshold": 0.95}, "No more highlights"),
        (0, {"digest_minutes": 0.1}, "No highlight fits in the digest's time"),
    ],
)
def test_digest_with_nothing_to_play_is_not_started(catalog, kodi, position_s, settings, expected_notice):
    catalog.add_recording("/match.ts", LONG_MARKERS)
    kodi.open("/match.ts")
    kodi.seek(position_s)
    perform_actions(catalog, kodi, "digest", **settings)
    assert (kodi.notices, load_player_state(catalog, kodi).digest) == ([expected_notice], None)


def test_polled_digest_plays_only_highlights_over_the_viewers_threshold(catalog, kodi):
    catalog.add_recording("/match.ts", [make_marker(5, 5, score=0.1), *SHORT_MARKERS])
    kodi.open("/match.ts")
    controller = PlaybackController(catalog.backend, PlaybackSettings(**kodi.settings), is_polled=True)
    controller.update_criteria(threshold=0.8)
    controller.perform_action("digest")
    assert kodi.get_position_s() == 20
    kodi.set_paused(False)
    kodi.seek(22)
    assert controller.advance_digest()
    assert load_player_state(catalog, kodi).jump.target_s == 60
    kodi.seek(62)
    assert not controller.advance_digest()
    with controller.open_context() as context:
        assert (context.digest, context.digest_end.notice) == (None, "End of digest")


def test_digest_leaves_a_highlight_that_is_rejected(catalog, kodi, start_digest):
    catalog.add_recording("/match.ts", LONG_MARKERS)
    kodi.open("/match.ts")
    start_digest(kodi)
    catalog.update_recording(
        Path("/match.ts"), apply_corrections(LONG_MARKERS, [create_rejection(1, LONG_MARKERS[0])])
    )
    jump = wait_until(lambda: (jump := load_player_state(catalog, kodi).jump).target_s == 60 and jump)
    assert jump.origins_s[-1] < LONG_MARKERS[0].end
