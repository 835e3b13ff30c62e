"""The fusion model's input features, computed from the cues of the last few seconds."""

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from highlightd.detect.baseline import TrailingBaselines
from highlightd.detect.cues.types import SoundProbabilities
from highlightd.detect.numeric import FloatArray
from highlightd.detect.stage import Stage
from highlightd.settings import Sport
from highlightd_kernels.classifiers.fusion_layout import CUE_NAMES, EVIDENCE, TRACE_STEPS, TRACES
from highlightd_kernels.loader import kernels

HIT_EXPECTATION_DECAY, HIT_EXPECTATION_GAIN = 0.997, 0.5
ODDS_HISTORY_STEPS = 360
ODDS_QUANTILE = 0.8
"""High, so that a commentator who is often excited raises the baseline of the reaction's log odds."""
ODDS_PRIOR = (-0.4, 40)

_get_sound_cues = attrgetter(*CUE_NAMES[: CUE_NAMES.index("prosody")])


@dataclass(slots=True)
class EvidenceInput:
    sounds: SoundProbabilities
    advert: float
    statistics: FloatArray
    contrasts: FloatArray
    prosody: float
    """The probability of excited speech from Rui et al.'s SVM."""
    hit: float


class FusionEvidence(NamedTuple):
    values: FloatArray
    """One value for each of EVIDENCE, valid until the next step."""
    arousal: float
    """The 3 s mean of a fixed weighting of the contrasts and the reaction probability."""


class EvidenceExtractor(Stage[EvidenceInput, FusionEvidence]):
    state_fields = ("traces", "odds_baseline", "hit_expectation")

    def __init__(self, sport: Sport) -> None:
        self.traces = np.zeros((TRACE_STEPS, TRACES), np.float32)
        self.odds_baseline = TrailingBaselines([ODDS_PRIOR], ODDS_HISTORY_STEPS, ODDS_QUANTILE)
        self.hit_expectation = 0.0
        """Near 1 once hits have been detected, which shows that the broadcast's microphones capture them."""
        self._values = np.zeros(len(EVIDENCE), np.float32)
        self._cues = np.zeros(len(CUE_NAMES), np.float32)
        self._has_audible_hits = sport.hit is not None and not sport.has_silent_plays
        self._kernel_arguments = (
            sport.hit is None,
            sport.applauds_every_play,
            self.traces,
            *self.odds_baseline.kernel_arguments,
            self._values,
        )

    def process_step(self, step: EvidenceInput, /) -> FusionEvidence:
        self._cues[:] = (*_get_sound_cues(step.sounds), step.prosody, step.hit, step.advert)
        if self._has_audible_hits:
            self.hit_expectation = min(
                self.hit_expectation * HIT_EXPECTATION_DECAY + HIT_EXPECTATION_GAIN * step.hit**4, 1.0
            )
        arousal = kernels.compute_evidence(
            self._cues, step.statistics, step.contrasts, self.hit_expectation, *self._kernel_arguments
        )
        return FusionEvidence(self._values, arousal)
