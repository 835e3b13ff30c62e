"""Rui et al.'s six pitch and energy statistics, relative to the recent past."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines
from highlightd.detect.numeric import FloatArray
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd_kernels import layout
from highlightd_kernels.classifiers.fusion_layout import MIN_VOICED_SHARE, PRIOR_PITCH_OCTAVES
from highlightd_kernels.loader import kernels

PROSODY_FEATURE_COUNT = layout.SVM_FEATURES
PROSODY_LEVEL_INDEX = 4
"""The index of the mean level among the features."""
HISTORY_STEPS = 180


class ProsodyExtractor(Stage[Step, list[float]]):
    state_fields = ("baselines",)

    def __init__(self) -> None:
        self.baselines = TrailingBaselines([(PRIOR_PITCH_OCTAVES, 40), (NO_PRIOR, 10)], HISTORY_STEPS)

    def process_step(self, step: Step, /) -> list[float]:
        """Return the maximum, mean and range of pitch (octaves), then of E23 (natural logarithm of power).

        Maxima and means are relative to trailing medians. Pitch values are 0 in an unvoiced step.
        """
        statistics = step.statistics
        pitch_max, pitch, pitch_range, level_max, level, level_range = statistics[
            layout.PITCH_MAX : layout.LEVEL_RANGE + 1
        ]
        is_voiced = statistics[layout.VOICED_SHARE] >= MIN_VOICED_SHARE
        pitch_baseline, level_baseline = self.baselines.update((pitch, level), (is_voiced, is_voiced))
        if not statistics[layout.AUDIBLE_SHARE]:
            return [0.0] * PROSODY_FEATURE_COUNT
        pitch_features = (
            [pitch_max - pitch_baseline, pitch - pitch_baseline, pitch_range] if is_voiced else [0.0] * 3
        )
        return [*pitch_features, level_max - level_baseline, level - level_baseline, level_range]


def quantize_prosody(prosody: Iterable[float], means: FloatArray, scales: FloatArray) -> NDArray[np.int16]:
    """Standardise the features and convert them to the SVM's fixed-point format."""
    features = np.empty(PROSODY_FEATURE_COUNT, np.int16)
    kernels.quantize_svm_features(
        np.fromiter(prosody, np.float32, PROSODY_FEATURE_COUNT), means, scales, features
    )
    return features
