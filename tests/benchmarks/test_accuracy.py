from importlib import import_module

import numpy as np
import pytest

from benchmarks.evaluation_audio import SAMPLE_RATE_HZ, LabeledRecording
from benchmarks.stress_scenes import format_clip_counts
from highlightd.demo.match import generate_match
from highlightd.detect.ablation import Ablation
from tests.support.requirements import require_package


@pytest.fixture(scope="module")
def recording():
    """A goal, then 30 s of chords, which the advert detector classifies as an advert."""
    time_s = np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    chords = [
        0.05 * sum(np.sin(2 * np.pi * root_hz * ratio * time_s) for ratio in (1, 1.25, 1.5, 2, 2.5, 3))
        for root_hz in 10 * (220, 294, 330)
    ]
    samples = np.concatenate([generate_match(30, [15]), *chords], dtype=np.float32)
    return LabeledRecording("match", "generic", samples, [])


@pytest.fixture
def create_analyzer():
    require_package("torch")
    return import_module("benchmarks.accuracy").create_analyzer


@pytest.mark.parametrize("ablation", [each for each in Ablation if each is not Ablation.UMPIRE])
def test_stage_ablation_changes_the_curve(create_analyzer, models, recording, ablation):
    full_curve = create_analyzer(models)(recording.samples, "generic").curve
    ablated_curve = create_analyzer(models, ablations=[ablation])(recording.samples, "generic").curve
    assert ablated_curve != full_curve


def test_ablation_of_absent_stage_is_rejected(create_analyzer, models, recording):
    with pytest.raises(ValueError):
        create_analyzer(models, ablations=[Ablation.UMPIRE])(recording.samples, "generic")


def test_scenes_that_share_a_clip_count_as_one_clip():
    assert format_clip_counts([True, False] * 3, clip_count=2) == "1 of 2 clips (3 of 6 scenes)"
