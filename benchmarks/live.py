"""Latency, CPU load, memory and start-up time of the whole daemon on live recordings.

The recordings are a simulated match as AC-3 5.1 in a transport stream padded to 8 Mbit/s, written in real time.
Latency is measured from the first write of the audio packet that completes a marker change until a subscriber
receives that change. The detector's look-ahead is reported separately.
"""

import argparse
import re
import shlex
import statistics
import tempfile
import threading
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import numpy as np

from benchmarks.harness import broadcast
from benchmarks.harness.daemon import FAST_LIMITS, HIGHLIGHTD_COMMAND, DaemonProcess
from benchmarks.harness.large_catalog import seed_known_recordings
from highlightd.demo.match import generate_match
from highlightd.detect.detector import Detector
from highlightd.markers import DEFAULT_THRESHOLD, Marker
from highlightd.models import load_models
from highlightd.protocol import MarkerChanged
from highlightd.service.config import LimitsConfig
from highlightd.settings import AnalysisSettings
from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.recording import open_recording

RECORDING_COUNT = 8
CATALOG_SIZE = 5000
WRITE_INTERVAL_S = 0.05
MEMORY_SAMPLE_INTERVAL_S = 0.5
CHUNK_SAMPLES = 160
SETTLE_S = 4.0
DEFAULT_LIMITS = {name: getattr(LimitsConfig(), name) for name in FAST_LIMITS}

# A measure's name, its result and its budget.
type Row = tuple[str, str, str]


class TimedWriter(threading.Thread):
    """Writes `data` to `path` in real time, and records when each byte was written."""

    def __init__(
        self,
        data: bytes,
        duration_s: float,
        path: Path,
        *,
        delay_s: float = 0,
        write_duration_s: float | None = None,
    ):
        super().__init__(daemon=True)
        self._data, self._duration_s, self._delay_s = memoryview(data), duration_s, delay_s
        self._write_duration_s = write_duration_s or duration_s
        self.path = path
        self._sizes: list[int] = []
        self._times: list[float] = []

    def run(self) -> None:
        time.sleep(self._delay_s)
        start_time, elapsed_s = time.monotonic(), 0.0
        with self.path.open("wb", buffering=0) as file:
            while elapsed_s < self._write_duration_s:
                time.sleep(WRITE_INTERVAL_S)
                elapsed_s = time.monotonic() - start_time
                file.write(self._data[file.tell() : int(len(self._data) * elapsed_s / self._duration_s)])
                self._sizes.append(file.tell())
                self._times.append(time.monotonic())

    def get_write_time(self, offset: int) -> float:
        return self._times[bisect_right(self._sizes, offset)]


def get_marker_version(marker: Marker) -> tuple[int, float, float, bool, float]:
    """Return the fields that identify one published state of a marker."""
    return marker.id, marker.peak, marker.end, marker.final, round(marker.score, 2)


def find_marker_changes(path: Path) -> list[tuple[Marker, float]]:
    """Return each marker change, with the seconds of audio that the detector needs to produce it."""
    detector, changes = Detector(AnalysisSettings(), load_models()), {}
    sample_count = 0
    with closing(open_recording(path)) as source:
        while not source.is_exhausted:
            samples = block.samples if (block := source.read()) else []
            for start in range(0, len(samples), CHUNK_SAMPLES):
                chunk = samples[start : start + CHUNK_SAMPLES]
                sample_count += len(chunk)
                for marker in detector.process_samples(chunk).markers:
                    changes.setdefault(get_marker_version(marker), (marker, sample_count / SAMPLE_RATE_HZ))
    return list(changes.values())


def read_packet_offsets(path: Path) -> tuple[list[float], list[int]]:
    """Return the audio packets' positions in seconds, and their byte offsets."""
    with av.open(str(path)) as container:
        packets = [
            packet for packet in container.demux(audio=0) if packet.pts is not None and packet.pos is not None
        ]
        start_s = container.start_time / av.time_base
        return [float(packet.pts * packet.time_base) - start_s for packet in packets], [
            packet.pos for packet in packets
        ]


