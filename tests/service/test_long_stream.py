"""The whole daemon on a stream whose 33-bit timestamp wraps around."""

import re
from pathlib import Path

import pytest

from benchmarks.harness.broadcast import encode_recording, run_ffmpeg
from benchmarks.harness.daemon import DaemonProcess
from highlightd.demo.match import generate_match
from highlightd.selection import filter_by_score

# At 32 kbit/s and 16 kHz, an MP2 frame has 288 bytes and lasts 72 ms.
LOOP_BYTES = 5000 * 288
LOOP_DURATION_S = 5000 * 0.072
GOAL_TIME_S = 200
TIMESTAMP_WRAP_S = 2**33 / 90_000
CHUNK_COUNT = 10
MAX_MEMORY_GROWTH_KB = 4096


def read_anonymous_rss_kb(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("hours", [1, pytest.param(30, marks=pytest.mark.soak)])
def test_memory_is_bounded_and_positions_do_not_drift(tmp_path, hours):
    loop_path, stream_path = tmp_path / "loop.mp2", tmp_path / "stream.ts"
    samples = generate_match(LOOP_DURATION_S + 1, [GOAL_TIME_S])
    encode_recording(
        samples, loop_path, codec="mp2", channels=1, video=False, rate_hz=16_000, options=["-b:a", "32k"]
    )
    loop_count = round(hours * 3600 / LOOP_DURATION_S)
    frames = loop_path.read_bytes()[:LOOP_BYTES] * loop_count
    offset_s = TIMESTAMP_WRAP_S - 1000
    run_ffmpeg("-f", "mp3", "-i", "-", "-c", "copy", "-output_ts_offset", offset_s, stream_path, stdin=frames)
    chunk_bytes = stream_path.stat().st_size // CHUNK_COUNT + 1
    memory_kb = []
    with DaemonProcess(tmp_path, limits={"idle_s": 300}) as daemon, stream_path.open("rb") as source:
        path, status = daemon.watch_dir / "long.ts", daemon.client.get_status()
        with path.open("wb", buffering=0) as file:
            for chunk_number in range(1, CHUNK_COUNT + 1):
                file.write(source.read(chunk_bytes))
                expected_s = loop_count * LOOP_DURATION_S * chunk_number / CHUNK_COUNT - 30
                daemon.wait_for_recording(
                    path, lambda result, expected_s=expected_s: result.recording.duration > expected_s, 600
                )
                memory_kb.append(read_anonymous_rss_kb(status.pid) + read_anonymous_rss_kb(status.worker_pid))
        daemon.run_cli("announce", "end", path, check=True)
        result = daemon.wait_until_done(path)
        assert daemon.client.get_status().worker_pid == status.worker_pid
    stream_path.unlink()
    path.unlink()

    assert max(memory_kb) - memory_kb[1] < MAX_MEMORY_GROWTH_KB
    assert result.recording.duration == pytest.approx(loop_count * LOOP_DURATION_S, abs=0.5)
    # Every goal after the first is preceded by identical audio, so its peak has the same offset in its loop.
    highlights = filter_by_score(result.markers)
    peak_offsets_s = [marker.peak - index * LOOP_DURATION_S for index, marker in enumerate(highlights)]
    assert len(peak_offsets_s) == loop_count
    assert GOAL_TIME_S <= peak_offsets_s[1] <= GOAL_TIME_S + 12
    assert peak_offsets_s[1:] == pytest.approx([peak_offsets_s[1]] * (loop_count - 1), abs=0.5)
