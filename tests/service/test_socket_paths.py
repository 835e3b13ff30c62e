"""How clients locate the daemon's sockets."""

import json
import os
import subprocess

import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess
from highlightd import paths
from highlightd.client import Client


@pytest.mark.parametrize("name", ["deep" * 40, os.fsdecode(b"F\xfcrth")], ids=["long", "not-utf-8"])
def test_clients_connect_when_the_runtime_dir_does_not_fit_a_socket_address(tmp_path, name):
    daemon = DaemonProcess(tmp_path)
    daemon.runtime_dir.rmdir()
    daemon.runtime_dir = tmp_path / name / "run"
    daemon.client = Client(daemon.runtime_dir, timeout_s=20)
    command = [*HIGHLIGHTD_COMMAND, "events", "--json", "--runtime-dir", daemon.runtime_dir]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as subscriber:
        try:
            assert b"waiting" in subscriber.stderr.readline()
            with daemon:
                assert json.loads(daemon.run_cli("status", "--json").stdout)["pid"] == daemon.process.pid
                assert json.loads(subscriber.stdout.readline())["type"] == "heartbeat"
                assert (daemon.runtime_dir / "requests.sock").is_socket()
        finally:
            subscriber.terminate()


def test_user_daemon_takes_precedence_over_the_system_daemon(shared_daemon, tmp_path, monkeypatch):
    runtime_dir = shared_daemon.runtime_dir
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime_dir))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(paths, "SYSTEM_RUNTIME_DIR", tmp_path / "absent")
    with pytest.raises(paths.DaemonUnreachableError, match="no daemon is running"):
        paths.find_daemon()
    monkeypatch.setattr(paths, "SYSTEM_RUNTIME_DIR", runtime_dir)
    assert paths.find_daemon() == runtime_dir
    (runtime_dir / "highlightd").symlink_to(runtime_dir)
    assert paths.find_daemon() == paths.get_default_runtime_dir() == runtime_dir / "highlightd"
    for socket_name in (paths.REQUEST_SOCKET_NAME, paths.EVENT_SOCKET_NAME):
        assert (runtime_dir / socket_name).stat().st_mode & 0o777 == 0o660
