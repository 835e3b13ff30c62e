"""The problems that `highlightd check` reports."""

import socket

import pytest

from highlightd.cli.main import main
from tests.support.fault_injection import inject_faults


def run_check(directory, capsys, config_text):
    """Return the exit status and the output of `highlightd check`."""
    config_path = directory / "highlightd.toml"
    config_path.write_text(
        config_text if "state_dir" in config_text else f'state_dir = "state"\n{config_text}'
    )
    exit_status = main(["check", "--config", str(config_path), "--runtime-dir", str(directory / "run")])
    return exit_status, capsys.readouterr().out


def test_check_passes_a_valid_configuration_and_creates_no_files(tmp_path, capsys):
    exit_status, output = run_check(tmp_path, capsys, 'watch = ["."]')
    assert (exit_status, output.split(" for ")[0]) == (0, "No problems found")
    assert [path.name for path in tmp_path.iterdir()] == ["highlightd.toml"]


@pytest.mark.parametrize(
    ("worker_code", "expected"),
    [("import os; os._exit(3)", "exit status 3"), ("import sys; sys.modules['av'] = None", "exit status 1")],
)
def test_check_fails_when_the_worker_cannot_start(tmp_path, capsys, monkeypatch, worker_code, expected):
    monkeypatch.setenv("PYTHONPATH", inject_faults(tmp_path, worker=worker_code)["PYTHONPATH"])
    exit_status, output = run_check(tmp_path, capsys, 'watch = ["."]')
    assert (exit_status, output) == (1, f"the worker crashed at start-up ({expected})\n")


def test_check_fails_when_a_port_is_in_use(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        request_port, event_port = first.getsockname()[1], second.getsockname()[1]
        config_text = f"""
            watch = ["."]
            network = {{ address = "127.0.0.1", request_port = {request_port}, event_port = {event_port} }}
        """
        exit_status, output = run_check(tmp_path, capsys, config_text)
    assert exit_status == 1
    assert output == f"cannot listen on 127.0.0.1 port {request_port}: Address already in use\n"


def test_check_lists_every_problem(tmp_path, capsys):
    (tmp_path / "tv").mkdir()
    (tmp_path / "tv" / "external.ts").symlink_to(tmp_path / "highlightd.toml")
    (tmp_path / "key").touch()
    (tmp_path / "key").chmod(0o644)
    config_text = f"""
        watch = ["tv", "absent"]
        state_dir = "key/state"
        analysis.models = "no-models"
        playback.mpv = "{tmp_path}/mpv.sock"
        remote.lirc = "{tmp_path}/lircd"
        network = {{ secret_key_file = "key", allowed_keys = ["{"0" * 40}"] }}
    """
    exit_status, output = run_check(tmp_path, capsys, config_text)
    assert exit_status == 1
    expected_messages = (
        "external.ts links out",
        "absent: No such",
        "is not a directory",
        "no-models",
        "other users can access",
        "mpv.sock",
        "lircd",
    )
    assert [message for message in expected_messages if message not in output] == []
