"""The steps of `highlightd demo`: start a daemon, write a recording, then skip through it with `next`."""

import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from highlightd.cli.output import format_cues, format_marker_table, format_position, print_warnings
from highlightd.client import Client, DaemonUnreachableError, Subscription
from highlightd.demo.match import generate_match
from highlightd.demo.recorder import Recorder
from highlightd.errors import HighlightdError
from highlightd.markers import DEFAULT_THRESHOLD
from highlightd.protocol import Announcement, MarkerChanged
from highlightd.selection import filter_by_score
from highlightd.sources.base import SAMPLE_RATE_HZ, AudioSource
from highlightd.sources.recording import open_recording
from highlightd.text import make_printable

MATCH_DURATION_S = 150.0
GOAL_TIMES_S = (35.0, 80.0, 125.0)
SPEED_FACTOR = 20
MAX_WALL_TIME_S = 15.0
"""A long recording is written faster than `SPEED_FACTOR`, to finish within this time."""
SLOW_START_NOTICE_S = 5.0
POLL_INTERVAL_S = 0.1
HIGHLIGHTD_COMMAND = (sys.executable, "-P", "-m", "highlightd")

type ProgressBlocks = Iterator[tuple[NDArray[np.float32], float]]
"""Blocks of samples, each with the progress through the input, from 0 to 1."""


def run_demo(input_path: Path | None, sport: str) -> None:
    """Demonstrate on the audio of `input_path`, or on a simulated match if that is None."""
    if input_path:
        with closing(open_recording(input_path)) as source:
            print(f"Re-recording the audio of {make_printable(input_path)} as a DVR would, at high speed.")
            _run_session(_read_blocks(source), sport)
    else:
        goal_times = ", ".join(map(format_position, GOAL_TIMES_S))
        print(f"This match is simulated: a synthetic commentator and crowd, with goals at {goal_times}.")
        print("The detector receives only the audio. `highlightd demo FILE` uses a recording of your own.")
        _run_session(_generate_blocks(), sport)


def _generate_blocks() -> ProgressBlocks:
    samples = generate_match(MATCH_DURATION_S, GOAL_TIMES_S)
    for offset in range(0, len(samples), SAMPLE_RATE_HZ):
        yield samples[offset : offset + SAMPLE_RATE_HZ], offset / len(samples)


def _read_blocks(source: AudioSource) -> ProgressBlocks:
    while not source.is_exhausted:
        if (block := source.read()) is not None and len(block.samples):
            yield block.samples, source.progress
    print_warnings(source.faults)


def _run_session(blocks: ProgressBlocks, sport: str) -> None:
    with tempfile.TemporaryDirectory(prefix="highlightd-") as directory_name:
        directory = Path(directory_name).resolve()
        with _start_daemon(directory, sport) as client:
            path = directory / "recordings" / "match.ts"
            _record_and_print_highlights(blocks, path, client)
            result = client.markers(path)
            print(f"\n{format_marker_table(result.recording.duration, filter_by_score(result.markers))}")
            _skip_through_highlights(path, directory)


@contextmanager
def _start_daemon(directory: Path, sport: str) -> Iterator[Client]:
    """Yield a client once a daemon in `directory` is ready, and terminate the daemon on exit."""
    (directory / "recordings").mkdir()
    config_path, log_path = directory / "highlightd.toml", directory / "daemon.log"
    config_path.write_text('watch = ["recordings"]\nstate_dir = "."\nruntime_dir = "."\n')
    print("\n$ highlightd serve --watch recordings", flush=True)
    command = [*HIGHLIGHTD_COMMAND, "serve", "--config", str(config_path), "--sport", sport]
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(command, stderr=log_file) as process,
        Client(directory) as client,
    ):
        try:
            notice_at = time.monotonic() + SLOW_START_NOTICE_S
            while not _is_daemon_ready(client):
                if process.poll() is not None:
                    raise HighlightdError(f"the daemon did not start: {make_printable(log_path.read_text())}")
                if time.monotonic() > notice_at:
                    print("The first start compiles the kernels; later starts are faster.", file=sys.stderr)
                    notice_at = math.inf
                time.sleep(POLL_INTERVAL_S)
            yield client
        finally:
            process.terminate()


def _is_daemon_ready(client: Client) -> bool:
    with suppress(DaemonUnreachableError):
        return client.get_status().ready
    return False


def _record_and_print_highlights(blocks: ProgressBlocks, path: Path, client: Client) -> None:
    """Write `blocks` to `path`, and print each new highlight until the analysis is done."""
    printed_ids: set[int] = set()
    started_at = time.monotonic()
    with client.subscribe(history=True) as subscription:
        with Recorder(path) as recorder:
            for samples, progress in blocks:
                recorder.write(samples)
                deadline = started_at + min(recorder.position_s / SPEED_FACTOR, progress * MAX_WALL_TIME_S)
                _print_new_highlights(subscription, printed_ids, recorder.position_s, deadline)
        client.send_announcement(Announcement(event="end", path=path))
        while not any(recording.state == "done" for recording in subscription.recordings.values()):
            deadline = time.monotonic() + POLL_INTERVAL_S
            _print_new_highlights(subscription, printed_ids, recorder.position_s, deadline)
            for recording in client.list_recordings():
                if recording.state == "failed" and not recording.live:
                    raise HighlightdError("; ".join(recording.errors))


def _print_new_highlights(
    subscription: Subscription, printed_ids: set[int], recorded_s: float, deadline: float
) -> None:
    """Poll until `deadline` (monotonic time) has passed and no message is pending."""
    while (messages := subscription.poll(max(deadline - time.monotonic(), 0))) or time.monotonic() < deadline:
        for marker in (message.marker for message in messages if isinstance(message, MarkerChanged)):
            if marker.score >= DEFAULT_THRESHOLD and marker.id not in printed_ids:
                printed_ids.add(marker.id)
                description = f"a highlight from {format_position(marker.start)} ({format_cues(marker)})"
                print(f"  {format_position(recorded_s)} recorded: {description}", flush=True)


def _skip_through_highlights(path: Path, runtime_dir: Path) -> None:
    print("\n$ highlightd next match.ts --at ...")
    command = [*HIGHLIGHTD_COMMAND, "next", str(path), "--json", "--runtime-dir", str(runtime_dir)]
    position_s = 0.0
    while True:
        result = subprocess.run([*command, "--at", str(position_s)], capture_output=True, text=True)
        if result.returncode:
            raise HighlightdError(make_printable(result.stderr.removeprefix("highlightd: ").strip()))
        target_s = json.loads(result.stdout)["position"]
        if target_s is None or target_s <= position_s:
            print(f"  at {format_position(position_s)}: no further highlight")
            return
        print(f"  at {format_position(position_s)}: skip to {format_position(target_s)}", flush=True)
        position_s = target_s
