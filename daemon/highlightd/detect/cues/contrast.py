"""Step statistics relative to their trailing medians, which removes the channel's gain and equalisation."""

from dataclasses import dataclass

import numpy as np

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines
from highlightd.detect.numeric import FloatArray
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd_kernels.classifiers.fusion_layout import CONTRASTS, PRIOR_PITCH_OCTAVES
from highlightd_kernels.loader import kernels

HISTORY_STEPS = 240


@dataclass(slots=True)
class ContrastInput:
    step: Step
    is_sport: bool
    """Only sport enters the history, so that adverts do not move the baselines."""


class ContrastExtractor(Stage[ContrastInput, FloatArray]):
    state_fields = ("baselines",)

    def __init__(self) -> None:
        priors = [(PRIOR_PITCH_OCTAVES, 20) if name == "pitch" else (NO_PRIOR, 10) for name in CONTRASTS]
        self.baselines = TrailingBaselines(priors, HISTORY_STEPS)

    def process_step(self, contrast_input: ContrastInput, /) -> FloatArray:
        """Return a new array with one value for each of CONTRASTS."""
        step, is_sport = contrast_input.step, contrast_input.is_sport
        contrasts = np.empty(len(CONTRASTS), np.float32)
        kernels.measure_contrasts(
            step.statistics_array, is_sport, *self.baselines.kernel_arguments, contrasts
        )
        return contrasts
