"""The daemon analyses a sound device through the real PortAudio library."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness.daemon import DaemonProcess
from tests.sources.pulse_audio import PulseAudioSandbox


def test_capture_waits_for_its_device_and_each_daemon_start_creates_a_recording(tmp_path):
    capture_path = "capture:television"
    with tempfile.TemporaryDirectory() as home_directory, ExitStack() as stack:
        sandbox = PulseAudioSandbox(Path(home_directory), stack)
        daemon = stack.enter_context(
            DaemonProcess(tmp_path, "--capture", "television", environment=sandbox.environment)
        )
        daemon.wait_for_recording(capture_path, lambda result: result.recording.errors)
        assert "television" in daemon.run_cli("check", "--capture", "television").stdout
        sandbox.start_server()
        first = daemon.wait_for_recording(
            capture_path, lambda result: result.recording.duration > 0
        ).recording
        assert first.live
        daemon.kill()
        assert daemon.start().client.markers(capture_path).recording.id != first.id
        ended = daemon.wait_until_done(first.path).recording
    assert not ended.live
    assert ended.duration >= first.duration
