"""Runs a headless mpv, and inspects it through IPC connections that are independent of highlightd's."""

import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.programs import find_program

HEADLESS_OPTIONS = ("--no-config", "--vo=null", "--ao=null")
IDLE_OPTIONS = (
    "--idle",
    "--pause",
    "--keep-open",
    "--no-terminal",
    "--load-scripts=no",
)
LUA_OPTIONS = ("--osc=no", "--ytdl=no")
"""A build without Lua rejects these."""


class MpvObserver:
    """Queries and controls the mpv that listens on `socket_path`."""

    def __init__(self, socket_path):
        self.socket_path = str(socket_path)

    def send_command(self, *arguments):
        """Send one command on a new connection, and return the reply's data."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(self.socket_path)
            line = json.dumps({"command": arguments}, ensure_ascii=False) + "\n"
            connection.sendall(line.encode(errors="surrogateescape"))
            for line in connection.makefile(errors="surrogateescape"):
                if "event" not in (reply := json.loads(line)):
                    return reply.get("data")
        return None

    def get_property(self, name):
        """Return the property's value, or None if it is unavailable or mpv is unreachable."""
        try:
            return self.send_command("get_property", name)
        except OSError:
            return None

    def get_position_s(self):
        """Wait until no seek is in progress, and return the playback position."""
        return wait_until(self._poll_position, "mpv to finish seeking")[0]

    def seek(self, time_s):
        self.send_command("seek", time_s, "absolute+exact")
        wait_until(lambda: abs(self.get_position_s() - time_s) < 1.5, f"mpv to reach {time_s}")

    def set_paused(self, is_paused):
        self.send_command("set_property", "pause", is_paused)

    def press_key(self, key):
        self.send_command("keypress", key)

    def _poll_position(self):
        """Return None during a seek, and otherwise the position in a list, so that 0.0 is true."""
        time_s = self.get_property("time-pos") if self.get_property("seeking") is False else None
        return None if time_s is None else [time_s]


class MpvProcess(MpvObserver):
    """`with MpvProcess() as mpv: mpv.open(path)`. Playback starts paused."""

    def __init__(self, *options, log=True, program=None):
        """`program` is the path of an mpv other than the one on PATH."""
        self._directory = Path(tempfile.mkdtemp(prefix="mpv-"))
        super().__init__(self._directory / "socket")
        # mpv logs on-screen messages only at the trace level.
        log_options = [f"--log-file={self._directory / 'log'}", "--msg-level=cplayer=trace"] if log else []
        self._options = [*IDLE_OPTIONS, f"--input-ipc-server={self.socket_path}", *log_options, *options]
        self._command = [program] if program else [find_program("mpv"), *LUA_OPTIONS]
        self._process = None
        self.flags = ["--mpv", self.socket_path]
        self.settings = {"mpv": self.socket_path}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._directory)

    def start(self):
        self._process = subprocess.Popen([*self._command, *HEADLESS_OPTIONS, *self._options])
        wait_until(lambda: self.get_property("mpv-version"), "mpv to start")
        return self

    def stop(self):
        self._process.kill()
        self._process.wait()

    def open(self, item):
        self.send_command("stop")
        wait_until(lambda: self.get_property("idle-active"), "mpv to stop")
        self.send_command("loadfile", str(item))
        self.get_position_s()

    @property
    def notices(self):
        """The on-screen messages shown so far."""
        log = (self._directory / "log").read_text(errors="replace")
        return [
            line.split('text="')[1].split('"')[0] for line in log.splitlines() if "command: show-text" in line
        ]
