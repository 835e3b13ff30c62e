"""End to end: a growing recording, the daemon, and a real player's keys, with the script or the add-on."""

from functools import partial

import pytest

from benchmarks.harness.addons import start_kodi_with_addon, start_mpv_with_script
from benchmarks.harness.broadcast import SimulatedRecorder
from benchmarks.harness.daemon import DaemonProcess, wait_until
from benchmarks.harness.kodi import find_free_port
from tests.addons.helpers import select_menu_entry, wait_for_position
from tests.support.playback_fixtures import (
    MATCH_DURATION_S,
    get_highlight_starts_s,
    get_match_file,
    require_current_mpv,
)

OPENED_AT_S, APPENDED_UNTIL_S = 12, 85


def start_current_mpv_with_script(daemon):
    return start_mpv_with_script(daemon, program=require_current_mpv())


MPV_CONTROLS = ("n", "N", "U", lambda mpv: mpv.press_key("X"))
KODI_CONTROLS = ("blue", "yellow", "green", partial(select_menu_entry, label="Not a highlight"))


@pytest.mark.parametrize(
    ("start_player", "next_key", "previous_key", "back_key", "reject"),
    [
        pytest.param(start_mpv_with_script, *MPV_CONTROLS, id="mpv"),
        pytest.param(start_current_mpv_with_script, *MPV_CONTROLS, id="current-mpv", marks=pytest.mark.soak),
        pytest.param(start_kodi_with_addon, *KODI_CONTROLS, id="kodi", marks=pytest.mark.soak),
    ],
)
def test_rejected_marker_of_a_growing_recording_is_skipped_after_a_restart(
    start_player, next_key, previous_key, back_key, reject, tmp_path
):
    data, remainder_path = get_match_file().read_bytes(), tmp_path / "remainder"
    opened_bytes, appended_bytes = (
        int(len(data) * time_s / MATCH_DURATION_S) for time_s in (OPENED_AT_S, APPENDED_UNTIL_S)
    )
    remainder_path.write_bytes(data[appended_bytes:])
    config = f"[http]\nport = {find_free_port()}"
    with (
        DaemonProcess(tmp_path, config=config, limits={"idle_s": 120}) as daemon,
        start_player(daemon) as player,
    ):
        path = daemon.watch_dir / "match.ts"
        path.write_bytes(data[:opened_bytes])
        player.open(path)
        with path.open("ab") as file:
            file.write(data[opened_bytes:appended_bytes])

        def wait_for_analysis():
            return daemon.wait_for_recording(
                path, lambda result: result.recording.live and result.recording.duration >= APPENDED_UNTIL_S
            )

        remainder_s = MATCH_DURATION_S - APPENDED_UNTIL_S
        with SimulatedRecorder(remainder_path, path, duration_s=remainder_s, speed=0.2) as recorder:
            rejected_s, kept_s = get_highlight_starts_s(wait_for_analysis())
            player.press_key(next_key)
            wait_for_position(player, rejected_s)
            reject(player)
            wait_until(lambda: daemon.client.get_corrections(path), "the rejection")

            daemon.kill()
            daemon.start()
            assert get_highlight_starts_s(wait_for_analysis()) == [kept_s]
            player.seek(0)
            player.press_key(next_key)
            wait_for_position(player, kept_s)
            player.seek(kept_s - 5)
            # Keys are handled in order, so the undo shows that `previous` found no earlier highlight to go to.
            player.press_key(previous_key)
            player.press_key(back_key)
            wait_for_position(player, 0)
            assert recorder.is_alive()
