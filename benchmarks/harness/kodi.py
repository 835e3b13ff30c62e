"""Runs real Kodi under Xvfb."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.programs import MissingProgramError, find_program
from highlightd.errors import HighlightdError
from highlightd.playback.players.kodi import connect_kodi

HOME_WINDOW_ID, QUESTION_WINDOW_ID = 10000, 10100
PROMPT_INTERVAL_S = 0.7
"""At start-up, the home window shows for less than this between two prompts."""
TIME_UNITS_S = {"hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}


def decode_time(value):
    return sum(value.get(unit, 0) * size_s for unit, size_s in TIME_UNITS_S.items())


def encode_time(time_s):
    seconds = int(time_s)
    return dict(
        zip(
            TIME_UNITS_S,
            (seconds // 3600, seconds // 60 % 60, seconds % 60, int(time_s % 1 * 1000)),
            strict=True,
        )
    )


class KodiAddressMixin:
    """The command-line flags and [playback] keys that select this player."""

    port = 0

    @property
    def flags(self):
        return ["--kodi", f"127.0.0.1:{self.port}"]

    @property
    def settings(self):
        return {"kodi": f"127.0.0.1:{self.port}"}


def find_kodi_executable():
    paths = [*Path("/usr/lib").glob("*/kodi/kodi.bin"), *Path("/usr/lib").glob("kodi/kodi.bin")]
    if not paths:
        raise MissingProgramError("kodi.bin")
    return paths[0]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RealKodi(KodiAddressMixin):
    """Kodi with a private X server and PulseAudio server, and its network services disabled."""

    def __init__(self, userdata=None, *, screen_size="160x120", addon_zip=None, log_level=0):
        """`userdata` maps paths within Kodi's userdata directory to the text of additional files.

        `addon_zip` is the path of an add-on to unpack. It remains disabled until `set_addon_enabled`.
        A `log_level` of 1 adds debug messages to `log`.
        """
        self._userdata, self._screen_size, self._addon_zip = userdata or {}, screen_size, addon_zip
        self._log_level = log_level

    def __enter__(self):
        self.home = Path(tempfile.mkdtemp(prefix="kodi-"))
        self.log_path = self.home / ".kodi" / "temp" / "kodi.log"
        self.port = find_free_port()
        self._stack, self._client = ExitStack(), None
        self._stack.callback(shutil.rmtree, self.home, ignore_errors=True)
        try:
            self._start_kodi()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_):
        self._stack.close()

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def call(self, method, **params):
        self._client = self._client or self._stack.enter_context(
            closing(connect_kodi(("127.0.0.1", self.port)))
        )
        return self._client.call_method(method, **params)

    def open(self, item):
        if self.call("Player.GetActivePlayers"):
            self.call("Player.Stop", playerid=1)
            wait_until(lambda: not self.call("Player.GetActivePlayers"), "Kodi to stop")
        self.call("Player.Open", item=item if isinstance(item, dict) else {"file": str(item)})
        wait_until(self._is_playing, "Kodi to play")
        self.set_paused(True)

    def set_paused(self, paused):
        self.call("Player.PlayPause", playerid=1, play=not paused)

    def seek(self, time_s):
        self.call("Player.Seek", playerid=1, value={"time": encode_time(time_s)})
        wait_until(lambda: abs(self.get_position_s() - time_s) < 1.5, f"Kodi to reach {time_s}")

    def get_position_s(self):
        return decode_time(self.call("Player.GetProperties", playerid=1, properties=["time"])["time"])

    def get_window_id(self):
        return self.call("GUI.GetProperties", properties=["currentwindow"])["currentwindow"]["id"]

    def set_addon_enabled(self, addon_id, is_enabled):
        self.call("Addons.SetAddonEnabled", addonid=addon_id, enabled=is_enabled)

    def press_key(self, button):
        """Press a remote control's button, which passes through the key maps as one from HDMI-CEC does."""
        self.call("Input.ButtonEvent", button=button, keymap="R1")

    def _start_process(self, *command, **options):
        process = subprocess.Popen(
            command, stderr=subprocess.DEVNULL, **{"stdout": subprocess.DEVNULL} | options
        )
        self._stack.enter_context(process)
        self._stack.callback(process.terminate if command[0].endswith("Xvfb") else process.kill)
        return process

    def _start_kodi(self):
        settings = {"general.addonupdates": 2, "services.esport": find_free_port()}
        for name in (
            "services.zeroconf",
            "services.upnp",
            "services.wsdiscovery",
            "lookandfeel.enablerssfeeds",
        ):
            settings[name] = "false"
        userdata = self.home / ".kodi" / "userdata"
        (userdata / "keymaps").mkdir(parents=True)
        for name, text in self._userdata.items():
            (userdata / name).write_text(text)
        if self._addon_zip:
            shutil.unpack_archive(self._addon_zip, self.home / ".kodi" / "addons", "zip")
        rows = "".join(f'<setting id="{name}">{value}</setting>' for name, value in settings.items())
        (userdata / "guisettings.xml").write_text(f'<settings version="2">{rows}</settings>')
        (userdata / "advancedsettings.xml").write_text(
            f"<advancedsettings><jsonrpc><tcpport>{self.port}</tcpport></jsonrpc>"
            f"<loglevel>{self._log_level}</loglevel></advancedsettings>"
        )
        xvfb_options = ["-displayfd", "1", "-screen", "0", f"{self._screen_size}x24", "-nolisten", "tcp"]
        display = self._start_process(
            find_program("Xvfb"), *xvfb_options, stdout=subprocess.PIPE
        ).stdout.readline()
        self.display = f":{int(display)}"
        pulse_socket = self.home / "sound"
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home),
            "DISPLAY": self.display,
            "PULSE_SERVER": f"unix:{pulse_socket}",
            "TZ": "UTC",
            "LP_NUM_THREADS": "1",
        }
        modules = [
            "-L",
            "module-null-sink",
            "-L",
            f"module-native-protocol-unix socket={pulse_socket} auth-anonymous=1",
        ]
        self._start_process(
            find_program("pulseaudio"), "-n", "--exit-idle-time=-1", *modules, env=environment
        )
        wait_until(pulse_socket.is_socket, "PulseAudio to start")
        self.process = self._start_process(str(find_kodi_executable()), "--windowing=x11", env=environment)
        wait_until(self._is_ready, "Kodi to start")

    def _is_playing(self):
        with suppress(HighlightdError):
            return self.get_position_s() > 0.3
        return False

    def _is_ready(self):
        with suppress(HighlightdError):
            if was_home := self.get_window_id() == HOME_WINDOW_ID:
                time.sleep(PROMPT_INTERVAL_S)
            window_id = self.get_window_id()
            if window_id == QUESTION_WINDOW_ID:
                self.call("Input.Back")  # Dismiss the prompt to enable an installed add-on.
            return window_id == HOME_WINDOW_ID and was_home
        return False
