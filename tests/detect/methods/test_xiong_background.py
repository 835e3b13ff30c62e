import numpy as np

from highlightd.detect.methods.xiong_background import BackgroundFilter, BackgroundInput
from highlightd.detect.methods.xiong_classifier import EVIDENCE_SIZE, LEVEL_COUNT


def test_levels_below_the_baseline_are_background_and_music_does_not_move_the_baseline():
    background_filter, evidence = BackgroundFilter(), np.zeros(EVIDENCE_SIZE, np.float32)

    def process_segment(level, music_logit):
        return background_filter.process_step(BackgroundInput([level] * LEVEL_COUNT, evidence, music_logit))

    for level, music_logit in [(0.0, -9)] * 50 + [(-8.0, 9)] * 200:
        process_segment(level, music_logit)
    assert process_segment(-1.0, -9) is None
    assert process_segment(1.0, -9)[:LEVEL_COUNT] == [1.0] * LEVEL_COUNT
