"""End to end: the marker of a real goal call in AC-3 5.1 reaches a subscriber while the file is growing."""

import csv
import json
import subprocess
import time

import numpy as np
import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess, wait_until
from tests.support.requirements import require_corpus, require_program

SAMPLE_RATE_HZ = 16_000
COMMENTARY_DURATION_S = 60
GOAL_CALL_DURATION_S = 40
TOTAL_DURATION_S = COMMENTARY_DURATION_S + GOAL_CALL_DURATION_S
SHOUT_ONSET_S = COMMENTARY_DURATION_S + 9.3
AMBIENCE_GAIN = 0.3
CHUNKS_PER_SECOND = 5


def run_ffmpeg(*arguments, stdin=None):
    command = [require_program("ffmpeg"), "-v", "error", *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def decode_audio(path):
    return np.frombuffer(
        run_ffmpeg("-i", path, *f"-ac 1 -ar {SAMPLE_RATE_HZ} -f f32le -".split()), np.float32
    )


def match_level(samples, reference):
    return samples * (reference.std() / samples.std())


@pytest.fixture(scope="module")
def transport_stream(tmp_path_factory):
    corpus = require_corpus()
    with (corpus / "manifest.csv").open(encoding="utf-8") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["split"] == "dev"]
    sample_count = COMMENTARY_DURATION_S * SAMPLE_RATE_HZ
    speech = np.zeros(0, np.float32)
    for row in rows:
        if row["class"] == "speech" and row["group"].startswith("bolzplatz:") and len(speech) < sample_count:
            speech = np.concatenate([speech, decode_audio(corpus / row["file"])])
    speech = np.resize(speech, sample_count)
    ambience = np.resize(decode_audio(corpus / "crowd_ambience/0004.opus"), sample_count)
    goal_call = decode_audio(corpus / "broadcast_goal/0003.opus")[: GOAL_CALL_DURATION_S * SAMPLE_RATE_HZ]
    commentary = match_level(speech + AMBIENCE_GAIN * match_level(ambience, speech), goal_call)
    samples = np.concatenate([commentary, goal_call])
    samples *= 0.9 / np.abs(samples).max()
    path = tmp_path_factory.mktemp("broadcast") / "goal.ts"
    inputs = f"-f lavfi -i color=s=64x48:r=25:d={TOTAL_DURATION_S} -f f32le -ar {SAMPLE_RATE_HZ} -ac 1 -i -"
    outputs = "-c:v mpeg2video -c:a ac3 -ac 6 -ar 48000 -b:a 384k"
    run_ffmpeg(*inputs.split(), *outputs.split(), path, stdin=samples.astype(np.float32).tobytes())
    return path.read_bytes()


def read_highlights(events_path):
    """Return the markers that score at least 0.5 in the complete lines of an `events --json` log."""
    messages = map(json.loads, events_path.read_text().rpartition("\n")[0].splitlines())
    markers = [message["marker"] for message in messages if "marker" in message]
    return [marker for marker in markers if marker["score"] >= 0.5]


@pytest.mark.parametrize("speed", [50, pytest.param(1, marks=pytest.mark.soak)])
@pytest.mark.parametrize("method_options", [[], ["--method", "rui"]], ids=["default", "rui"])
def test_goal_call_is_marked_while_the_file_grows(tmp_path, transport_stream, method_options, speed):
    events_path = tmp_path / "events.jsonl"
    chunk_count, size = CHUNKS_PER_SECOND * TOTAL_DURATION_S, len(transport_stream)
    with DaemonProcess(tmp_path, *method_options) as daemon, events_path.open("w") as events_file:
        path = daemon.watch_dir / "evening.ts"
        command = [*HIGHLIGHTD_COMMAND, "events", "--json", "--runtime-dir", daemon.runtime_dir]
        with (
            subprocess.Popen(command, stdout=events_file) as subscriber,
            path.open("wb", buffering=0) as file,
        ):
            try:
                started_at = time.monotonic()
                for index in range(chunk_count):
                    if index == chunk_count - 5 * CHUNKS_PER_SECOND:
                        wait_until(
                            lambda: read_highlights(events_path), "a marker before the last 5 s are written"
                        )
                    file.write(
                        transport_stream[size * index // chunk_count : size * (index + 1) // chunk_count]
                    )
                    time.sleep(
                        max(started_at + (index + 1) / CHUNKS_PER_SECOND / speed - time.monotonic(), 0)
                    )
            finally:
                subscriber.terminate()
        daemon.wait_until_done(path)
        target_s = json.loads(daemon.run_cli("next", path, "--at", "0", "--json").stdout)["position"]
        daemon_result = json.loads(daemon.run_cli("markers", path, "--json", "--threshold", "0").stdout)

    assert all(marker["peak"] > COMMENTARY_DURATION_S for marker in read_highlights(events_path))
    assert SHOUT_ONSET_S - 20 <= target_s <= SHOUT_ONSET_S - 3
    command = [*HIGHLIGHTD_COMMAND, "analyze", path, "--json", "--threshold", "0", *method_options]
    offline_result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    del offline_result["events"]
    assert daemon_result == offline_result
