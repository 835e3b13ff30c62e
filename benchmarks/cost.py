"""The cost table of docs/performance.md: a fresh pip install of this checkout, beside ffmpeg, in one run."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import arm_load, catalog_scale, live
from benchmarks.decoding import (
    AUDIO_OPTIONS,
    DECODE_OPTIONS,
    FFMPEG_COMMAND,
    create_recording,
    prepare_library_run,
)
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.timing import RUN_COUNT, measure_cpu_s, measure_min_cpu_s, measure_wall_s, run_quietly
from deploy.build_support import copy_project

# Each recording's label, key in AUDIO_OPTIONS, file suffix, and required ratio to ffmpeg.
CONTAINER_CASES = (
    ("AC-3 5.1 in a transport stream", "AC-3 5.1", ".ts", 0.5),
    ("MP2 in a transport stream", "MP2", ".ts", 0.5),
    ("AAC in a transport stream", "AAC", ".ts", 1.0),
    ("AAC in Matroska", "AAC", ".mkv", 1.0),
    ("AAC in MP4", "AAC", ".mp4", 1.0),
)
SHORT_RECORDING_S = 900
LIVE_RECORDING_S = 75
ARM_RECORDING_S = 30
BATCH_RECORDING_COUNT = 8


def install_with_pip(directory: Path) -> Path:
    """Follow the README's installation into `directory`, and return the `highlightd` executable."""
    subprocess.run([sys.executable, "-m", "venv", directory / "venv"], check=True)
    run_quietly(directory / "venv/bin/pip", "install", "--quiet", copy_project(directory / "source"))
    return directory / "venv/bin/highlightd"


def measure_first_run(program: Path, recording: Path) -> Iterator[live.Row]:
    """This must be the first use of `program`."""
    first_s, second_s = (measure_cpu_s(partial(run_quietly, program, "analyze", recording)) for _ in range(2))
    yield (
        "The first `analyze` of 15 minutes, over the second",
        f"{first_s / second_s:.2f} ({first_s:.2f} s, {second_s:.2f} s)",
        "1.1",
    )


def measure_batch(program: Path, recording: Path) -> Iterator[live.Row]:
    directory = recording.with_name("batch")
    directory.mkdir()
    for index in range(BATCH_RECORDING_COUNT):
        (directory / f"{index}.ts").hardlink_to(recording)
    wall_times_s = {1: [], 2: []}
    for _ in range(RUN_COUNT):
        for job_count, times_s in wall_times_s.items():
            times_s.append(
                measure_wall_s(partial(run_quietly, program, "analyze", directory, "--jobs", job_count))
            )
    one_s, two_s = map(min, wall_times_s.values())
    yield (
        f"`analyze DIR` of {BATCH_RECORDING_COUNT} recordings: speed-up on two cores (wall time)",
        f"{one_s / two_s:.2f} ({one_s:.1f} s, {two_s:.1f} s)",
        "at least 1.8",
    )


def measure_containers(program: Path, directory: Path, duration_s: float) -> Iterator[live.Row]:
    for label, audio_name, suffix, required_ratio in CONTAINER_CASES:
        create_recording(path := directory / f"long{suffix}", AUDIO_OPTIONS[audio_name], duration_s)
        os.sync()  # Write-back would otherwise compete with the timed runs.
        highlightd_s, ffmpeg_s, library_s = measure_min_cpu_s(
            [
                partial(run_quietly, program, "analyze", path, "--json"),
                partial(run_quietly, *FFMPEG_COMMAND, "-i", path, *DECODE_OPTIONS, "-f", "null", "-"),
                prepare_library_run(path),
            ]
        )
        path.unlink()
        yield (
            f"`analyze` over ffmpeg's decoding: {duration_s / 60:g} minutes of {label}",
            f"{highlightd_s / ffmpeg_s:.2f} ({highlightd_s:.2f} s, {ffmpeg_s:.2f} s); "
            f"libraries alone {library_s / ffmpeg_s:.2f}",
            f"{required_ratio}",
        )


def measure_live_recording(program: Path, recording: Path) -> Iterator[live.Row]:
    """Compare the daemon on the start of `recording` in real time with `analyze` on all of it, per second."""
    (finished_s,) = measure_min_cpu_s([partial(run_quietly, program, "analyze", recording)])
    with recording.open("rb") as file:
        data = file.read(recording.stat().st_size * LIVE_RECORDING_S // SHORT_RECORDING_S)
    with DaemonProcess(
        recording.with_name("daemon"), limits=live.DEFAULT_LIMITS, program=[program]
    ) as daemon:
        writer = live.TimedWriter(data, LIVE_RECORDING_S, daemon.watch_dir / "live.ts")
        writer.start()
        time.sleep(live.SETTLE_S)
        live_percent, _, memory_mb = live.measure_load(daemon, LIVE_RECORDING_S - live.SETTLE_S - 1)
        kernel_mode = daemon.client.get_status().kernels
        writer.join()
    finished_percent = 100 * finished_s / SHORT_RECORDING_S
    yield (
        "Following a live AC-3 recording, over `analyze` of a finished one",
        f"{live_percent / finished_percent:.2f} ({live_percent:.2f}% of a core, {finished_percent:.2f}%)",
        "1.5",
    )
    yield "The daemon's PSS with that recording", f"{memory_mb:.1f} MB, {kernel_mode} kernels", "90 MB"


def measure_emulated_arm64(package: Path | None) -> Iterator[live.Row]:
    with arm_load.run_emulated_daemon(package) as (daemon, counter_directory):
        instruction_rate, _ = arm_load.measure_live_rates(
            daemon, counter_directory, ARM_RECORDING_S, "ac3", 6
        )
    yield (
        "Instructions a second for one live AC-3 recording, emulated arm64",
        f"{instruction_rate / 1e6:.1f} M",
        "10 M",
    )


def measure_large_catalog() -> Iterator[live.Row]:
    result, label = (
        catalog_scale.measure_catalog_scale(),
        f"with {catalog_scale.RECORDING_COUNT:,} recordings",
    )
    yield f"The supervisor's peak memory {label}", f"{result.peak_mb:.1f} MB", "60 MB"
    request_ms = result.request_ms | {"a page during the scan": result.scan_request_ms}
    yield "Its reply to `recordings` without a limit", f"{request_ms.pop('all recordings'):.1f} ms", "50 ms"
    name = max(request_ms, key=request_ms.__getitem__)
    yield "Its slowest other request", f"{request_ms[name]:.1f} ms ({name})", "50 ms"


def measure_table(directory: Path, minutes: float, package: Path | None) -> Iterator[live.Row]:
    program = install_with_pip(directory)
    create_recording(recording := directory / "short.ts", AUDIO_OPTIONS["AC-3 5.1"], SHORT_RECORDING_S)
    os.sync()
    yield from measure_first_run(program, recording)
    yield from measure_containers(program, directory, 60 * minutes)
    yield from measure_batch(program, recording)
    yield from measure_live_recording(program, recording)
    yield from measure_emulated_arm64(package)
    yield from measure_large_catalog()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--minutes", type=float, default=60, help="the length of the long recordings (default: %(default)s)"
    )
    parser.add_argument("--package", type=Path, help="the arm64 package (default: build it)")
    arguments = parser.parse_args()
    print("| Measure | Result | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for row in measure_table(Path(directory), arguments.minutes, arguments.package):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
