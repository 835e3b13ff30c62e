"""Spellings of `input-ipc-server`, against the socket that real mpv creates."""

import os
import subprocess
from contextlib import closing

import pytest

from benchmarks.harness.daemon import wait_until
from highlightd.playback.mpv_launcher import is_mpv_listening
from highlightd.playback.players.mpv import connect_mpv
from highlightd.playback.players.mpv_socket import get_mpv_state_key
from tests.support.requirements import require_program


@pytest.mark.parametrize("option_value", ["~/m.sock", "~~/m.sock", "~~home/m.sock", "@highlightd-test-PID"])
def test_socket_is_found_where_mpv_creates_it(option_value, tmp_path, monkeypatch):
    option_value = option_value.replace("PID", str(os.getpid()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("MPV_HOME", raising=False)
    (tmp_path / ".config/mpv").mkdir(parents=True)
    command = [
        require_program("mpv"),
        "--idle",
        "--no-terminal",
        "--vo=null",
        f"--input-ipc-server={option_value}",
    ]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: is_mpv_listening(option_value))
            with closing(connect_mpv(option_value)) as mpv:
                assert mpv.run_command("get_property", "pid") == process.pid
        finally:
            process.kill()


def test_spellings_of_one_socket_share_a_state(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert (
        get_mpv_state_key("~/m.sock") == get_mpv_state_key(f"{tmp_path}/m.sock") == f"mpv:'{tmp_path}/m.sock'"
    )
    assert get_mpv_state_key("@name") == "mpv:'@name'"
