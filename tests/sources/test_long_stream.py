"""Positions stay correct and memory stays constant in a stream longer than a day."""

import resource
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ
from highlightd.anchors import to_container_s
from highlightd.sources.recording import open_recording
from tests.sources.signals import create_recording
from tests.sources.source_output import SourceOutput, reopen_from_checkpoint
from tests.sources.transport_packets import get_pid, is_payload_start, shift_pts, split_packets

LOOP_S = 60  # an integer number of MP2 frames and of video frames


def get_resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


@pytest.mark.parametrize("minutes", [20, pytest.param(30 * 60, marks=pytest.mark.soak)])
def test_long_live_recording_keeps_positions_in_constant_memory(tmp_path, minutes):
    """VDR parts are deleted once read. The timestamps wrap after 7 minutes, and again 26.5 hours later."""
    settings = {"codec": "mp2", "channels": 1, "offset_s": 95_000, "options": ["-b:a", "64k"]}
    loop_packets = split_packets(
        create_recording(tmp_path / "loop.ts", LOOP_S, (30,), **settings).read_bytes()
    )
    pes_start_packets = [
        packet for packet in loop_packets if is_payload_start(packet) and get_pid(packet) >> 8 == 1
    ]
    (directory := tmp_path / "long.rec").mkdir()
    source, sample_count, memory_mb = open_recording(directory, growing=True), 0, []
    for minute in range(minutes):
        (directory / f"{minute + 1:05}.ts").write_bytes(b"".join(loop_packets))
        output = SourceOutput().read_available(source)
        (position_s,) = (sample_count / SAMPLE_RATE_HZ + burst_s for burst_s in output.bursts_s)
        assert position_s == approx(minute * LOOP_S + 30, abs=0.05)
        assert to_container_s(output.anchors, position_s) == approx(position_s)
        assert output.silence_s < 0.02
        sample_count += len(output.samples)
        memory_mb.append(get_resident_mb())
        if minute == 8:
            source = reopen_from_checkpoint(source, directory, growing=True)
        if minute > 10:
            (directory / f"{minute - 1:05}.ts").unlink()
        for packet in pes_start_packets:
            shift_pts(packet, LOOP_S)
    with closing(source):
        assert not source.faults
        assert len(str(source.create_checkpoint())) < 20_000
    assert min(memory_mb[-5:]) - max(memory_mb[10:15]) < 2


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_each_open_recording_uses_under_3_mb(tmp_path, name):
    path = create_recording(tmp_path / name, 20, channels=6)
    sources, memory_mb = [], []
    for _ in range(9):
        sources.append(open_recording(path, growing=True))
        assert SourceOutput().read_available(sources[-1]).duration_s > 19
        memory_mb.append(get_resident_mb())
    for source in sources:
        source.close()
    assert (memory_mb[-1] - memory_mb[0]) / 8 < 3
