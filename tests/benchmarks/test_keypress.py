"""The key-press benchmark attributes each seek to the press that caused it."""

import threading
from functools import partial

import pytest

from benchmarks.harness.broadcast import encode_recording
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.harness.mpv import MpvProcess
from benchmarks.harness.remotes import FakeLircd
from benchmarks.keypress import ACTION_CYCLE, CONTROLS, format_config, measure_key_presses_ms, open_control
from highlightd.demo.match import generate_match

INJECTED_DELAY_S = 0.3


@pytest.fixture(scope="module")
def playback(tmp_path_factory):
    """A daemon with its remote control and mpv, and the path of an analysed match with two highlights."""
    directory = tmp_path_factory.mktemp("keypress")
    match_path = encode_recording(
        generate_match(100, [40, 80]), directory / "match.ts", codec="mp2", channels=1
    )
    with (
        FakeLircd() as lircd,
        MpvProcess(log=False) as mpv,
        DaemonProcess(directory, config=format_config(lircd, mpv)) as daemon,
    ):
        path = match_path.rename(daemon.watch_dir / "match.ts")
        daemon.wait_until_done(path)
        yield daemon, lircd, mpv, path


@pytest.fixture(scope="module", params=["remote", "script", pytest.param("addon", marks=pytest.mark.soak)])
def control(request, playback):
    """The function that presses a key, the player, and the measuring function with its other arguments bound."""
    daemon, lircd, mpv, path = playback
    with open_control(request.param, daemon, lircd, mpv) as (press_key, observer):
        observer.player.open(path)
        measure = partial(
            measure_key_presses_ms,
            keys=CONTROLS[request.param].keys,
            observer=observer,
            get_markers=partial(daemon.client.markers, path),
        )
        yield press_key, observer.player, measure


@pytest.mark.parametrize("is_paused", [False, True], ids=["playing", "paused"])
def test_injected_delay_appears_in_every_measurement_despite_earlier_seeks(control, is_paused):
    press_key, player, measure = control
    player.set_paused(is_paused)

    def press_key_after_delay(key):
        threading.Timer(INJECTED_DELAY_S, press_key, [key]).start()

    press_count = len(ACTION_CYCLE) + 1
    latencies_ms = []
    for latency_ms in measure(press_key_after_delay, press_count=press_count):
        latencies_ms.append(latency_ms)
        player.seek(player.get_position_s())  # A seek that belongs to no press.
    assert len(latencies_ms) == press_count
    assert min(latencies_ms) >= 1000 * INJECTED_DELAY_S


def test_seek_to_wrong_position_is_rejected(control):
    _, player, measure = control
    with pytest.raises(RuntimeError, match=r"ended at 9\d\.\d s; expected"):
        next(measure(lambda key: player.seek(92), press_count=1))
