"""Wall time of the library call, exports and a reel, on a recording and on one ten times as long."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import highlightd
from benchmarks.decoding import AUDIO_OPTIONS, LOOP_S, create_recording
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.markdown import format_table
from benchmarks.timing import measure_wall_s
from highlightd.demo.match import generate_match

SAMPLE_RATE_HZ = 48_000
REEL_MINUTES = 5


def measure_interfaces(directory: Path, minutes: int) -> dict[str, float]:
    """Return seconds by measure. The exports take their markers from a daemon that has analysed the recording."""
    one_minute = (np.repeat(generate_match(LOOP_S, [30]), 3) * 20_000).astype(np.int16)
    samples = np.broadcast_to(np.tile(one_minute, minutes)[:, None], (len(one_minute) * minutes, 2))
    create_recording(source_path := directory / "match.ts", AUDIO_OPTIONS["MP2"], 60 * minutes)
    os.sync()
    highlightd.analyze(one_minute, sample_rate=SAMPLE_RATE_HZ)  # Imports and loads the models.
    times_s = {
        "`highlightd.analyze(path)`": measure_wall_s(partial(highlightd.analyze, source_path)),
        "`highlightd.analyze(array)`, 48 kHz stereo int16": measure_wall_s(
            partial(highlightd.analyze, samples, sample_rate=SAMPLE_RATE_HZ)
        ),
    }
    with DaemonProcess(directory / f"daemon-{minutes}") as daemon:
        path = source_path.rename(daemon.watch_dir / "match.ts")
        daemon.wait_until_done(path, timeout_s=600)
        export = partial(daemon.run_cli, "export", path, check=True)
        for name in ("edl", "cuts", "labels"):
            times_s[f"`export --format {name}`"] = measure_wall_s(partial(export, "--format", name))
        times_s[f"`export --format reel --minutes {REEL_MINUTES}`"] = measure_wall_s(
            partial(
                export, "--format=reel", f"--minutes={REEL_MINUTES}", "-o", directory / f"reel-{minutes}.ts"
            )
        )
        path.unlink()
    return times_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[18, 180], help="the recordings' lengths")
    lengths_min = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as directory:
        results = [measure_interfaces(Path(directory), minutes) for minutes in lengths_min]
    rows = [[name, *(f"{result[name]:.2f}" for result in results)] for name in results[0]]
    print(format_table(["Wall time, s", *(f"{minutes} min" for minutes in lengths_min)], rows))


if __name__ == "__main__":
    main()
