"""Capture through real PortAudio from a private PulseAudio server."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from highlightd.sources.base import SAMPLE_RATE_HZ
from tests.sources.pulse_audio import TIMEOUT_S, PulseAudioSandbox


class CaptureProcess:
    """Runs `capture_reporter` in `sandbox` and accumulates its reports."""

    def __init__(self, sandbox, checkpoint=None):
        command = sys.executable, "-m", "tests.sources.capture_reporter", "television", json.dumps(checkpoint)
        self.process = sandbox.spawn_process(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.position_s = checkpoint["taken"] / SAMPLE_RATE_HZ if checkpoint else 0.0
        self.loud_positions_s = []

    @property
    def bursts_s(self):
        return np.array(self.loud_positions_s)[np.diff(self.loud_positions_s, prepend=-9) > 0.8]

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            self.report = json.loads(self.process.stdout.readline())
            self.loud_positions_s += [
                self.position_s + offset_s for offset_s in self.report["loud_offsets_s"]
            ]
            self.position_s += self.report["duration_s"]
            if condition():
                return
            assert time.monotonic() < deadline, self.report

    def estimate_start_time(self):
        """Return the Unix time of position 0, from the least delayed of the next reports with audio."""
        estimates = []
        for _ in range(8):
            self.wait_until(lambda: self.report["duration_s"])
            estimates.append(self.report["unix_time"] - self.position_s)
        return min(estimates)


@pytest.fixture
def sandbox():
    # tmp_path can exceed the length limit of a Unix socket's path.
    with tempfile.TemporaryDirectory() as home_directory, ExitStack() as exit_stack:
        yield PulseAudioSandbox(Path(home_directory), exit_stack)


def run_python(sandbox, code):
    process = sandbox.spawn_process(sys.executable, "-c", code, stdout=subprocess.PIPE)
    return process.communicate(timeout=TIMEOUT_S)[0]


def test_burst_spacing_is_preserved_across_a_stall(sandbox):
    sandbox.start_server()
    capture = CaptureProcess(sandbox)
    capture.wait_until(lambda: capture.position_s)
    sandbox.play_signal(8, (0.5, 6.5))
    capture.wait_until(lambda: capture.loud_positions_s)
    capture.process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    capture.process.send_signal(signal.SIGCONT)
    capture.wait_until(lambda: len(capture.bursts_s) == 2)
    assert np.diff(capture.bursts_s) == approx([6], abs=0.5)


def test_lost_device_is_reopened_without_shifting_positions(sandbox):
    sandbox.start_server()
    capture = CaptureProcess(sandbox)
    start_time = capture.estimate_start_time()
    sandbox.server.kill()
    capture.wait_until(lambda: "cannot capture" in capture.report["faults"])
    sandbox.start_server()
    assert capture.estimate_start_time() == approx(start_time, abs=0.5)
    assert "the capture device was lost (at" in capture.report["faults"]
    assert "overrun or an interruption" in capture.report["faults"]
    assert "cannot capture" not in capture.report["faults"]


def test_missing_device_is_retried_and_resume_fills_the_downtime(sandbox):
    capture = CaptureProcess(sandbox)
    capture.wait_until(lambda: "cannot capture from 'television'" in capture.report["faults"])
    sandbox.start_server()
    start_time = capture.estimate_start_time()
    capture.process.kill()
    time.sleep(1)
    resumed = CaptureProcess(sandbox, capture.report["checkpoint"])
    assert resumed.estimate_start_time() == approx(start_time, abs=0.5)


DEVICE_CHECK_SCRIPT = """
from highlightd.sources.capture import get_capture_error
print(get_capture_error("television"), get_capture_error("absent"))
"""


def test_get_capture_error_names_a_missing_device(sandbox):
    sandbox.start_server()
    output = run_python(sandbox, DEVICE_CHECK_SCRIPT)
    assert output.startswith("None cannot capture from 'absent': No input device")


OVERRUN_SCRIPT = """
import time
from highlightd.sources import capture, capture_device
assert capture_device._QUEUE_DURATION_S > 0.5
capture_device._QUEUE_DURATION_S = 0.5
source = capture.open_capture("television")
def read_available_s():
    return sum(len(block.samples) for block in iter(source.read, None)) / 16000
position_s, start_times = 0, []
for sleep_s in [0.1] * 15 + [2.5] + [0.1] * 15:
    time.sleep(sleep_s)
    position_s += read_available_s()
    start_times.append(time.monotonic() - position_s if position_s else float("inf"))
source.mark_complete()
read_available_s()
print(min(start_times[-10:]) - min(start_times[:15]), source.is_exhausted, source.faults)
source.close()
"""


def test_overrun_is_reported_without_shifting_positions(sandbox):
    sandbox.start_server()
    shift_s, is_exhausted, faults = run_python(sandbox, OVERRUN_SCRIPT).split(maxsplit=2)
    assert float(shift_s) == approx(0, abs=0.5)
    assert is_exhausted == "True"
    assert "lost to an overrun" in faults
