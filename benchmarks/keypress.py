"""Latency from a key press to a seek while four recordings are analysed, and the run time of `highlightd next`.

The recordings are a simulated match as AC-3 5.1 in a transport stream, written in real time; a real player plays
one of them. A press is timed from its injection (into lircd's socket, or the player's input layer) until the
player starts a seek. Earlier seeks are discarded before each press, and the seek must end at the position that
the key selects. The Kodi row needs Kodi, Xvfb and PulseAudio.
"""

import argparse
import json
import random
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import broadcast
from benchmarks.harness.addons import start_kodi_with_addon, start_mpv_with_script
from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess
from benchmarks.harness.mpv import MpvProcess
from benchmarks.harness.remotes import FakeLircd
from benchmarks.harness.seek_observers import KodiSeekObserver, MpvSeekObserver
from highlightd.demo.match import generate_match
from highlightd.navigation import find_next_highlight, find_previous_highlight
from highlightd.protocol import RecordingMarkers
from highlightd.selection import SelectionCriteria, select_highlights

RECORDING_COUNT = 4
INITIAL_DURATION_S = 120.0
GOAL_INTERVAL_S = 40
PAUSE_RANGE_S = (0.05, 0.25)
# The live recordings last this long per press and per command run, plus the margin.
PRESS_BUDGET_S, COMMAND_BUDGET_S, MARGIN_S = 0.8, 2.0, 45.0
# A seek in a transport stream can end at the next key frame, and playback continues during the check.
POSITION_TOLERANCE_S = 1.5
ACTION_CYCLE = ("next", "next", "previous", "back", "back", "back")
"""Starting from position 0, each of these actions causes a seek."""


class Control(NamedTuple):
    """One way to press keys, and its row in the table."""

    label: str
    keys: dict[str, str]
    """The key of each action."""
    budget_ms: int


CONTROLS = {
    "remote": Control("LIRC to mpv", {"next": "KEY_BLUE", "previous": "KEY_YELLOW", "back": "KEY_GREEN"}, 30),
    "script": Control("mpv script", {"next": "n", "previous": "N", "back": "U"}, 50),
    "addon": Control("Kodi add-on", {"next": "blue", "previous": "yellow", "back": "green"}, 50),
}


def predict_target_s(
    action: str, position_s: float, markers: RecordingMarkers, origins_s: list[float]
) -> float:
    """Return the position that `action` should seek to, and update the undo stack `origins_s`."""
    if action == "back":
        return origins_s.pop()
    highlights = select_highlights(markers.markers, SelectionCriteria())
    if action == "next":
        highlight = find_next_highlight(highlights, position_s, markers.recording)
    else:
        highlight = find_previous_highlight(highlights, position_s)
    if highlight is None:
        raise RuntimeError(f"{action} has no target at {position_s:.1f} s among {len(highlights)} highlights")
    origins_s.append(position_s)
    return highlight.start


def measure_key_presses_ms(
    press_key: Callable[[str], None],
    keys: dict[str, str],
    observer: MpvSeekObserver | KodiSeekObserver,
    get_markers: Callable[[], RecordingMarkers],
    press_count: int,
) -> Iterator[float]:
    """Yield the latency of each press. Raise RuntimeError if its seek does not end at the expected position."""
    rng = random.Random(0)
    origins_s: list[float] = []
    expected_s = 0.0
    for action in islice(cycle(ACTION_CYCLE), press_count):
        if not origins_s:
            observer.player.seek(0)  # Otherwise playback would advance past the highlights over many cycles.
        markers = get_markers()
        # highlightd repeats a seek that ends late, so one press can cause several seeks.
        observer.discard_seeks(rng.uniform(*PAUSE_RANGE_S))
        position_s = observer.player.get_position_s()
        if 0 < expected_s - position_s < POSITION_TOLERANCE_S:
            position_s = expected_s  # The last seek ended early, and highlightd counts its target as reached.
        expected_s = predict_target_s(action, position_s, markers, origins_s)
        pressed_at = time.time()
        press_key(keys[action])
        seek_started_at, actual_s = observer.wait_for_seek()
        if abs(actual_s - expected_s) > POSITION_TOLERANCE_S:
            raise RuntimeError(
                f"the seek after {action} ended at {actual_s:.1f} s; expected {expected_s:.1f} s"
            )
        if seek_started_at < pressed_at:
            raise RuntimeError(f"the seek started {pressed_at - seek_started_at:.3f} s before {action}")
        yield (seek_started_at - pressed_at) * 1000