def get_proc_directories(daemon: DaemonProcess) -> list[Path]:
    status = daemon.client.get_status()
    return [Path(f"/proc/{pid}") for pid in (status.pid, status.worker_pid)]


def read_pss_mb(proc_directories: list[Path]) -> float:
    texts = [(process / "smaps_rollup").read_text() for process in proc_directories]
    return sum(int(re.findall(r"^Pss: *(\d+)", text, re.MULTILINE)[0]) for text in texts) * 1024 / 1e6


def measure_load(daemon: DaemonProcess, duration_s: float) -> tuple[float, float, float]:
    """Return the CPU load in percent of a core, the wake-ups per second, and the peak PSS in MB."""
    proc_directories = get_proc_directories(daemon)

    def read_schedstat_totals() -> np.ndarray:
        files = [file for directory in proc_directories for file in directory.glob("task/*/schedstat")]
        return np.array([file.read_text().split() for file in files], dtype=np.int64).sum(axis=0)

    before, start_time = read_schedstat_totals(), time.monotonic()
    peak_mb = 0.0
    while time.monotonic() - start_time < duration_s:
        time.sleep(MEMORY_SAMPLE_INTERVAL_S)
        peak_mb = max(peak_mb, read_pss_mb(proc_directories))
    cpu_ns, _, wake_ups = (read_schedstat_totals() - before) / (time.monotonic() - start_time)
    return cpu_ns / 1e7, wake_ups, peak_mb


def measure_start_s(daemon: DaemonProcess) -> float:
    start_time = time.monotonic()
    daemon.start()
    return time.monotonic() - start_time


def measure_single_recording(daemon: DaemonProcess, data: bytes, duration_s: float) -> Iterator[Row]:
    yield "Start to ready", f"{measure_start_s(daemon):.2f} s", "1 s"
    yield "Kernels", str(daemon.client.get_status().kernels), ""
    time.sleep(1)
    percent, wake_ups, _ = measure_load(daemon, duration_s / 4)
    yield "Idle", f"{percent:.3f}% of a core, {wake_ups:.1f} wake-ups/s", "0.05%"
    writer = TimedWriter(
        data, duration_s, daemon.watch_dir / "alone.ts", write_duration_s=SETTLE_S + duration_s / 2
    )
    writer.start()
    time.sleep(SETTLE_S)
    percent, wake_ups, memory_mb = measure_load(daemon, duration_s / 2)
    yield "One live recording", f"{percent:.2f}% of a core, {wake_ups:.1f} wake-ups/s", "1%"
    yield "PSS with one recording", f"{memory_mb:.1f} MB", "90 MB"
    writer.join()


def run_concurrent_recordings(
    daemon: DaemonProcess, data: bytes, duration_s: float
) -> tuple[list[TimedWriter], list, float]:
    """Return the writers, each MarkerChanged message with its arrival time, and the peak PSS in MB."""
    # The writers start at offsets across one second, to sample every phase of the worker's polling interval.
    writers = [
        TimedWriter(data, duration_s, daemon.watch_dir / f"live-{index}.ts", delay_s=index * 0.137)
        for index in range(RECORDING_COUNT)
    ]
    arrivals = []
    with daemon.start().client.subscribe() as subscription:
        proc_directories, peak_mb = get_proc_directories(daemon), 0.0
        for writer in writers:
            writer.start()
        end = time.monotonic() + duration_s + 3
        while time.monotonic() < end:
            messages = subscription.poll(MEMORY_SAMPLE_INTERVAL_S)
            arrivals += [
                (message, time.monotonic()) for message in messages if isinstance(message, MarkerChanged)
            ]
            peak_mb = max(peak_mb, read_pss_mb(proc_directories))
    return writers, arrivals, peak_mb


