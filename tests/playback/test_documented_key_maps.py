"""Run the key maps in docs/playback.md verbatim, with a stub `highlightd` that logs its arguments."""

import os
import re

import pytest

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import RealKodi
from benchmarks.harness.mpv import MpvProcess
from tests.support.requirements import PROJECT_DIR

FULL_SCREEN_VIDEO_WINDOW_ID = 12005


def read_documented_snippet(substring):
    blocks = re.findall(r"```\w*\n(.*?)```", (PROJECT_DIR / "docs" / "playback.md").read_text(), re.DOTALL)
    return next(block for block in blocks if substring in block)


@pytest.fixture
def call_log(tmp_path, monkeypatch):
    log, program = tmp_path / "calls", tmp_path / "highlightd"
    log.touch()
    program.write_text(f'#!/bin/sh\necho "$@" >> "{log}"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return log


def test_mpv_key_map_passes_the_ipc_socket(call_log, tmp_path):
    (tmp_path / "input.conf").write_text(read_documented_snippet("PGUP"))
    with MpvProcess(f"--input-conf={tmp_path / 'input.conf'}") as mpv:
        mpv.send_command("keypress", "END")
        assert wait_until(call_log.read_text) == f"press digest --mpv {mpv.socket_path}\n"


@pytest.mark.soak
def test_kodi_key_map_runs_the_command(call_log, recording_path):
    script = read_documented_snippet("import subprocess").replace(
        '"highlightd"', repr(str(call_log.with_name("highlightd")))
    )
    userdata = {"highlightd.py": script, "keymaps/highlightd.xml": read_documented_snippet("RunScript")}
    with RealKodi(userdata) as kodi:
        kodi.open(recording_path)
        wait_until(lambda: kodi.get_window_id() == FULL_SCREEN_VIDEO_WINDOW_ID)
        kodi.call("Input.ButtonEvent", button="blue", keymap="R1")
        assert wait_until(call_log.read_text) == "press next --kodi 127.0.0.1\n"
