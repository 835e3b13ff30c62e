"""Conversions between positions and player clocks across discontinuities."""

import re
import subprocess

import pytest
from pytest import approx

from highlightd.anchors import (
    KODI_LONGEST_STEP_S,
    Anchor,
    byte_at,
    from_container_s,
    from_continuous_s,
    to_container_s,
    to_continuous_s,
)
from tests.sources.signals import create_recording, write_concatenated
from tests.sources.source_output import read_recording
from tests.support.requirements import require_program

# 10 s of audio on each side of a 5 s gap, a 90 s gap, and a backward jump to container time 4.
ANCHORS = [
    Anchor(0, 0, 0),
    Anchor(10, 10, 1000),
    Anchor(15, 15, 1000),
    Anchor(25, 25, 2000),
    Anchor(115, 115, 2000),
    Anchor(125, 125, 3000),
    Anchor(125, 4, 3000),
    Anchor(130, 9, 3500),
    Anchor(135, 14, 100, part=2),
]


@pytest.mark.parametrize(
    ("position_s", "container_s", "enigma2_s", "kodi_s", "byte_location"),
    [
        (3, 3, 3, 3, (1, 300)),
        (20, 20, 20, 15, (1, 1500)),
        (120, 120, 30, 25, (1, 2500)),
        (127, 6, 37, 32, (1, 3200)),
        (132, 11, 42, 37, (1, 3700)),
        (135, 14, 45, 40, (2, 100)),
    ],
)
def test_each_clock_conversion_round_trips(position_s, container_s, enigma2_s, kodi_s, byte_location):
    assert to_container_s(ANCHORS, position_s) == container_s
    assert from_container_s(ANCHORS, container_s, near_s=position_s - 2) == position_s
    assert to_continuous_s(ANCHORS, position_s) == enigma2_s
    assert from_continuous_s(ANCHORS, enigma2_s) == position_s
    assert to_continuous_s(ANCHORS, position_s, KODI_LONGEST_STEP_S) == kodi_s
    assert from_continuous_s(ANCHORS, kodi_s, KODI_LONGEST_STEP_S) == position_s
    assert byte_at(ANCHORS, position_s) == byte_location


def test_position_inside_a_gap_maps_to_its_edge():
    assert to_continuous_s(ANCHORS, 70) == 25
    assert byte_at(ANCHORS, 70) == (1, 2000)


def test_skipped_container_time_maps_to_the_jump():
    assert from_container_s([Anchor(0, 0, 0), Anchor(10, 10, 9), Anchor(10, 7200, 9)], 3000) == 10


def test_container_time_after_the_last_anchor_is_extrapolated():
    assert from_container_s(ANCHORS[:2], 5000) == 5000
    assert from_container_s(ANCHORS, 5000) == 5121


def test_clocks_equal_the_position_without_anchors():
    assert to_container_s([], 7) == from_container_s([], 7) == to_continuous_s([], 7) == 7
    assert byte_at([], 7) == (1, 0)


def measure_mpv_burst_times_s(path):
    """Return the timestamp of each burst in mpv's audio filter chain, which equals its `time-pos`."""
    silence_filter = "--af=lavfi=[silencedetect=noise=0.1:duration=1]"
    options = ["--no-config", "--no-video", "--ao=pcm", f"--ao-pcm-file={path}.wav", "--msg-level=ffmpeg=v"]
    process = subprocess.run(
        [require_program("mpv"), *options, silence_filter, path], capture_output=True, text=True, timeout=30
    )
    return [float(text) for text in re.findall(r"silence_end: (\S+)", process.stdout + process.stderr)]


@pytest.mark.parametrize(
    ("first_s", "second_s"), [(0, 100), (0, 7200), (30, 0), (100, 0), (95_437, 95_447)], ids=str
)
def test_container_time_matches_mpv(tmp_path, first_s, second_s):
    first = create_recording(tmp_path / "a.ts", offset_s=first_s, delay_s=0.7, duration_s=9.3)
    path = write_concatenated(
        tmp_path / "joined.ts", first, create_recording(tmp_path / "b.ts", offset_s=second_s)
    )
    output = read_recording(path)
    container_times_s = [to_container_s(output.anchors, position_s) for position_s in output.bursts_s]
    mpv_times_s = measure_mpv_burst_times_s(path)
    assert len(container_times_s) == 2
    for time_s in container_times_s:
        assert approx(time_s, abs=0.15) in mpv_times_s


@pytest.mark.parametrize("video", [True, False])
@pytest.mark.parametrize("first_byte", [20_001, 23_000, 41_360])
def test_positions_match_mpv_after_a_mid_stream_start(tmp_path, video, first_byte):
    complete_path = create_recording(tmp_path / "complete.ts", codec="aac", video=video, offset_s=300)
    output = read_recording(
        path := write_concatenated(tmp_path / "cut.ts", complete_path.read_bytes()[first_byte:])
    )
    assert output.bursts_s == approx(measure_mpv_burst_times_s(path)[:1], abs=0.1)
    assert not output.faults


def test_continuous_clock_and_byte_offset_after_a_gap(tmp_path):
    first, second = create_recording(tmp_path / "a.ts"), create_recording(tmp_path / "b.ts", offset_s=100)
    output = read_recording(write_concatenated(tmp_path / "joined.ts", first, second))
    position_s = output.bursts_s[1]
    assert to_continuous_s(output.anchors, position_s) == approx(16, abs=0.1)
    part, offset = byte_at(output.anchors, position_s)
    assert (part, (offset - first.stat().st_size) / second.stat().st_size * 10) == (1, approx(6, abs=0.5))
