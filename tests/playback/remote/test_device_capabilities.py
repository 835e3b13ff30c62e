"""`evdev = ["auto"]`, on a simulated sysfs whose devices are FIFOs."""

import os

import pytest

from benchmarks.harness.remotes import FakeInputDevice
from highlightd.playback.remote import device_capabilities
from highlightd.playback.remote.device_capabilities import BITS_PER_WORD
from highlightd.playback.remote.input_devices import find_input_devices
from highlightd.playback.remote.key_map import KEY_CODES
from highlightd.playback.settings import RemoteSettings
from tests.playback.remote.test_listener import run_listener

KEYBOARD = set(range(1, 128))
BLUE, F2, LEFT_BUTTON = KEY_CODES["KEY_BLUE"], KEY_CODES["KEY_F2"], 272
DEVICES = {
    "event0": {KEY_CODES["KEY_POWER"]},
    "event1": KEYBOARD,
    "event2": {LEFT_BUTTON},
    "event3": {KEY_CODES["KEY_OK"], BLUE, F2},  # An infrared receiver on a GPIO pin, or HDMI-CEC.
    "event4": KEYBOARD | {BLUE},  # A Bluetooth remote whose descriptor includes a keyboard.
    "event5": {KEY_CODES["KEY_NEXTSONG"]},
    "event6": set(),
}


@pytest.fixture(autouse=True)
def sysfs(tmp_path, monkeypatch):
    monkeypatch.setattr(device_capabilities, "SYSFS_INPUT_DIRECTORY", tmp_path / "sys")
    monkeypatch.setattr(device_capabilities, "DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr("highlightd.playback.remote.listener.RESCAN_INTERVAL_S", 0.05)
    for name, codes in DEVICES.items():
        bitmap = sum(1 << code for code in codes)
        shifts = reversed(range(0, bitmap.bit_length() or 1, BITS_PER_WORD))
        (directory := tmp_path / "sys" / name / "device/capabilities").mkdir(parents=True)
        (directory / "key").write_text(
            " ".join(f"{(bitmap >> shift) % 2**BITS_PER_WORD:x}" for shift in shifts) + "\n"
        )


@pytest.mark.parametrize(
    ("keys", "expected_names"),
    [({}, ["event3", "event4"]), ({"KEY_NEXTSONG": "next", "KEY_3": "more"}, ["event3", "event4", "event5"])],
)
def test_devices_that_can_send_a_bound_key_are_found(keys, expected_names):
    paths = find_input_devices(RemoteSettings(evdev=["auto"], keys=keys))
    assert [os.path.basename(path) for path in paths] == expected_names


@pytest.mark.parametrize(("is_listed", "expected_actions"), [(False, ["next"]), (True, ["more", "next"])])
def test_typing_is_ignored_unless_the_keyboard_is_listed(tmp_path, is_listed, expected_actions):
    path = tmp_path / "event4"
    with (
        run_listener(evdev=[*[str(path)] * is_listed, "auto"]) as receive_actions,
        FakeInputDevice(path) as device,
    ):
        device.press_key(F2)
        device.press_key(BLUE)
        assert receive_actions(len(expected_actions)) == expected_actions
