import queue
import threading
from contextlib import contextmanager

import pytest

from benchmarks.harness.daemon import TIMEOUT_S
from benchmarks.harness.remotes import FakeInputDevice, FakeLircd
from highlightd.playback.remote.listener import RemoteListener
from highlightd.playback.settings import PlayerRemotes, RemoteSettings

BLUE, YELLOW, VOLUME_UP = 401, 400, 115


@pytest.fixture(autouse=True)
def short_rescan_interval(monkeypatch):
    monkeypatch.setattr("highlightd.playback.remote.listener.RESCAN_INTERVAL_S", 0.05)


@contextmanager
def run_listener(**settings):
    actions = queue.SimpleQueue()
    listener = RemoteListener(RemoteSettings(**settings), lambda action, _player_name: actions.put(action))
    try:
        yield lambda count: [actions.get(timeout=TIMEOUT_S) for _ in range(count)]
    finally:
        listener.stop()


def test_lirc_ignores_repeats_replies_and_invalid_lines_and_reconnects():
    with (
        FakeLircd() as lircd,
        run_listener(lirc=str(lircd.path), keys={"Skip": "next", "key_red": "none"}) as receive_actions,
    ):
        lircd.press_key("KEY_BLUE", repeats=17)
        lircd.send(b"BEGIN\nLIST\n0 00 KEY_GREEN mce\nEND\n\xff\xfe\n" + b"x" * 5000 + b"\n0 00 KEY_YEL")
        lircd.send(b"LOW mce\r\n")
        lircd.press_key("KEY_RED")
        assert receive_actions(2) == ["next", "previous"]
        lircd.disconnect()
        lircd.press_key("SKIP")
        assert receive_actions(1) == ["next"]


def test_evdev_devices_can_be_hot_plugged(tmp_path):
    with run_listener(evdev=[f"{tmp_path}/event*"], keys={"700": "back"}) as receive_actions:
        with FakeInputDevice(tmp_path / "event0") as device:
            device.press_key(VOLUME_UP)
            device.press_key(BLUE, repeats=5)
            device.press_key(BLUE)
            device.press_key(700)
            assert receive_actions(3) == ["next", "next", "back"]
        with FakeInputDevice(tmp_path / "event0") as device:
            device.press_key(YELLOW)
            assert receive_actions(1) == ["previous"]


def test_assigned_remotes_control_their_own_players_independently(tmp_path):
    calls, is_released = queue.SimpleQueue(), threading.Event()

    def perform_action(action, player_name):
        calls.put((action, player_name))
        if player_name == "lounge":
            is_released.wait(2 * TIMEOUT_S)

    players = {"bedroom": PlayerRemotes(evdev=[f"{tmp_path}/event1"])}
    listener = RemoteListener(
        RemoteSettings([f"{tmp_path}/event*"], player="lounge", players=players), perform_action
    )
    try:
        with FakeInputDevice(tmp_path / "event0") as lounge, FakeInputDevice(tmp_path / "event1") as bedroom:
            for device, expected_name in ((lounge, "lounge"), (bedroom, "bedroom")):
                device.press_key(BLUE)
                assert calls.get(timeout=TIMEOUT_S) == ("next", expected_name)
    finally:
        is_released.set()
        listener.stop()
