"""Xiong et al.'s six sound classes, from MPEG-7 features and one hidden Markov model per class."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.numeric import FloatArray, create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd.models import ModelWeights, check_array
from highlightd_kernels.classifiers.gaussian_layout import (
    FEATURE_ROWS,
    NAT,
    OCTAVES,
    SEGMENT_FRAMES,
    SEGMENT_LEAD_FRAMES,
    SUMMARY_SIZE,
    TEXTURE_ROWS,
)
from highlightd_kernels.layout import BROAD_BANDS, COLUMNS, PAST_FRAMES, STEP_FRAMES
from highlightd_kernels.loader import kernels

CLASS_NAMES = ("applause", "ball_hit", "cheering", "music", "speech", "speech_with_music")
APPLAUSE, BALL_HIT, CHEERING, MUSIC, SPEECH, SPEECH_WITH_MUSIC, BACKGROUND = range(7)
MODEL_COUNT = len(CLASS_NAMES) + 1
"""Includes a model of the venue's background noise; without it, chants and rain are classified as cheering."""
BASIS_VECTORS = 10
DIMENSION_COUNT = BASIS_VECTORS + TEXTURE_ROWS
STATE_COUNT = 8
MIN_RELATIVE_SCORE = -5.0
EVIDENCE_SIZE = MODEL_COUNT + SUMMARY_SIZE + 1
LEVEL_COUNT = BROAD_BANDS + 1
REACTION_FEATURE_COUNT = 2 * LEVEL_COUNT + 3
SPAN_FRAMES = SEGMENT_LEAD_FRAMES + SEGMENT_FRAMES
FIRST_FRAME_INDEX = PAST_FRAMES - (SEGMENT_FRAMES - STEP_FRAMES) // 2 - SEGMENT_LEAD_FRAMES


@dataclass(frozen=True, eq=False)
class XiongWeights(ModelWeights):
    """The first five arrays have one row per model, in the kernels' format. Trimmed states are unreachable."""

    file_name = "xiong.npz"
    file_keys: ClassVar = {"transitions": "arrivals"}
    bases: NDArray[np.int16]
    whiteners: NDArray[np.int16]
    offsets: NDArray[np.int32]
    constants: NDArray[np.int32]
    transitions: NDArray[np.int32]
    calibration: FloatArray
    """The linear map from a segment's evidence to a logit for each of CLASS_NAMES, then one for any music."""
    reaction: FloatArray
    """The linear map from the features of `BackgroundFilter` to the log odds of a crowd reaction."""

    def __post_init__(self) -> None:
        check_array(self.bases, np.int16, MODEL_COUNT, DIMENSION_COUNT, FEATURE_ROWS)
        check_array(self.whiteners, np.int16, MODEL_COUNT, STATE_COUNT, DIMENSION_COUNT, DIMENSION_COUNT)
        check_array(self.offsets, np.int32, MODEL_COUNT, STATE_COUNT, DIMENSION_COUNT)
        check_array(self.constants, np.int32, MODEL_COUNT, STATE_COUNT)
        check_array(self.transitions, np.int32, MODEL_COUNT, STATE_COUNT, STATE_COUNT + 1)
        check_array(self.calibration, np.float32, len(CLASS_NAMES) + 1, EVIDENCE_SIZE)
        check_array(self.reaction, np.float32, REACTION_FEATURE_COUNT)


def get_segment_frames(step: Step) -> FloatArray:
    """Return a view of the SPAN_FRAMES frames from which the step's segment features are computed."""
    return step.window[FIRST_FRAME_INDEX : FIRST_FRAME_INDEX + SPAN_FRAMES]


class SegmentFeatures(NamedTuple):
    features: NDArray[np.int16]
    """Shape (FEATURE_ROWS, SEGMENT_FRAMES), in fixed point."""
    summary: FloatArray
    """Shape (SUMMARY_SIZE,)."""


class SegmentFeatureExtractor(Stage[FloatArray, SegmentFeatures]):
    def __init__(self) -> None:
        self._output = SegmentFeatures(
            create_aligned_zeros((FEATURE_ROWS, SEGMENT_FRAMES), np.int16), np.zeros(SUMMARY_SIZE, np.float32)
        )
        self._scratch = create_aligned_zeros((FEATURE_ROWS + OCTAVES, SEGMENT_FRAMES))

    def process_step(self, frames: FloatArray, /) -> SegmentFeatures:
        """Return the features of one segment. The next call overwrites them."""
        if frames.shape != (SPAN_FRAMES, COLUMNS):
            raise ValueError(f"frames has shape {frames.shape}; expected {(SPAN_FRAMES, COLUMNS)}")
        kernels.describe_segment(frames, self._scratch, *self._output)
        return self._output


class SegmentClassifier(Stage[SegmentFeatures, FloatArray]):
    def __init__(self, weights: XiongWeights) -> None:
        hmms = zip(weights.whiteners, weights.offsets, weights.constants, weights.transitions, strict=True)
        self._models = list(zip(weights.bases, hmms, strict=True))
        self._projected = create_aligned_zeros((DIMENSION_COUNT, SEGMENT_FRAMES), np.int16)
        self._scratch = create_aligned_zeros((STATE_COUNT + 3, SEGMENT_FRAMES), np.int32)
        self._sums = self._scratch[0]

    def process_step(self, segment: SegmentFeatures, /) -> FloatArray:
        """Return EVIDENCE_SIZE values: each model's score relative to the best, the summary, and 1."""
        scores = self.compute_log_likelihoods(segment.features)
        best_score = max(scores)
        evidence = np.ones(EVIDENCE_SIZE, np.float32)
        evidence[:MODEL_COUNT] = [max(score - best_score, MIN_RELATIVE_SCORE) for score in scores]
        evidence[MODEL_COUNT:-1] = segment.summary
        return evidence

    def compute_log_likelihoods(self, features: NDArray[np.int16]) -> list[float]:
        """Return the log-likelihood of each model's Viterbi path, in nats per frame."""
        scores = []
        for basis, hmm in self._models:
            kernels.project_segment(features, basis, self._projected, self._sums)
            scores.append(
                kernels.score_hmm_best_path(self._projected, *hmm, self._scratch) / (NAT * SEGMENT_FRAMES)
            )
        return scores
