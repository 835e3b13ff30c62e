"""The latency of markers with eight feeds in real time, and the throughput of `highlightd feed`.

Each feed is a simulated match as 48 kHz stereo s16le, in blocks of 20 ms. A detector in this process finds the
block that completes each version of each marker. Latency is the time from sending that block until a subscriber
receives that version.
"""

import argparse
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soxr

from benchmarks.harness import broadcast
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.harness.feed_connection import FeedConnection
from benchmarks.markdown import format_table
from highlightd import Marker, StreamingDetector
from highlightd.demo.match import generate_match
from highlightd.protocol import MarkerChanged
from highlightd_kernels.layout import SAMPLE_RATE_HZ

RATE_HZ = 48_000
BLOCK_S = 0.02
FIRST_GOAL_S = 15
GOAL_INTERVAL_S = 30
LATENCY_BUDGET_S = 0.5

type MarkerVersion = tuple[int, float, float, bool]


def generate_pcm(duration_s: float, seed: int = 0) -> np.ndarray:
    """Return a match of the shape (frames, 2). The goals' times depend on `seed`."""
    goals_s = np.arange(FIRST_GOAL_S + seed * 0.7, duration_s - 5, GOAL_INTERVAL_S)
    mono = soxr.resample(generate_match(duration_s, list(goals_s), seed), SAMPLE_RATE_HZ, RATE_HZ)
    return np.repeat((mono * 32767).astype("<i2")[:, np.newaxis], 2, axis=1)


def get_marker_version(marker: Marker) -> MarkerVersion:
    return marker.id, round(marker.end, 2), marker.score, marker.final


def find_completing_blocks(blocks: list[np.ndarray]) -> dict[MarkerVersion, int]:
    detector, block_indices = StreamingDetector(RATE_HZ, threshold=0), {}
    for index, block in enumerate(blocks):
        for marker in detector.process_block(block).markers:
            block_indices.setdefault(get_marker_version(marker), index)
    return block_indices


def measure_latencies_s(daemon: DaemonProcess, feed_count: int, duration_s: float) -> list[float]:
    """Return the latency of each published version of a marker."""
    block_count = round(duration_s / BLOCK_S)
    blocks = {
        f"live-{seed}": np.array_split(generate_pcm(duration_s, seed), block_count)
        for seed in range(feed_count)
    }
    completing_blocks = {name: find_completing_blocks(blocks[name]) for name in blocks}
    sent_at: dict[str, list[float]] = {name: [] for name in blocks}

    def send_in_real_time() -> None:
        with ExitStack() as stack:
            fields = {"format": "s16le", "rate": RATE_HZ, "channels": 2, "sport": "generic"}
            connections = [
                stack.enter_context(FeedConnection(daemon.runtime_dir, name, **fields)) for name in blocks
            ]
            started_at = time.monotonic()
            for index in range(block_count):
                time.sleep(max(0.0, started_at + index * BLOCK_S - time.monotonic()))
                for connection in connections:
                    sent_at[connection.name].append(time.monotonic())
                    connection.send_block(blocks[connection.name][index], timestamp=index * BLOCK_S)
            for connection in connections:
                connection.end_feed()

    latencies_s = []
    with daemon.client.subscribe() as subscription:
        subscription.poll()
        sender = threading.Thread(target=send_in_real_time)
        sender.start()
        while sender.is_alive():
            for message in subscription.poll(0.1):
                if isinstance(message, MarkerChanged):
                    name, version = (
                        str(message.path).removeprefix("feed:"),
                        get_marker_version(message.marker),
                    )
                    if version in completing_blocks[name]:
                        latencies_s.append(time.monotonic() - sent_at[name][completing_blocks[name][version]])
                    elif len(sent_at[name]) < block_count:
                        raise RuntimeError(f"no block completes {message.marker} of {name}")
    return latencies_s


def measure_speed(daemon: DaemonProcess, path: Path, feed_format: str, duration_s: float) -> float:
    """Return the seconds of audio that `highlightd feed` sends and has analysed in each second of wall time."""
    with path.open("rb") as file:
        started_at = time.monotonic()
        daemon.run_cli("feed", f"bulk-{feed_format}", "--format", feed_format, stdin=file, check=True)
        return duration_s / (time.monotonic() - started_at)


def measure_feeds(feed_count: int = 8, live_s: float = 120.0, bulk_s: float = 900.0) -> dict[str, float]:
    """Return the latencies in seconds, the worker's load, and the speed of each format over real time."""
    with (
        tempfile.TemporaryDirectory() as directory,
        DaemonProcess(directory, limits={"idle_s": 15}) as daemon,
    ):
        latencies_s = measure_latencies_s(daemon, feed_count, live_s)
        status = daemon.client.get_status()
        figures = {
            "marker_count": len(latencies_s),
            "median_latency_s": float(np.median(latencies_s)),
            "p99_latency_s": float(np.percentile(latencies_s, 99)),
            "max_latency_s": max(latencies_s),
            "worker_load": status.load,
            "dropped_s": status.dropped_s,
        }
        pcm_path = Path(directory, "bulk.pcm")
        generate_pcm(bulk_s).tofile(pcm_path)
        figures["s16le_speed"] = measure_speed(daemon, pcm_path, "s16le", bulk_s)
        samples = generate_match(bulk_s, [FIRST_GOAL_S])
        for feed_format, file_name, codec in [("mpegts", "bulk.ts", "ac3"), ("adts", "bulk.aac", "aac")]:
            path = broadcast.encode_recording(
                samples, Path(directory, file_name), codec=codec, channels=2, video=False
            )
            figures[f"{feed_format}_speed"] = measure_speed(daemon, path, feed_format, bulk_s)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=8, help="the number of real-time feeds")
    parser.add_argument("--live-seconds", type=float, default=120.0, help="their duration")
    parser.add_argument(
        "--bulk-seconds", type=float, default=900.0, help="the audio's duration for throughput"
    )
    arguments = parser.parse_args()
    figures = measure_feeds(arguments.feeds, arguments.live_seconds, arguments.bulk_seconds)
    budgets = {"p99_latency_s": LATENCY_BUDGET_S, "dropped_s": 0}
    rows = [(name, f"{value:.4g}", budgets.get(name, "")) for name, value in figures.items()]
    print(format_table(["Measure", "Value", "Budget"], rows))


if __name__ == "__main__":
    main()
