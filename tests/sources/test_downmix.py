"""The downmix of decoded frames to mono."""

import itertools

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from highlightd.sources.downmix import Downmixer
from tests.sources.signals import approx_positions, create_recording
from tests.sources.source_output import assert_same_after_resume, read_recording, read_while_growing

RATE_HZ = 16_000
VOICE, CROWD = np.random.default_rng(0).normal(0, 0.05, (2, 2 * RATE_HZ)).astype(np.float32)


def downmix_channels(channels, layout="stereo", downmixer=None, sample_format="fltp"):
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels, np.float32), sample_format, layout)
    frame.sample_rate = RATE_HZ
    return (downmixer or Downmixer()).downmix_frame(frame, 1.0)


@pytest.mark.parametrize(("layout", "channel_count"), [("stereo", 2), ("5.1", 6), ("7.1", 8), ("22.2", 24)])
def test_planar_and_interleaved_frames_give_the_same_samples(layout, channel_count):
    channels = np.random.default_rng(0).uniform(-0.1, 0.1, (channel_count, 1000))
    interleaved = downmix_channels(channels.T.reshape(1, -1), layout, sample_format="flt")
    assert np.array_equal(downmix_channels(channels, layout), interleaved)


def test_channel_weights_follow_itu_r_bs_775():
    assert downmix_channels(np.eye(6), "5.1") == approx([0.5, 0.5, 0.7071, 0, 0.3536, 0.3536])


@pytest.mark.parametrize(
    "channels",
    [(VOICE, VOICE), (VOICE, CROWD), (0 * VOICE, VOICE), (VOICE + 0.5 * CROWD, VOICE - 0.5 * CROWD)],
    ids=["identical", "independent", "one-sided", "wide"],
)
def test_ordinary_stereo_is_averaged(channels):
    assert np.array_equal(downmix_channels(channels), 0.5 * channels[0] + 0.5 * channels[1])


@pytest.mark.parametrize(
    "channels",
    [(VOICE, -VOICE), (VOICE, -0.6 * VOICE), (CROWD + 0.3 * VOICE, 0.3 * VOICE - CROWD)],
    ids=["inverted", "attenuated", "crowd-only"],
)
def test_cancelling_stereo_yields_its_left_channel(channels):
    assert downmix_channels(channels)[RATE_HZ // 3 :] == approx(channels[0][RATE_HZ // 3 :], abs=1e-6)


def test_no_polarity_of_surround_channels_costs_more_than_8_db():
    full_level = downmix_channels(np.tile(VOICE, (6, 1)), "5.1").std()
    for signs in itertools.product((1, -1), repeat=6):
        assert downmix_channels(np.outer(signs, VOICE), "5.1")[RATE_HZ:].std() > 0.39 * full_level


def test_replaced_channel_returns_when_the_other_falls_silent():
    downmixer = Downmixer()
    downmix_channels((VOICE, -VOICE), downmixer=downmixer)
    assert downmix_channels((0 * CROWD, CROWD), downmixer=downmixer)[1000:] == approx(CROWD[1000:] / 2)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, len(VOICE) - 1), max_size=20))
def test_frame_boundaries_and_restarts_change_no_sample(boundaries):
    channels = np.array([VOICE, np.where(np.arange(len(VOICE)) < RATE_HZ // 2, CROWD, -VOICE)])
    downmixer, outputs = Downmixer(), []
    for block in np.split(channels, sorted(boundaries), axis=1):
        outputs.append(downmix_channels(block, downmixer=(downmixer := Downmixer(downmixer.save_state()))))
    assert np.array_equal(np.concatenate(outputs), downmix_channels(channels))


@pytest.mark.parametrize(
    ("codec", "layout", "start_s"),
    [("mp2", "stereo", 0), ("ac3", "stereo", 0), ("eac3", "stereo", 4), ("ac3", "5.1", 4)],
)
def test_recording_with_an_inverted_channel_keeps_its_level(tmp_path, codec, layout, start_s):
    expressions = ["val(0)", f"if(gte(t,{start_s}),-1,1)*val(0)", *"0000"][: 2 if layout == "stereo" else 6]
    options = ["-af", f"aeval='{'|'.join(expressions)}':c={layout}"]
    path = create_recording(
        tmp_path / "a.ts", 10, (2, 8), codec=codec, channels=len(expressions), options=options
    )
    output = read_recording(path)
    assert output.bursts_s == approx_positions(2, 8)
    assert output.samples[round(8.1 * RATE_HZ) :][:4000].std() == approx(0.35, rel=0.1)
    assert_same_after_resume(read_while_growing(path, 40_000, writes_per_restart=2), output)