def compute_latency_rows(
    match: Path, goals_s: list[float], writers: list[TimedWriter], arrivals: list
) -> Iterator[Row]:
    positions_s, offsets = read_packet_offsets(match)
    changes = [
        (marker, required_s)
        for marker, required_s in find_marker_changes(match)
        if required_s < positions_s[-1] - 2
    ]
    latencies_s = []
    for writer in writers:
        arrival_times = {
            get_marker_version(message.marker): arrival_time
            for message, arrival_time in reversed(arrivals)
            if message.path == writer.path
        }
        for index, (marker, required_s) in enumerate(changes):
            # A change that was coalesced into a later one gets that one's arrival time.
            later_versions = (
                get_marker_version(change) for change, _ in changes[index:] if change.id == marker.id
            )
            arrival_time = min(
                (arrival_times[key] for key in later_versions if key in arrival_times), default=float("inf")
            )
            latencies_s.append(
                arrival_time - writer.get_write_time(offsets[bisect_right(positions_s, required_s) - 1])
            )
    p99_s = np.percentile(latencies_s, 99, method="higher")
    figures = (
        f"median {statistics.median(latencies_s):.2f} s, p99 {p99_s:.2f} s, of {len(latencies_s)} changes"
    )
    yield f"Disk to subscriber, {RECORDING_COUNT} live recordings", figures, "p99 1 s"
    detection_times_s = [required_s for marker, required_s in changes if marker.score >= DEFAULT_THRESHOLD]
    delays_s = [
        min((time_s - goal_s for time_s in detection_times_s if time_s > goal_s), default=np.inf)
        for goal_s in goals_s
    ]
    yield "Audio needed before a reaction becomes a highlight", f"{statistics.median(delays_s):.1f} s", ""


def measure_large_catalog(daemon: DaemonProcess, idle_s: float) -> Iterator[Row]:
    seed_known_recordings(daemon, CATALOG_SIZE)
    start_s = measure_start_s(daemon)
    percent, _, memory_mb = measure_load(daemon, idle_s)
    reanalysed_count = sum(recording.state != "done" for recording in daemon.client.list_recordings())
    yield (
        f"Start and re-scan, {CATALOG_SIZE:,} known",
        f"{start_s:.2f} s, {reanalysed_count} analysed again",
        "seconds, 0",
    )
    yield f"Idle, {CATALOG_SIZE:,} known", f"{percent:.3f}% of a core, PSS {memory_mb:.1f} MB", "0.05%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--highlightd", type=shlex.split, default=HIGHLIGHTD_COMMAND, help="the executable to measure"
    )
    parser.add_argument("--seconds", type=float, default=45, help="the match's length (default: %(default)s)")
    arguments = parser.parse_args()
    duration_s = arguments.seconds
    goals_s = np.arange(18, duration_s - 10, 30).tolist()
    with tempfile.TemporaryDirectory() as temporary_directory:
        match = Path(temporary_directory) / "match.ts"
        broadcast.encode_recording(generate_match(duration_s, goals_s), match, options=["-muxrate", "8M"])
        data = match.read_bytes()

        def create_daemon(directory: str) -> closing[DaemonProcess]:
            return closing(
                DaemonProcess(
                    Path(temporary_directory) / directory, limits=DEFAULT_LIMITS, program=arguments.highlightd
                )
            )

        with create_daemon("first") as first_daemon:
            rows = [("First start to ready", f"{measure_start_s(first_daemon):.2f} s", "1 s")]
        with create_daemon("one") as single_daemon:
            rows += measure_single_recording(single_daemon, data, duration_s)
        single_mb = float(rows[-1][1].split()[0])
        with create_daemon("eight") as concurrent_daemon:
            writers, arrivals, concurrent_mb = run_concurrent_recordings(concurrent_daemon, data, duration_s)
            start_time = time.monotonic()
            concurrent_daemon.stop()
            rows.insert(2, ("SIGTERM to exit", f"{time.monotonic() - start_time:.2f} s", "2 s"))
        rows.append(
            (
                "PSS for each further recording",
                f"{(concurrent_mb - single_mb) / (RECORDING_COUNT - 1):.1f} MB",
                "10 MB",
            )
        )
        with create_daemon("catalog") as catalog_daemon:
            rows += measure_large_catalog(catalog_daemon, duration_s / 5)
        rows += compute_latency_rows(match, goals_s, writers, arrivals)
    print("| Measure | Result | Budget |\n|---|---|---|")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
