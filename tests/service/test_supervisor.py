"""The daemon's start-up: directory locks, missing models and imported libraries."""

import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.harness.daemon import STARTUP_TIMEOUT_S, DaemonProcess
from tests.support.fault_injection import inject_faults
from tests.support.match_recordings import write_finished_recording


def test_daemon_runs_without_the_optional_functions_of_os(tmp_path):
    names = ("memfd_create", "pidfd_open", "eventfd", "pipe2", "posix_fadvise", "posix_fallocate")
    removal_code = f"import os\nfor name in {names}: vars(os).pop(name, None)"
    environment = inject_faults(tmp_path, worker=removal_code, supervisor=removal_code)
    with DaemonProcess(tmp_path, environment=environment) as daemon:
        assert daemon.wait_until_done(write_finished_recording(daemon.watch_dir / "match.ts")).markers


@pytest.mark.parametrize("overridden_option", ["--state-dir", "--runtime-dir"])
def test_second_daemon_that_shares_either_directory_fails_to_start(shared_daemon, overridden_option):
    command = [*shared_daemon.serve_command, overridden_option, shared_daemon.runtime_dir / "other"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "another daemon is already using" in result.stderr
    shared_daemon.client.close()
    assert shared_daemon.client.get_status().pid == shared_daemon.process.pid


def test_state_directory_is_private_if_it_holds_the_runtime_directory(tmp_path):
    arguments = ["--runtime-dir", tmp_path / "state/run", "--models", tmp_path / "absent"]
    with closing(DaemonProcess(tmp_path, *arguments)) as daemon:
        daemon.start(wait=False).process.wait(STARTUP_TIMEOUT_S)
    assert daemon.state_dir.stat().st_mode & 0o777 == 0o700


def test_missing_models_abort_start_up_with_a_one_line_error(tmp_path):
    with closing(DaemonProcess(tmp_path, "--models", tmp_path / "absent")) as daemon:
        assert daemon.start(wait=False).process.wait(STARTUP_TIMEOUT_S) == 1
    assert "absent" in daemon.log
    assert daemon.log.count("\n") == 1


def test_only_the_worker_loads_numpy_and_the_decoders(shared_daemon, case_directory):
    shared_daemon.wait_until_done(write_finished_recording(case_directory / "match.ts"))
    status = shared_daemon.client.get_status()
    assert not re.search("/numpy/|/llvmlite/|libavcodec", Path(f"/proc/{status.pid}/maps").read_text())
    assert "libavcodec" in Path(f"/proc/{status.worker_pid}/maps").read_text()
    assert status.kernels in ("jit", "aot")
    assert f"with {status.kernels} kernels" in shared_daemon.run_cli("status").stdout
