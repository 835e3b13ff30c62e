"""Measure the latency of HTTP requests, and the phone page's load and search time.

Usage: python -m benchmarks.web [--counts 50 5000] [--repeats 200]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.harness.broadcast import encode_recording
from benchmarks.harness.browser import PHONE_CONTEXT_OPTIONS, launch_chromium
from benchmarks.harness.daemon import DaemonProcess
from benchmarks.harness.http_client import HttpClient
from benchmarks.harness.large_catalog import seed_known_recordings
from benchmarks.harness.mpv import MpvProcess
from benchmarks.markdown import format_table
from highlightd.demo.match import generate_match
from highlightd.web.link import read_link

RECORDING_COUNTS = (50, 5000)
REPEAT_COUNT = 200
REQUESTS_PER_PAGE_LOAD = 20
REQUEST_INTERVAL_S = 0.01
"""Keeps the requests below the daemon's rate limit, which would otherwise be what is measured."""

# The scripts return milliseconds on the page's own clock, which excludes the overhead of the automation.
LOAD_TIME_SCRIPT = """window.loadTimeMs = new Promise((resolve) => new MutationObserver(() => {
  if (document.querySelector("#recordings li")) resolve(performance.now());
}).observe(document, { childList: true, subtree: true }))"""
SEARCH_TIME_SCRIPT = """(query) => new Promise((resolve) => {
  const startMs = performance.now();
  new MutationObserver(() => resolve(performance.now() - startMs))
    .observe(document.getElementById("recordings"), { childList: true });
  document.getElementById("search").value = query;
  document.getElementById("search").dispatchEvent(new Event("input"));
})"""

type SamplesByName = dict[str, list[float]]


def measure_web(recording_count: int, repeat_count: int = REPEAT_COUNT) -> dict[str, tuple[float, float]]:
    """Return the median and the 99th percentile of each measure, in milliseconds of wall time."""
    with tempfile.TemporaryDirectory() as directory, MpvProcess(log=False) as mpv:
        daemon = DaemonProcess(directory, config=f'[http]\nport = 0\n[playback]\nmpv = "{mpv.socket_path}"')
        seed_known_recordings(daemon, recording_count - 1)
        path = encode_recording(generate_match(130.0, (25.0, 65.0, 105.0)), daemon.watch_dir / "final.ts")
        with daemon:
            recording_id = daemon.wait_until_done(path).recording.id
            mpv.open(path)
            url = read_link(daemon.runtime_dir)
            samples = _measure_requests_ms(url, recording_id, mpv, repeat_count)
            samples |= _measure_page_ms(url, max(1, repeat_count // REQUESTS_PER_PAGE_LOAD))
    return {name: tuple(np.percentile(values, (50, 99)).tolist()) for name, values in samples.items()}


def _measure_requests_ms(url: str, recording_id: int, mpv: MpvProcess, repeat_count: int) -> SamplesByName:
    with HttpClient(url) as http:

        def time_request_ms(name: str, fields: dict, prepare: Callable[[], object]) -> float:
            prepare()
            start_s = time.perf_counter()
            response = http.post(f"/api/{name}", fields)
            elapsed_ms = (time.perf_counter() - start_s) * 1000
            if response.status != 200:
                raise RuntimeError(f"/api/{name} returned {response.status}: {response.content!r}")
            return elapsed_ms

        pause = partial(time.sleep, REQUEST_INTERVAL_S)
        requests = {
            "`status`": ("status", {}, pause),
            "`markers`": ("markers", {"recording_id": recording_id}, pause),
            "`next`": ("next", {"recording_id": recording_id, "position": 0}, pause),
            "`recordings`, 20": ("recordings", {"limit": 20}, pause),
            "`recordings`, a search": ("recordings", {"limit": 20, "query": "final"}, pause),
            "`recordings`, by rating": ("recordings", {"limit": 20, "sort": "rating"}, pause),
            "`remote/state`": ("remote/state", {}, pause),
            "`remote/press`, next in mpv": ("remote/press", {"action": "next"}, partial(mpv.seek, 0)),
        }
        return {
            label: [time_request_ms(*request) for _ in range(repeat_count)]
            for label, request in requests.items()
        }


def _measure_page_ms(url: str, load_count: int) -> SamplesByName:
    load_times_ms, search_times_ms = [], []
    with launch_chromium() as browser:
        for _ in range(load_count):
            with browser.new_context(**PHONE_CONTEXT_OPTIONS) as context:
                page = context.new_page()
                page.add_init_script(LOAD_TIME_SCRIPT)
                page.goto(url)
                load_times_ms.append(page.evaluate("loadTimeMs"))
                search_times_ms.append(page.evaluate(SEARCH_TIME_SCRIPT, "final"))
    return {"Page: navigation to list": load_times_ms, "Page: last keystroke to results": search_times_ms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--counts", type=int, nargs="+", default=RECORDING_COUNTS, help="catalog sizes")
    parser.add_argument("--repeats", type=int, default=REPEAT_COUNT, help="requests of each kind")
    arguments = parser.parse_args()
    results = [measure_web(count, arguments.repeats) for count in arguments.counts]
    header = ["Median / 99th percentile, ms", *(f"{count:,} recordings" for count in arguments.counts)]
    rows = [[name, *("{:.1f} / {:.1f}".format(*result[name]) for result in results)] for name in results[0]]
    print(format_table(header, rows))


if __name__ == "__main__":
    main()
