"""A private PulseAudio server whose real-time null sink is the ALSA capture device `television`."""

import os
import subprocess
import time

from scipy.io import wavfile

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ
from tests.sources.signals import generate_signal
from tests.support.requirements import PROJECT_DIR, require_program

ASOUNDRC = 'pcm.television { type pulse; device "tv.monitor"; hint { show on; description "television" } }\n'
TIMEOUT_S = 60


class PulseAudioSandbox:
    """Runs processes with `home_directory` as HOME. `exit_stack` kills them when it closes."""

    def __init__(self, home_directory, exit_stack):
        self.home_directory, self.exit_stack = home_directory, exit_stack
        self.socket_path = home_directory / "socket"
        self.environment = {
            **os.environ,
            "HOME": str(home_directory),
            "XDG_RUNTIME_DIR": str(home_directory),
            "PULSE_SERVER": f"unix:{self.socket_path}",
        }
        (home_directory / ".asoundrc").write_text(ASOUNDRC)

    def spawn_process(self, *command, **options):
        process = subprocess.Popen(command, env=self.environment, cwd=PROJECT_DIR, text=True, **options)
        self.exit_stack.enter_context(process)
        self.exit_stack.callback(process.kill)
        return process

    def start_server(self):
        self.socket_path.unlink(missing_ok=True)
        self.server = self.spawn_process(
            require_program("pulseaudio"),
            *("-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
            "--load=module-null-sink sink_name=tv norewinds=1",
            f"--load=module-native-protocol-unix socket={self.socket_path} auth-anonymous=1",
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + TIMEOUT_S
        while not self.socket_path.exists():
            assert time.monotonic() < deadline, f"{self.socket_path} was not created within {TIMEOUT_S} s"
            time.sleep(0.05)

    def play_signal(self, duration_s, bursts_s):
        path = self.home_directory / "signal.wav"
        wavfile.write(path, SAMPLE_RATE_HZ, generate_signal(duration_s, bursts_s))
        self.spawn_process(require_program("paplay"), "-d", "tv", path)
