"""The systemd unit and the notification protocol."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, STARTUP_TIMEOUT_S, DaemonProcess, wait_until
from highlightd import paths
from tests.support.fault_injection import inject_faults
from tests.support.match_recordings import write_finished_recording
from tests.support.requirements import PROJECT_DIR, require_program

UNIT_PATH = PROJECT_DIR / "systemd" / "highlightd.service"


def expand_syscall_group(name):
    if not name.startswith("@"):
        return {name}
    listing = subprocess.check_output([require_program("systemd-analyze"), "syscall-filter", name], text=True)
    return set().union(*map(expand_syscall_group, re.findall(r"(?m)^ +(@?[\w-]+)$", listing)))


def test_unit_is_valid_and_hardened(tmp_path):
    systemd_analyze = require_program("systemd-analyze")
    unit_copy = tmp_path / UNIT_PATH.name
    unit_copy.write_text(UNIT_PATH.read_text().replace("/usr/bin/highlightd", sys.executable))
    result = subprocess.run([systemd_analyze, "verify", unit_copy], capture_output=True, text=True)
    warnings = [line for line in result.stderr.splitlines() if UNIT_PATH.name in line]
    assert (result.returncode, warnings) == (0, [])
    subprocess.run([systemd_analyze, "security", "--offline=true", "--threshold=21", UNIT_PATH], check=True)


def test_unit_allows_every_system_call_that_the_daemon_makes(tmp_path):
    allowed_calls = set()
    for negation, names in re.findall(r"(?m)^SystemCallFilter=(~?)(.*)", UNIT_PATH.read_text()):
        listed_calls = set().union(*map(expand_syscall_group, names.split()))
        allowed_calls = allowed_calls - listed_calls if negation else allowed_calls | listed_calls
    trace_path = tmp_path / "trace"
    # Trace only the calls that the unit denies, plus memfd_create to prove that tracing works.
    trace_filter = "trace=!" + ",".join(f"?{name}" for name in allowed_calls - {"memfd_create"})
    strace = [require_program("strace"), "-D", "-f", "--seccomp-bpf", "-e", trace_filter, "-o", trace_path]
    config = '[export]\nformats = ["edl"]'
    with DaemonProcess(tmp_path, config=config, program=[*strace, *HIGHLIGHTD_COMMAND]) as daemon:
        daemon.wait_until_done(write_finished_recording(daemon.watch_dir / "match.ts"))
        wait_until((daemon.watch_dir / "match.edl").exists)
    traced_calls = set(re.findall(r"(?m)^\d+ +(\w+)\(", trace_path.read_text()))
    assert traced_calls == {"memfd_create"}


def test_ready_follows_warm_up_and_the_watchdog_stops_after_repeated_start_failures(tmp_path):
    control_path = tmp_path / "control"
    # A worker blocks until the control file exists, and exits if the file is not empty.
    worker_code = f"""
        import os, time
        while not os.path.exists({str(control_path)!r}):
            time.sleep(0.05)
        if open({str(control_path)!r}).read():
            os._exit(3)
    """
    supervisor_code = "from highlightd.service.worker import monitor; monitor.RESTART_DELAYS_S = (0, 0)"
    environment = inject_faults(tmp_path, worker=worker_code, supervisor=supervisor_code)
    with (
        closing(DaemonProcess(tmp_path, limits={"hang_s": 0.1})) as daemon,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket,
    ):
        notify_socket.bind(str(daemon.runtime_dir / "notify"))
        notify_socket.settimeout(STARTUP_TIMEOUT_S)
        daemon.environment = environment | {
            "NOTIFY_SOCKET": notify_socket.getsockname(),
            "WATCHDOG_USEC": "400000",
        }
        daemon.start(wait=False)
        assert {notify_socket.recv(99) for _ in range(15)} == {b"WATCHDOG=1"}
        assert "warming up" in daemon.run_cli("status").stdout
        control_path.touch()
        while notify_socket.recv(99) != b"READY=1":
            pass
        assert notify_socket.recv(99) == b"WATCHDOG=1"
        assert "hung" not in daemon.log

        control_path.write_text("exit")
        os.kill(daemon.client.get_status().worker_pid, signal.SIGKILL)
        notify_socket.settimeout(1.5)
        with pytest.raises(TimeoutError):
            for _ in range(600):
                notify_socket.recv(99)
        assert "while warming up" in daemon.client.get_status().problems[0]
        assert daemon.stop() == 0
        assert not (daemon.runtime_dir / paths.REQUEST_SOCKET_NAME).exists()
