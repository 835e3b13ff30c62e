import re
from pathlib import Path

from highlightd.playback.remote.key_map import KEY_CODES, KeyMap, KeyPress
from tests.support.requirements import skip_missing


def test_auto_repeat_of_a_setting_key_is_rate_limited():
    key_map = KeyMap({})
    actions = [key_map.resolve_action(KeyPress("KEY_F2", tick > 0, "lirc", tick / 10)) for tick in range(12)]
    assert [tick for tick, action in enumerate(actions) if action == "more"] == [0, 5, 10]


def test_press_received_from_evdev_and_lirc_is_deduplicated():
    key_map = KeyMap({})
    presses = [("401", "evdev", 0.0), ("KEY_BLUE", "lirc", 0.01), ("401", "evdev", 0.1)]
    assert [
        key_map.resolve_action(KeyPress(key, False, device, time_s)) for key, device, time_s in presses
    ] == [
        "next",
        None,
        "next",
    ]


def test_key_codes_match_the_kernel_header():
    header = Path("/usr/include/linux/input-event-codes.h")
    text = header.read_text() if header.exists() else skip_missing("the kernel's headers")
    kernel_codes = {name: int(code, 0) for name, code in re.findall(r"#define (KEY_\w+)\s+(0x\w+|\d+)", text)}
    assert {name: kernel_codes.get(name) for name in KEY_CODES} == KEY_CODES
