"""The umpire detectors that Huang and Cox compare: unsupervised, supervised, and BIC segmentation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.cues.types import StepCues
from highlightd.detect.cues.umpire import UmpireDetector
from highlightd.detect.cues.umpire_voices import (
    COMMENTARY_COMPONENTS,
    VoiceFrames,
    compute_log_likelihoods,
    fit_mixture,
)
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.scoring import DetectionCounts, score_events
from highlightd.evaluation.truth import TruthSpan
from highlightd.markers import Event
from highlightd.models import Models
from highlightd.training.simulation.mixing import compute_coverage
from highlightd.training.umpire import iterate_tennis_cues
from highlightd_kernels.classifiers.gaussian_layout import FEATURE_BITS, VOICE_FEATURES
from highlightd_kernels.layout import FRAMES_PER_S, STEP_FRAMES
from highlightd_kernels.loader import kernels

SMOOTHING_FRAMES = 31
MAX_CALL_GAP_S = 0.4
MIN_CALL_FRAMES = 15
LOG_RATIO_THRESHOLDS = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
BIC_INITIAL_FRAMES, BIC_GROWTH_FRAMES, BIC_MAX_FRAMES = 100, 50, 1000
BIC_MARGIN_FRAMES, BIC_STRIDE_FRAMES = 30, 5


@dataclass(frozen=True, eq=False)
class UmpireMatch:
    """A tennis match, preprocessed once for all umpire detectors."""

    steps: list[StepCues]
    """UmpireDetector's input for each step. Of a step's array views, only `frames` is copied and valid."""
    truth: list[TruthSpan]
    voiced_frames: VoiceFrames
    frame_times_s: NDArray[np.float64]
    """The time of each row of `voiced_frames`."""

    @classmethod
    def from_samples(cls, samples: FloatArray, truth: list[TruthSpan], models: Models) -> Self:
        steps = [
            replace(cues, step=replace(cues.step, frames=cues.step.frames.copy()))
            for cues in iterate_tennis_cues(samples, models)
        ]
        frames = np.concatenate([cues.step.frames for cues in steps])
        features, bounds = np.zeros((len(frames), VOICE_FEATURES), np.int16), np.zeros(2, np.int64)
        voiced_indices = [
            index
            for index in range(len(frames))
            if kernels.extract_voiced_frames(frames[index : index + 1], features[index:], bounds)
        ]
        return cls(steps, truth, features[voiced_indices], np.array(voiced_indices) / FRAMES_PER_S)

    def compute_umpire_mask(self) -> NDArray[np.bool_]:
        """Return whether each voiced frame is inside a true umpire call."""
        coverage = compute_coverage(self.truth, ("umpire",), len(self.steps) * STEP_FRAMES, 1 / FRAMES_PER_S)
        return coverage[np.rint(self.frame_times_s * FRAMES_PER_S).astype(int)] > 0.5

    def score_calls(self, calls: Sequence[Event]) -> DetectionCounts:
        return score_events(calls, self.truth, "umpire")


def detect_calls_unsupervised(
    match: UmpireMatch, models: Models, refinement_count: int | None
) -> list[Event]:
    """Run UmpireDetector. With `refinement_count` None, it fits no voice model and uses timing only."""
    detector = UmpireDetector(models, refinement_count=refinement_count)
    return [call for cues in match.steps for call in detector.process_step(cues)] + detector.flush()


class SupervisedUmpireDetector:
    """Mixtures for the umpire and for all other voices, and the threshold with the best F1 on `matches`."""

    def __init__(self, matches: Sequence[UmpireMatch]) -> None:
        frames = np.concatenate([match.voiced_frames for match in matches])
        is_umpire = np.concatenate([match.compute_umpire_mask() for match in matches])
        self.umpire_mixture = fit_mixture(frames[is_umpire], COMMENTARY_COMPONENTS)
        self.other_mixture = fit_mixture(frames[~is_umpire], COMMENTARY_COMPONENTS)

        def compute_f1(threshold: float) -> float:
            counts = (match.score_calls(self._detect_at_threshold(match, threshold)) for match in matches)
            return sum(counts, DetectionCounts()).f1

        self.threshold = max(LOG_RATIO_THRESHOLDS, key=compute_f1)

    def _detect_at_threshold(self, match: UmpireMatch, threshold: float) -> list[Event]:
        umpire_scores = compute_log_likelihoods(match.voiced_frames, self.umpire_mixture)
        log_ratios = umpire_scores - compute_log_likelihoods(match.voiced_frames, self.other_mixture)
        smoothed = np.convolve(log_ratios, np.full(SMOOTHING_FRAMES, 1 / SMOOTHING_FRAMES), "same")
        times_s = match.frame_times_s[smoothed > threshold]
        runs = np.split(times_s, np.flatnonzero(np.diff(times_s) > MAX_CALL_GAP_S) + 1)
        return [Event("umpire", run[0], run[-1], 1.0) for run in runs if len(run) >= MIN_CALL_FRAMES]

    def detect_calls(self, match: UmpireMatch) -> list[Event]:
        return self._detect_at_threshold(match, self.threshold)


def find_bic_change_point(frames: np.ndarray) -> int | None:
    """Return the index that best splits `frames` into two full-covariance Gaussians.

    Return None if the likelihood gain does not exceed the BIC penalty (Chen and Gopalakrishnan, 1998).
    """
    frame_count, feature_count = frames.shape
    sums, products = frames.cumsum(axis=0), (frames[:, :, None] * frames[:, None]).cumsum(axis=0)

    def compute_costs(counts: np.ndarray, sums: np.ndarray, products: np.ndarray) -> np.ndarray:
        means = sums / counts[:, None]
        covariances = (
            products / counts[:, None, None]
            - means[:, :, None] * means[:, None]
            + 1e-3 * np.eye(feature_count)
        )
        return np.asarray(counts * np.linalg.slogdet(covariances)[1] / 2)

    splits = np.arange(BIC_MARGIN_FRAMES, frame_count - BIC_MARGIN_FRAMES + 1, BIC_STRIDE_FRAMES)
    unsplit_cost = compute_costs(np.array([frame_count]), sums[-1:], products[-1:])
    left_costs = compute_costs(splits, sums[splits - 1], products[splits - 1])
    right_costs = compute_costs(
        frame_count - splits, sums[-1] - sums[splits - 1], products[-1] - products[splits - 1]
    )
    gains = unsplit_cost - left_costs - right_costs
    penalty = (feature_count + feature_count * (feature_count + 1) / 2) * np.log(frame_count) / 2
    return int(splits[gains.argmax()]) if gains.max() > penalty else None


def detect_calls_with_bic(match: UmpireMatch) -> list[Event]:
    """Report every speaker change as a call. The paper counts one as correct if it is inside a true call."""
    frames, calls = match.voiced_frames / (1 << FEATURE_BITS), []
    start, end = 0, BIC_INITIAL_FRAMES
    while end <= len(frames):
        if change_index := find_bic_change_point(frames[start:end]):
            start += change_index
            end = start + BIC_INITIAL_FRAMES
            calls.append(Event("umpire", match.frame_times_s[start], match.frame_times_s[start], 1.0))
        else:
            end += BIC_GROWTH_FRAMES
            start = max(start, end - BIC_MAX_FRAMES)
    return calls
