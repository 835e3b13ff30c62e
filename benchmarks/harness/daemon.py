"""Runs a real daemon as a subprocess, with its own configuration, state and runtime directories."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from highlightd.client import Client, DaemonUnreachableError, RequestRefusedError

HIGHLIGHTD_COMMAND = (sys.executable, "-m", "highlightd")
TIMEOUT_S = 90
STARTUP_TIMEOUT_S = 600
FAST_LIMITS = {"idle_s": 1, "poll_s": 0.5, "forget_s": 1}


def wait_until(condition, description="the condition", timeout_s=TIMEOUT_S):
    """Poll `condition` and return its first true value. An unreachable daemon or a rejected request counts as false.

    `description` is text for the TimeoutError, or a function that returns it.
    """
    deadline = time.monotonic() + timeout_s
    last_result = None
    while time.monotonic() < deadline:
        try:
            if last_result := condition():
                return last_result
        except (DaemonUnreachableError, RequestRefusedError) as error:
            last_result = error
        time.sleep(0.05)
    description = description() if callable(description) else description
    raise TimeoutError(
        f"timed out after {timeout_s} s waiting for {description}; last result: {last_result!r}"
    )


class DaemonProcess:
    """`with DaemonProcess(tmp_path) as daemon:` starts a daemon that watches `daemon.watch_dir` and waits for it.

    `config` is TOML without the [limits] table, which is FAST_LIMITS overridden by `limits`.
    """

    def __init__(
        self, directory, *arguments, config="", limits=None, environment=None, program=HIGHLIGHTD_COMMAND
    ):
        self.directory = Path(directory).resolve()
        self.watch_dir = self.directory / "recordings"
        self.state_dir = self.directory / "state"
        self.log_file = self.directory / "daemon.log"
        self.watch_dir.mkdir(parents=True, exist_ok=True)
        # Short enough for other clients, such as the C example, to use as a socket address.
        self.runtime_dir = Path(tempfile.mkdtemp(prefix="highlightd-"))
        self.config_file = self.directory / "highlightd.toml"
        limits_table = "".join(f"{key} = {value}\n" for key, value in (FAST_LIMITS | (limits or {})).items())
        self.config_file.write_text(f"{config}\n[limits]\n{limits_table}")
        self.arguments = list(arguments)
        self.environment = dict(environment or {})
        self.program = list(program)
        self.client = Client(self.runtime_dir, timeout_s=20)
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.stop()
        shutil.rmtree(self.runtime_dir, ignore_errors=True)

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    @property
    def serve_command(self):
        directory_options = [
            "--watch",
            self.watch_dir,
            "--state-dir",
            self.state_dir,
            "--runtime-dir",
            self.runtime_dir,
        ]
        return [*self.program, "serve", "--config", self.config_file, *directory_options, *self.arguments]

    def start(self, *, wait=True):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                self.serve_command, stdout=log, stderr=log, env=os.environ | self.environment
            )
        if wait:
            wait_until(self._is_ready, lambda: f"the daemon to be ready: {self.log}", STARTUP_TIMEOUT_S)
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number`, wait for the process, and return its exit status."""
        self.client.close()
        if self.process is None:
            return None
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def run_cli(self, *arguments, **options):
        """Run a client command against this daemon, and return the CompletedProcess."""
        command = [*self.program, *arguments, "--runtime-dir", self.runtime_dir]
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, **options)

    def wait_for_recording(self, path, condition, timeout_s=TIMEOUT_S):
        """Wait until `condition` is true for the RecordingMarkers of `path`, and return them."""
        markers = None

        def poll_markers():
            nonlocal markers
            markers = self.client.markers(path)
            return condition(markers) and markers

        return wait_until(
            poll_markers, lambda: f"{path!r}, whose markers are {markers!r}; log: {self.log}", timeout_s
        )

    def wait_until_done(self, path, timeout_s=TIMEOUT_S):
        return self.wait_for_recording(path, lambda markers: markers.recording.state == "done", timeout_s)

    def _is_ready(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the daemon exited with status {self.process.returncode}: {self.log}")
        status = self.client.get_status()
        return status.ready and status.scanned
