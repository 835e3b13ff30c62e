"""An estimate of the whole daemon's load on one core of a 1.2 GHz Cortex-A53. No ARM hardware is involved.

The arm64 package's daemon runs under qemu, which counts every instruction and system call of both processes,
while a simulated match is recorded in real time. The counts are measured; the cycles they cost are assumed.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import broadcast
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.live import DEFAULT_LIMITS, TimedWriter
from deploy.architectures import ARCHITECTURES
from deploy.build_support import run_command
from deploy.emulation import CORTEX_A53, create_emulated_python, unpack_with_dependencies
from deploy.package import build_package
from highlightd.demo.match import generate_match

CLOCK_HZ = 1.2e9
# The core issues at most two instructions a cycle, in order, and wakes twice a second to cold caches.
CYCLES_PER_INSTRUCTION = np.array([1.0, 3.0])
# qemu does not count instructions in the host kernel.
CYCLES_PER_SYSTEM_CALL = np.array([2_000, 10_000])
CYCLES_PER_BYTE_READ = np.array([0.5, 2.0])
STREAM_BITS_PER_S = 8_000_000
SETTLE_S = 8.0
AUDIO_FORMATS = {"AC-3 5.1": ("ac3", 6), "MP2 stereo": ("mp2", 2)}


def read_counters(directory: Path) -> NDArray[np.int64]:
    """Return the instruction and system call counts so far, summed over the emulated processes."""
    return np.sum([np.fromfile(path, np.int64) for path in directory.iterdir()], axis=0)


def measure_counter_rates(directory: Path, duration_s: float) -> NDArray[np.float64]:
    before, start_time = read_counters(directory), time.monotonic()
    time.sleep(duration_s)
    return (read_counters(directory) - before) / (time.monotonic() - start_time)


def estimate_cpu_s(instructions: float, system_calls: float, bytes_read: float = 0) -> NDArray[np.float64]:
    """Return the low and the high estimate of CPU seconds on the Cortex-A53."""
    cycles = instructions * CYCLES_PER_INSTRUCTION + system_calls * CYCLES_PER_SYSTEM_CALL
    return (cycles + bytes_read * CYCLES_PER_BYTE_READ) / CLOCK_HZ


def format_load_row(name: str, counts: NDArray[np.float64], bytes_per_s: float = 0) -> str:
    low, high = 100 * estimate_cpu_s(*counts, bytes_per_s)
    return f"| {name} | {counts[0] / 1e6:.2f} M/s | {counts[1]:.0f}/s | {low:.2g}-{high:.2g}% of a core |"


def measure_live_rates(
    daemon: DaemonProcess, counter_directory: Path, duration_s: float, codec: str, channels: int
) -> NDArray[np.float64]:
    """Return the instructions and system calls a second while one recording is written in real time."""
    length_s = SETTLE_S + duration_s + 1
    samples = generate_match(length_s, [SETTLE_S + duration_s / 2])
    options = ["-muxrate", STREAM_BITS_PER_S]
    match = broadcast.encode_recording(
        samples, daemon.directory / "match.ts", codec=codec, channels=channels, options=options
    )
    writer = TimedWriter(match.read_bytes(), length_s, daemon.watch_dir / f"{codec}.ts")
    writer.start()
    time.sleep(SETTLE_S)
    before_s = daemon.client.markers(writer.path).recording.duration
    counts = measure_counter_rates(counter_directory, duration_s)
    analysed_s = daemon.client.markers(writer.path).recording.duration - before_s
    if abs(analysed_s - duration_s) > duration_s / 10:
        raise SystemExit(
            f"the emulated daemon analysed {analysed_s:.1f} s in {duration_s} s; "
            "expected real time within 10%, so reduce the machine's load"
        )
    writer.join()
    daemon.run_cli("announce", "end", writer.path, check=True)
    daemon.wait_until_done(writer.path)
    return counts


def measure_daemon(daemon: DaemonProcess, counter_directory: Path, duration_s: float) -> Iterator[str]:
    instructions, system_calls = read_counters(counter_directory)
    low, high = estimate_cpu_s(instructions, system_calls)
    yield f"| Start to ready | {instructions / 1e6:.0f} M | {system_calls} | {low:.1f}-{high:.1f} s of CPU |"
    time.sleep(1)
    yield format_load_row("Idle", measure_counter_rates(counter_directory, duration_s / 2))
    for name, audio_format in AUDIO_FORMATS.items():
        counts = measure_live_rates(daemon, counter_directory, duration_s, *audio_format)
        yield format_load_row(f"One live recording, {name}", counts, STREAM_BITS_PER_S / 8)


@contextmanager
def run_emulated_daemon(package: Path | None) -> Iterator[tuple[DaemonProcess, Path]]:
    """Yield the started daemon of the arm64 `package` (built if None), and the directory of its counters."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        package = package or build_package(ARCHITECTURES["arm64"], directory, directory / "build")
        root = unpack_with_dependencies(package, directory / "emulated")
        plugin, counter_directory = directory / "counter.so", directory / "counters"
        counter_directory.mkdir()
        run_command("cc", "-O2", "-shared", "-fPIC", "-o", plugin, Path(__file__).with_suffix(".c"))
        python = create_emulated_python(
            root, [*CORTEX_A53, "-plugin", f"{plugin},directory={counter_directory}"]
        )
        program = [python, "-I", "-m", "highlightd"]
        with DaemonProcess(directory / "daemon", limits=DEFAULT_LIMITS, program=program) as daemon:
            yield daemon, counter_directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", type=Path, help="the arm64 package (default: build it)")
    parser.add_argument(
        "--seconds", type=float, default=20, help="duration of each recording (default: %(default)s)"
    )
    arguments = parser.parse_args()
    with run_emulated_daemon(arguments.package) as (daemon, counter_directory):
        print(
            "| Whole daemon, emulated | Instructions | System calls | Estimate at 1.2 GHz |\n|---|---|---|---|"
        )
        for row in measure_daemon(daemon, counter_directory, arguments.seconds):
            print(row, flush=True)


if __name__ == "__main__":
    main()
