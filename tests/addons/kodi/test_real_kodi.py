"""The add-on in real Kodi, operated with a remote control's buttons."""

import socket

import numpy as np
import pytest

from benchmarks.harness.addons import start_kodi_with_addon
from benchmarks.harness.broadcast import run_ffmpeg
from benchmarks.harness.daemon import DaemonProcess, wait_until
from highlightd.addons.kodi.package import ADDON_ID
from tests.addons.helpers import select_menu_entry, send_command, wait_for_player, wait_for_position
from tests.playback.test_vdr_pvr_backend import open_pvr_recording, vdr_port  # noqa: F401
from tests.support.playback_fixtures import MATCH_DURATION_S, get_highlight_starts_s, get_match_file

pytestmark = pytest.mark.soak

SCREEN_WIDTH, SCREEN_HEIGHT = 320, 180
TRACK_ROW, TRACK_LEFT, TRACK_WIDTH = 136, 0.06 * SCREEN_WIDTH, 0.88 * SCREEN_WIDTH
HIGHLIGHT_RGB = (0xFF, 0xB0, 0x20)
PICTURES_WINDOW_ID = 10002
USER_KEY_MAP = f"""<keymap><FullscreenVideo><remote>
    <yellow>Seek(40)</yellow><one>NotifyAll({ADDON_ID},timeline)</one>
</remote></FullscreenVideo></keymap>"""


@pytest.fixture
def kodi(daemon, match_path):
    userdata, screen_size = {"keymaps/gen.xml": USER_KEY_MAP}, f"{SCREEN_WIDTH}x{SCREEN_HEIGHT}"
    with start_kodi_with_addon(daemon, userdata=userdata, screen_size=screen_size) as player:
        player.open(match_path)
        yield player


@pytest.fixture
def recording_path():
    """The recording that `vdr_port` serves."""
    return get_match_file()


def find_bar_starts_s(kodi):
    """Return the position at which each highlight bar starts, in a screenshot."""
    data = run_ffmpeg(
        "-f", "x11grab", "-i", kodi.display, "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    row = np.frombuffer(data, np.uint8).reshape(SCREEN_HEIGHT, SCREEN_WIDTH, 3)[TRACK_ROW]
    is_bar = np.abs(row - np.array(HIGHLIGHT_RGB)).max(axis=1) < 8
    columns = np.flatnonzero(is_bar[1:] & ~is_bar[:-1]) + 1
    return list((columns - TRACK_LEFT) / TRACK_WIDTH * MATCH_DURATION_S)


def test_timeline_is_drawn_on_request_and_keys_work_while_it_is_visible(kodi, starts_s):
    assert find_bar_starts_s(kodi) == []
    select_menu_entry(kodi, "Show the timeline")
    wait_until(lambda: find_bar_starts_s(kodi) == pytest.approx(starts_s, abs=1), "the bars")
    kodi.call("Input.ButtonEvent", button="f4", keymap="KB")
    wait_for_position(kodi, starts_s[0])
    kodi.press_key("one")
    wait_until(lambda: find_bar_starts_s(kodi) == [], "the bars to disappear")


def test_phone_page_controls_kodi_through_the_addon(kodi, http, starts_s):
    wait_until(lambda: len(http.get("/api/remote/players").json) == 1, "other tests' players to disconnect")
    state = wait_until(lambda: (state := http.get("/api/remote/state").json)["playing"] and state)
    assert send_command(http, "press", action="next") == "Next highlight"
    wait_for_position(kodi, starts_s[0])
    kodi.press_key("green")
    wait_for_position(kodi, 0, tolerance_s=3)
    kodi.call("Player.Stop", playerid=1)
    wait_for_player(http, state["player"], "idle")


def test_users_binding_takes_precedence(kodi):
    kodi.press_key("yellow")
    wait_for_position(kodi, 40, tolerance_s=2)


def test_digest_from_the_menu_advances(kodi, starts_s):
    select_menu_entry(kodi, "Play the digest")
    wait_for_position(kodi, starts_s[0])
    kodi.seek(starts_s[1] - 8)
    kodi.set_paused(False)
    wait_until(lambda: kodi.get_position_s() >= starts_s[1], "the jump", timeout_s=6)


def test_addon_stops_during_a_stalled_request_and_restores_the_keys(kodi):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        kodi.set_addon_enabled(ADDON_ID, False)
        key_map_path = kodi.home / ".kodi/userdata/keymaps" / f"00-{ADDON_ID}.xml"
        wait_until(lambda: not key_map_path.exists(), "the add-on to stop")
        settings_path = kodi.home / ".kodi/userdata/addon_data" / ADDON_ID / "settings.xml"
        settings_path.parent.mkdir(exist_ok=True)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        settings_path.write_text(
            f'<settings version="2"><setting id="address">{address}</setting></settings>'
        )
        load_count = kodi.log.count(key_map_path.name)
        kodi.set_addon_enabled(ADDON_ID, True)
        wait_until(lambda: kodi.log.count(key_map_path.name) > load_count, "the add-on to start")
        kodi.press_key("blue")
        listener.settimeout(30)
        with listener.accept()[0], listener.accept()[0]:  # The poll, and the key press.
            kodi.set_addon_enabled(ADDON_ID, False)
            wait_until(lambda: not key_map_path.exists(), "the add-on to stop")
    wait_until(lambda: kodi.press_key("blue") or kodi.get_window_id() == PICTURES_WINDOW_ID, "Kodi's binding")
    assert f"No response from highlightd at {address}" in kodi.log
    assert "didn't stop" not in kodi.log


def test_pvr_item_of_real_vdr_is_resolved(vdr_port, tmp_path):  # noqa: F811
    (directory,) = tmp_path.glob("*/*.rec")
    with (
        DaemonProcess(tmp_path / "daemon", "--watch", directory.parent, config="[http]\nport = 0") as daemon,
        start_kodi_with_addon(daemon) as kodi,
    ):
        first_s, *_ = get_highlight_starts_s(daemon.wait_until_done(directory))
        open_pvr_recording(kodi, vdr_port)
        kodi.press_key("blue")
        wait_for_position(kodi, first_s)
