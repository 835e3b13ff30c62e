"""The supervisor's peak memory and request latency with a large number of recordings.

Peak memory is the kernel's VmHWM, so it covers start-up, the scan and every request. During the scan, one
client requests a page of recordings every 20 ms. Afterwards each kind of request is timed on its own.
"""

import argparse
import re
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.daemon import STARTUP_TIMEOUT_S, DaemonProcess, wait_until
from benchmarks.harness.large_catalog import RECORDINGS_PER_DIRECTORY, seed_known_recordings
from benchmarks.markdown import format_table
from benchmarks.timing import measure_wall_s
from highlightd import protocol
from highlightd.service.catalog.journal import JOURNAL_FILE_NAME
from highlightd.service.catalog.store import STORE_FILE_NAME

RECORDING_COUNT = 50_000
PAGE_SIZE = 50
PROBE_INTERVAL_S = 0.02
REPETITION_COUNT = 5
DELETED_FILES_BY_SCENARIO = {
    "known recordings": (),
    "one directory": (),
    "deleted store": (STORE_FILE_NAME,),
    "first scan": (STORE_FILE_NAME, JOURNAL_FILE_NAME),
}
"""Every scenario starts from announced, finished recordings, and deletes these files of the state directory."""


@dataclass(frozen=True)
class ScaleResult:
    peak_mb: float
    start_s: float
    """From the launch to the first reply."""
    scan_s: float
    scan_request_ms: float
    """The slowest request during the scan."""
    request_ms: dict[str, float]
    """The median for each kind of request, without the client's decoding of the result."""


def measure_catalog_scale(scenario: str = "known recordings", count: int = RECORDING_COUNT) -> ScaleResult:
    """Run a daemon on `count` recordings in one of `DELETED_FILES_BY_SCENARIO`."""
    with tempfile.TemporaryDirectory() as directory, closing(DaemonProcess(directory)) as daemon:
        directory_size = count + 1 if scenario == "one directory" else RECORDINGS_PER_DIRECTORY
        seed_known_recordings(daemon, count, announced=True, recordings_per_directory=directory_size)
        for name in DELETED_FILES_BY_SCENARIO[scenario]:
            (daemon.state_dir / name).unlink()
        start_s = measure_wall_s(
            lambda: wait_until(daemon.start(wait=False).client.get_status, "a reply", STARTUP_TIMEOUT_S)
        )
        scan_started_at, scan_latencies_s = time.monotonic(), [0.0]
        while not _probe_scan(daemon, scan_latencies_s):
            time.sleep(PROBE_INTERVAL_S)
        scan_s = time.monotonic() - scan_started_at
        request_ms = {
            name: 1000 * _measure_request_s(daemon, request)
            for name, request in _list_requests(daemon, count).items()
        }
        if (listed_count := len(daemon.client.list_recordings())) != count:
            raise RuntimeError(f"the daemon lists {listed_count} recordings; expected {count}")
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        peak_mb = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6
    return ScaleResult(peak_mb, start_s, scan_s, 1000 * max(scan_latencies_s), request_ms)


def _probe_scan(daemon: DaemonProcess, latencies_s: list[float]) -> bool:
    """Time two requests, and return True once the scan is complete."""
    statuses = []
    latencies_s.append(measure_wall_s(lambda: statuses.append(daemon.client.get_status())))
    latencies_s.append(measure_wall_s(lambda: daemon.client.list_recordings(limit=PAGE_SIZE)))
    return statuses[0].scanned


def _measure_request_s(daemon: DaemonProcess, request: protocol.Request) -> float:
    durations_s = []
    for _ in range(REPETITION_COUNT):
        time.sleep(2 * durations_s[-1] if durations_s else 0)  # Stays within the daemon's rate limit.
        durations_s.append(measure_wall_s(lambda: daemon.client.send_request(request)))
    return statistics.median(durations_s)


def _list_requests(daemon: DaemonProcess, count: int) -> dict[str, protocol.Request]:
    (recording,) = daemon.client.list_recordings(offset=count // 2, limit=1)
    return {
        "next": protocol.GetNext(path=recording.path, position=0.0),
        "first page": protocol.GetRecordings(limit=PAGE_SIZE),
        "last page by rating": protocol.GetRecordings(sort="rating", offset=count - 1, limit=PAGE_SIZE),
        "title": protocol.GetRecordings(title=recording.title),
        "search without a match": protocol.GetRecordings(query="match absent", limit=PAGE_SIZE),
        "all recordings": protocol.GetRecordings(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--count", type=int, default=RECORDING_COUNT, help="recordings (default: %(default)s)"
    )
    parser.add_argument("--scenario", action="append", choices=DELETED_FILES_BY_SCENARIO, help="default: all")
    arguments = parser.parse_args()
    scenarios = arguments.scenario or list(DELETED_FILES_BY_SCENARIO)
    results = [measure_catalog_scale(scenario, arguments.count) for scenario in scenarios]
    rows = [
        ["Peak memory, MB", *(f"{result.peak_mb:.1f}" for result in results)],
        ["Start to first reply, s", *(f"{result.start_s:.1f}" for result in results)],
        ["Scan, s", *(f"{result.scan_s:.1f}" for result in results)],
        ["Slowest request during the scan, ms", *(f"{result.scan_request_ms:.1f}" for result in results)],
    ]
    rows += [
        [f"Request: {name}, ms", *(f"{result.request_ms[name]:.1f}" for result in results)]
        for name in results[0].request_ms
    ]
    print(format_table(["Measure", *scenarios], rows))


if __name__ == "__main__":
    main()
