"""Corrections and named players, through a real daemon, its remote controls and the commands."""

import json

import pytest

from benchmarks.harness.daemon import DaemonProcess, wait_until
from benchmarks.harness.remotes import FakeLircd
from highlightd.playback.backends.daemon import create_daemon_backend
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import ActionRejectedError
from highlightd.playback.settings import fetch_playback_settings
from highlightd.protocol import GetPlaybackSettings
from tests.playback.helpers import perform_actions
from tests.support.fake_catalog import make_marker
from tests.support.jellyfin import API_KEY
from tests.support.playback_fixtures import get_highlight_starts_s, install_match

CONFIG = """
[playback.players.lounge]
kodi = "{kodi}"
[playback.players.nas]
jellyfin = "{jellyfin}"
token_file = "{token_file}"
[remote]
lirc = "{lirc}"
player = "lounge"
players."nas/TV".lirc_remotes = ["bedroom"]
"""


def test_corrections_settings_and_history_of_two_players_survive_a_restart(kodi, jellyfin, tmp_path):
    television = jellyfin.add_session("TV")
    with FakeLircd() as lircd:
        config = CONFIG.format(**kodi.settings, **jellyfin.settings, lirc=lircd.path)
        with DaemonProcess(tmp_path, config=config) as daemon:
            match = daemon.wait_until_done(install_match(daemon.watch_dir / "match.ts"))
            path, (first_s, second_s, _) = match.recording.path, get_highlight_starts_s(match)
            kodi.open(path)
            television.open(path)

            def press_key(key, player, remote_name="mce"):
                notice_count = len(player.notices)
                lircd.press_key(key, remote_name=remote_name)
                return wait_until(lambda: player.notices[notice_count:], lambda: daemon.log)[0]

            keys = ["KEY_F8", "KEY_BLUE", "KEY_F7", "KEY_F7", "KEY_F8", "KEY_CLEAR"]
            assert [press_key(key, kodi) for key in keys] == [
                "No correction to undo",
                "Next highlight",
                "Highlight removed",
                "Highlight already removed",
                "Highlight restored",
                "Highlight removed",
            ]
            assert press_key("KEY_F4", television, "bedroom") == "Lead-in +5 s"
            assert API_KEY.encode() not in bytes(daemon.client.send_request(GetPlaybackSettings()).result)
            assert daemon.stop() == 0
            daemon.start()

            result = daemon.run_cli("next", "--player", "nas/TV", "--json")
            assert json.loads(result.stdout) == {"position": pytest.approx(second_s - 5)}, result.stderr
            assert kodi.get_position_s() == pytest.approx(first_s, abs=0.01)
            assert json.loads(daemon.run_cli("players", "--json").stdout) == [
                {"name": "lounge", "kind": "kodi", "state": "paused"},
                {"name": "nas/TV", "kind": "jellyfin", "state": "paused"},
            ]
            controller = PlaybackController(
                create_daemon_backend(daemon.client), fetch_playback_settings(daemon.client)
            )
            assert controller.perform_action("back", "lounge").position_s == 0
            assert controller.perform_action("next", "lounge").position_s == second_s
            kodi.seek(5)
            assert daemon.run_cli("press", "mark", "--player", "lounge").stdout == "Marked as a highlight\n"
            assert [(each.kind, each.peak) for each in daemon.client.get_corrections(path)][1:] == [
                ("mark", 5)
            ]
            assert API_KEY not in daemon.log


@pytest.mark.parametrize("action", ["mark", "reject", "undo-correction"])
def test_correction_without_the_daemon_gives_the_reason(catalog, kodi, action):
    catalog.add_recording("/match.ts", [make_marker(1, 0)])
    kodi.open("/match.ts")
    with pytest.raises(ActionRejectedError, match="stored by the daemon"):
        perform_actions(catalog, kodi, action)
    assert kodi.notices == ["Corrections need the highlightd service"]
