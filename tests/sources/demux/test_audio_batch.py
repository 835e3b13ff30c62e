"""Batches reduce the calls after the decoder, and change no sample, anchor or fault."""

import random

import numpy as np
import pytest

from highlightd.sources.timeline import AudioTimeline
from tests.sources.signals import append_recording, create_recording
from tests.sources.source_output import read_recording
from tests.sources.transport_packets import drop_packets, rewrite_packets, shift_pts

DURATION_S = 20
FRAME_COUNT = DURATION_S * 48_000 // 1536
AC3 = {"codec": "ac3", "channels": 6}
ONE_FRAME_PER_PES = ["-pes_payload_size", 0]


def add_jitter(path, max_shift_s):
    rng = random.Random(0)
    return rewrite_packets(path, lambda packet, _: shift_pts(packet, rng.uniform(-max_shift_s, max_shift_s)))


def corrupt_payloads(path):
    rng = random.Random(0)

    def corrupt_payload(packet, _):
        if rng.random() < 0.005:
            packet[100] ^= 0xFF

    return rewrite_packets(path, corrupt_payload)


FAULTS = {
    "small jitter": lambda path: add_jitter(path, 0.002),
    "jitter around the tolerance": lambda path: add_jitter(path, 0.11),
    "drift": lambda path: rewrite_packets(path, lambda packet, fraction: shift_pts(packet, 0.7 * fraction)),
    "lost packets": lambda path: drop_packets(path, 0.005),
    "corrupt frames": corrupt_payloads,
    "another layout": lambda path: append_recording(path, codec="ac3", channels=2),
    "another codec and rate": lambda path: append_recording(path, codec="mp2", rate_hz=44_100),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_output_equals_that_of_single_packets(tmp_path, monkeypatch, fault):
    path = FAULTS[fault](create_recording(tmp_path / "a.ts", DURATION_S, **AC3, options=ONE_FRAME_PER_PES))
    batched = read_recording(path)
    monkeypatch.setattr(AudioTimeline, "get_batch_limit_s", lambda *_: 0.0)
    expected = read_recording(path)
    assert np.array_equal(batched.samples, expected.samples)
    assert (batched.anchors, batched.faults) == (expected.anchors, expected.faults)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4"])
def test_timeline_is_called_once_for_several_packets(tmp_path, monkeypatch, name):
    path = create_recording(tmp_path / name, DURATION_S, **AC3, options=ONE_FRAME_PER_PES * (name == "a.ts"))
    frame_counts, on_audio = [], AudioTimeline.on_audio

    def count_frames(timeline, audio):
        frame_counts.append(len(audio.frames))
        on_audio(timeline, audio)

    monkeypatch.setattr(AudioTimeline, "on_audio", count_frames)
    read_recording(path)
    assert sum(frame_counts) == pytest.approx(FRAME_COUNT, abs=1)
    assert len(frame_counts) < FRAME_COUNT / 5
