"""The script in real mpv."""

import shutil
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from benchmarks.harness.addons import run_install, start_mpv_with_script
from benchmarks.harness.daemon import DaemonProcess, wait_until
from benchmarks.harness.mpv import HEADLESS_OPTIONS, IDLE_OPTIONS, MpvObserver
from benchmarks.harness.programs import find_program
from highlightd.addons.mpv.script import DEFAULT_KEYS, SCRIPT_FILE_NAME
from tests.addons.helpers import send_command, wait_for_notice, wait_for_player, wait_for_position
from tests.support.playback_fixtures import require_current_mpv

OWN_CHAPTERS = [{"title": "First half", "time": 0.0}, {"title": "Second half", "time": 60.0}]


@pytest.fixture(scope="module", params=["debian", pytest.param("current", marks=pytest.mark.soak)])
def running_mpv(request, daemon):
    program = require_current_mpv() if request.param == "current" else None
    with start_mpv_with_script(daemon, program=program) as mpv:
        yield mpv


@pytest.fixture
def mpv(running_mpv, match_path):
    running_mpv.set_paused(True)
    running_mpv.open(match_path)
    return running_mpv


def get_chapter_times_s(mpv):
    return [chapter["time"] for chapter in mpv.get_property("chapter-list")]


def find_bridge_pids(runtime_dir):
    pids = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            command_line = path.read_bytes()
            if b"highlightd.addons.mpv.bridge" in command_line and bytes(runtime_dir) in command_line:
                pids.append(int(path.parent.name))
    return pids


def test_default_keys_replace_none_of_mpvs_own(mpv):
    own_keys = {each["key"] for each in mpv.get_property("input-bindings") if each["section"] == "default"}
    assert "PGUP" in own_keys
    assert own_keys.isdisjoint(DEFAULT_KEYS)


def test_quick_presses_are_each_handled_in_order(mpv, starts_s):
    for key in "nnnU":
        mpv.press_key(key)
    wait_for_notice(mpv, "Back")
    wait_for_position(mpv, starts_s[1])


def test_held_key_skips_once(mpv, starts_s):
    for command in ("keydown", "keyup"):
        mpv.send_command(command, "n")
    mpv.press_key("Ctrl+z")
    wait_for_notice(mpv, "No correction to undo")
    wait_for_position(mpv, starts_s[0])


def test_digest_advances_without_further_presses(mpv, starts_s):
    mpv.press_key("D")
    wait_for_position(mpv, starts_s[0])
    mpv.seek(starts_s[1] - 5)
    mpv.set_paused(False)
    wait_for_position(mpv, starts_s[1] + 1, tolerance_s=1.5)
    mpv.press_key("D")
    wait_for_notice(mpv, "Digest off")


def test_chapters_follow_corrections_and_the_files_own_are_restored(mpv, daemon, match_path, starts_s):
    mpv.send_command("set_property", "chapter-list", OWN_CHAPTERS)
    mpv.press_key("C")
    wait_for_notice(mpv, "chapters on")
    assert get_chapter_times_s(mpv) == pytest.approx(starts_s, abs=0.1)
    daemon.client.reject_highlight(match_path, starts_s[1] + 1)
    wait_until(lambda: get_chapter_times_s(mpv) == pytest.approx(starts_s[::2], abs=0.1), "two chapters")
    mpv.press_key("C")
    wait_for_notice(mpv, "chapters off")
    assert mpv.get_property("chapter-list") == OWN_CHAPTERS


def test_chapters_are_requested_again_for_each_file(mpv, match_path):
    mpv.press_key("C")
    wait_for_notice(mpv, "chapters on")
    mpv.open(match_path)
    mpv.press_key("n")
    wait_for_notice(mpv, "Next highlight")
    assert get_chapter_times_s(mpv) == []


def test_unwatched_file_and_unknown_action_are_reported(mpv, match_path, tmp_path):
    mpv.open(shutil.copy(match_path, tmp_path))
    for key in "nC":
        mpv.send_command("script-binding", "highlightd/misspelt")
        wait_for_notice(mpv, "Unknown highlightd action")
        mpv.press_key(key)
        wait_for_notice(mpv, "does not watch")


def test_input_conf_overrides_the_default_keys(daemon, match_path, tmp_path):
    (tmp_path / "input.conf").write_text("n show-text mine\nPGUP script-binding highlightd/next\n")
    with start_mpv_with_script(daemon, f"--input-conf={tmp_path / 'input.conf'}") as mpv:
        mpv.open(match_path)
        mpv.press_key("n")
        mpv.press_key("PGUP")
        wait_for_notice(mpv, "Next highlight")
        assert mpv.notices == ["mine", "Next highlight"]
        # The history is shared with commands that use mpv's socket.
        assert daemon.run_cli("back", *mpv.flags).stdout == "Back\n"


def test_phone_page_controls_an_mpv_without_a_socket(daemon, http, match_path, starts_s):
    run_install(daemon, "mpv")
    options = [f"--script={daemon.directory / SCRIPT_FILE_NAME}", "--script-opts=highlightd-player=Study"]
    command = [find_program("mpv"), *HEADLESS_OPTIONS, *IDLE_OPTIONS, *options, match_path]
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        wait_for_player(http, "Study", "paused")
        assert send_command(http, "press", player="Study", action="next") == "Next highlight"
        (socket_path,) = daemon.runtime_dir.glob("mpv/*.sock")
        assert socket_path.parent.stat().st_mode & 0o077 == 0
        mpv = MpvObserver(socket_path)
        wait_for_position(mpv, starts_s[0])
        mpv.press_key("U")
        wait_for_position(mpv, 0)
    wait_for_player(http, "Study", None)
    assert not socket_path.exists()


def test_stopped_daemon_is_reported_and_the_bridge_exits_with_mpv(match_path, tmp_path):
    daemon = DaemonProcess(tmp_path)
    with closing(daemon), start_mpv_with_script(daemon) as mpv:
        mpv.open(match_path)
        mpv.press_key("n")
        wait_for_notice(mpv, "highlightd is not running")
        assert len(find_bridge_pids(daemon.runtime_dir)) == 1
    wait_until(lambda: not find_bridge_pids(daemon.runtime_dir), "the bridge to exit")