@contextmanager
def open_control(
    name: str, daemon: DaemonProcess, lircd: FakeLircd, mpv: MpvProcess
) -> Iterator[tuple[Callable[[str], None], MpvSeekObserver | KodiSeekObserver]]:
    """Yield the function that presses a key of `CONTROLS[name]`, and the observer of its player.

    `daemon` needs an [http] table, and must have `lircd` and `mpv` in its configuration.
    """
    match name:
        case "remote":
            lircd.press_key("KEY_UNUSED")  # Blocks until the daemon connects.
            with closing(MpvSeekObserver(mpv)) as observer:
                yield lircd.press_key, observer
        case "script":
            with (
                start_mpv_with_script(daemon, log=False) as player,
                closing(MpvSeekObserver(player)) as observer,
            ):
                yield player.press_key, observer
        case "addon":
            with (
                start_kodi_with_addon(daemon, log_level=1) as player,
                closing(KodiSeekObserver(player)) as observer,
            ):
                yield player.press_key, observer


def format_config(lircd: FakeLircd, mpv: MpvProcess) -> str:
    return f'[playback]\nmpv = "{mpv.socket_path}"\n[remote]\nlirc = "{lircd.path}"\n[http]\nport = 0'


def measure_next_command_ms(
    daemon: DaemonProcess, mpv: MpvProcess, arguments: list[str], run_count: int
) -> Iterator[float]:
    """Yield the wall time of each `highlightd next` process."""
    for _ in range(run_count):
        mpv.seek(0)
        start_time = time.perf_counter()
        result = daemon.run_cli("next", "--json", *arguments)
        elapsed_ms = (time.perf_counter() - start_time) * 1000
        if result.returncode or json.loads(result.stdout)["position"] is None:
            raise RuntimeError(f"`next` returned no position (status {result.returncode}): {result.stderr}")
        yield elapsed_ms


def format_row(name: str, times_ms: list[float], budget: str) -> str:
    median, p99, maximum = np.percentile(times_ms, [50, 99, 100])
    return f"| {name} | {len(times_ms)} | {median:.1f} | {p99:.1f} | {maximum:.1f} | {budget} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=300, help="presses of each control")
    parser.add_argument("--controls", nargs="+", choices=CONTROLS, default=[*CONTROLS])
    parser.add_argument("--runs", type=int, default=20, help="runs of each command")
    parser.add_argument(
        "--program", type=shlex.split, default=HIGHLIGHTD_COMMAND, help="the executable to measure"
    )
    arguments = parser.parse_args()
    press_count = arguments.presses * len(arguments.controls)
    live_s = press_count * PRESS_BUDGET_S + arguments.runs * COMMAND_BUDGET_S + MARGIN_S
    duration_s = INITIAL_DURATION_S + live_s
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        samples = generate_match(duration_s, range(GOAL_INTERVAL_S, int(duration_s) - 15, GOAL_INTERVAL_S))
        data = broadcast.encode_recording(samples, directory / "match.ts").read_bytes()
        initial_size = int(len(data) * INITIAL_DURATION_S / duration_s)
        remainder_path = directory / "remainder"
        remainder_path.write_bytes(data[initial_size:])
        lircd, mpv = stack.enter_context(FakeLircd()), stack.enter_context(MpvProcess(log=False))
        config = format_config(lircd, mpv)
        daemon = stack.enter_context(DaemonProcess(directory, config=config, program=arguments.program))
        paths = [daemon.watch_dir / f"live-{index}.ts" for index in range(RECORDING_COUNT)]
        recorders = []
        for path in paths:
            path.write_bytes(data[:initial_size])
            recorder = broadcast.SimulatedRecorder(remainder_path, path, duration_s=live_s)
            recorders.append(stack.enter_context(recorder))
        for path in paths:
            daemon.wait_for_recording(path, lambda markers: markers.recording.duration > INITIAL_DURATION_S)

        print("| Measure | Count | Median, ms | 99th percentile, ms | Worst, ms | Budget |")
        print("|---|---|---|---|---|---|")
        get_markers = partial(daemon.client.markers, paths[0])
        for name in arguments.controls:
            control = CONTROLS[name]
            with open_control(name, daemon, lircd, mpv) as (press_key, observer):
                observer.player.open(paths[0])
                observer.player.set_paused(False)
                times_ms = list(
                    measure_key_presses_ms(press_key, control.keys, observer, get_markers, arguments.presses)
                )
                observer.player.set_paused(True)
            print(
                format_row(
                    f"Key press to seek: {control.label}",
                    times_ms,
                    f"{control.budget_ms} ms, 99th percentile",
                )
            )
        mpv.open(paths[0])
        mpv.set_paused(False)
        for name, command_arguments in [("next", []), ("next FILE --at 0", [str(paths[0]), "--at", "0"])]:
            times_ms = list(measure_next_command_ms(daemon, mpv, command_arguments, arguments.runs))
            print(format_row(f"`highlightd {name}`", times_ms, "150 ms"))
        if not all(recorder.is_alive() for recorder in recorders):
            raise RuntimeError(f"the {live_s:.0f} s of live recording ended before the measurement did")


if __name__ == "__main__":
    main()
