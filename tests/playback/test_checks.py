"""The checks of [playback] and [remote] that `highlightd check` runs."""

import errno
import fcntl
import os

from benchmarks.harness.remotes import FakeLircd
from highlightd.exports.settings import ExportSettings
from highlightd.integrations import find_integration_problems
from highlightd.playback.checks import find_playback_problems
from highlightd.playback.remote.input_devices import EVIOCGRAB
from highlightd.playback.settings import PlaybackSettings, RemoteSettings


def test_check_reports_each_problem(tmp_path):
    problems = find_integration_problems(
        PlaybackSettings(mpv=f"{tmp_path}/mpv", paths={"smb://nas": f"{tmp_path}/missing"}),
        RemoteSettings(evdev=[f"{tmp_path}/event*", __file__], keys={"KEY_BLEU": "next"}),
        ExportSettings(),
        watch_dirs=[tmp_path],
    )
    causes = ["not a directory", "cannot reach mpv", "no input device", "Not an input device", "KEY_BLEU"]
    assert [cause in problem for cause, problem in zip(causes, problems, strict=True)] == [True] * 5


def test_check_reports_nothing_for_a_valid_configuration(mpv, kodi, tmp_path):
    with FakeLircd() as lircd:
        playback = PlaybackSettings(**mpv.settings, **kodi.settings)
        settings = playback, RemoteSettings(lirc=str(lircd.path)), ExportSettings(formats=["edl"])
        assert find_integration_problems(*settings, watch_dirs=[tmp_path]) == []


def test_check_reports_a_grabbed_device_and_releases_a_free_one(kodi, tmp_path, monkeypatch):
    grab_values = []

    def simulate_ioctl(reader, request, value):
        assert request == EVIOCGRAB
        if reader.path.endswith("grabbed"):
            raise OSError(errno.EBUSY, "Device or resource busy")
        grab_values.append(value)

    for name in ("event-free", "event-grabbed"):
        os.mkfifo(tmp_path / name)
    settings = PlaybackSettings(**kodi.settings), RemoteSettings(evdev=[f"{tmp_path}/event*"])
    assert find_playback_problems(*settings) == []  # A FIFO does not support the request.
    monkeypatch.setattr(fcntl, "ioctl", simulate_ioctl)
    (problem,) = find_playback_problems(*settings)
    assert f"grabbed the remote control '{tmp_path}/event-grabbed'" in problem
    assert grab_values == [1, 0]
