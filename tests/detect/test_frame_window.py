import numpy as np
import pytest

from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.front_end import compute_clip_frames
from highlightd.detect.step import STEP_SAMPLES
from tests.support.scenes import generate_crowd_noise


@pytest.mark.parametrize(
    ("sample_count", "step_count"), [(0, 0), (1, 1), (STEP_SAMPLES, 1), (9 * STEP_SAMPLES + 1, 10)]
)
def test_clip_has_one_step_per_started_half_second(sample_count, step_count):
    steps = iterate_clip_steps(np.zeros(sample_count, np.float32))
    assert [step.index for step in steps] == list(range(step_count))


def test_steps_contain_every_frame_once_in_order():
    samples = generate_crowd_noise(10)
    frames = np.concatenate([step.frames.copy() for step in iterate_clip_steps(samples)])
    np.testing.assert_array_equal(frames, compute_clip_frames(samples))
