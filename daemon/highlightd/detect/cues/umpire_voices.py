"""Unsupervised Gaussian mixtures for the umpire and the commentary (Huang and Cox, sections 2.2 and 2.3)."""

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.numeric import create_aligned_zeros
from highlightd.detect.stage import Stateful
from highlightd_kernels.classifiers.gaussian_layout import MIXTURE_COLUMNS, NAT, VOICE_FEATURES
from highlightd_kernels.loader import kernels

type VoiceFrames = NDArray[np.int16]
"""Shape (frame_count, VOICE_FEATURES), in fixed point."""
type GaussianMixtureArray = NDArray[np.int32]
"""Shape (component_count, MIXTURE_COLUMNS), in fixed point."""

COMMENTARY_COMPONENTS = 6
UMPIRE_COMPONENTS = 2
RESERVOIR_FRAMES = 1536
MIN_RESERVOIR_FRAMES = 150
MIN_SELECTED_FRAMES = 30
FIT_ITERATIONS = 3
SEED_FRACTION = 0.2
"""The fraction of candidate frames, those least like the commentary, that initialises the umpire's mixture."""
MAX_REFINEMENTS = 4
SMOOTHING_WINDOW = np.full(7, 1 / 7)
MAX_LOG_RATIO = 4
"""The limit per frame, in nats. Without it, one frame unlike both mixtures would dominate the sum."""
TIMING_WEIGHT = 2.0
"""The weight of a frame's timing log odds. With acoustic scores alone, the fit drifts to a commentator."""


def fit_mixture(frames: VoiceFrames, component_count: int) -> GaussianMixtureArray:
    """Fit a diagonal-covariance Gaussian mixture to `frames`."""
    mixture = np.zeros((component_count, MIXTURE_COLUMNS), np.int32)
    kernels.fit_gmm(frames, FIT_ITERATIONS, mixture, np.empty(mixture.shape, np.int64))
    return mixture


def compute_log_likelihoods(frames: VoiceFrames, mixture: GaussianMixtureArray) -> NDArray[np.float64]:
    """Return each frame's log-likelihood under `mixture`, in nats."""
    scores = np.empty(len(frames), np.int32)
    kernels.compute_gmm_log_likelihoods(frames, mixture, scores)
    return scores / NAT


class FrameReservoir(Stateful):
    """A ring buffer of voiced frames, each with the log odds, from timing alone, that it is the umpire's."""

    state_fields = ("ring", "log_odds_ring", "written_count")

    def __init__(self) -> None:
        self.ring = create_aligned_zeros((RESERVOIR_FRAMES, VOICE_FEATURES), np.int16)
        self.log_odds_ring = np.zeros(RESERVOIR_FRAMES, np.float32)
        self.written_count = 0

    @property
    def frames(self) -> VoiceFrames:
        return self.ring[: self.written_count]

    def add_frames(self, frames: VoiceFrames, log_odds: float) -> None:
        self.written_count = kernels.append_frames_to_ring(
            frames, log_odds, self.ring, self.log_odds_ring, self.written_count
        )


class VoiceModels(Stateful):
    """The two mixtures and the frames that they are fitted to."""

    state_fields = (
        "commentary_reservoir",
        "candidate_reservoir",
        "commentary_mixture",
        "umpire_mixture",
        "fitted_frame_count",
    )

    def __init__(self) -> None:
        self.commentary_reservoir, self.candidate_reservoir = FrameReservoir(), FrameReservoir()
        self.commentary_mixture = np.zeros((COMMENTARY_COMPONENTS, MIXTURE_COLUMNS), np.int32)
        self.umpire_mixture = np.zeros((UMPIRE_COMPONENTS, MIXTURE_COLUMNS), np.int32)
        self.fitted_frame_count = 0
        """The candidate reservoir's `written_count` at the last fit; 0 before the first."""

    def compute_log_ratio(self, frames: VoiceFrames) -> float:
        """Return equation 5 summed over `frames`: positive for the umpire, and 0 before the first fit."""
        if not self.fitted_frame_count:
            return 0.0
        limit = MAX_LOG_RATIO * NAT
        return float(
            kernels.sum_gmm_log_ratios(frames, self.umpire_mixture, self.commentary_mixture, limit) / NAT
        )

    def refit_mixtures(self, refinement_count: int = MAX_REFINEMENTS) -> None:
        """Fit both mixtures from scratch, so that neither an early error nor a previous umpire persists.

        Does nothing unless both reservoirs hold MIN_RESERVOIR_FRAMES and there are new candidate frames.
        """
        candidates = self.candidate_reservoir
        if (
            min(self.commentary_reservoir.written_count, candidates.written_count) < MIN_RESERVOIR_FRAMES
            or candidates.written_count == self.fitted_frame_count
        ):
            return
        frames, log_odds = candidates.frames, candidates.log_odds_ring[: candidates.written_count]
        self.commentary_mixture[:] = fit_mixture(self.commentary_reservoir.frames, COMMENTARY_COMPONENTS)
        commentary_scores = compute_log_likelihoods(frames, self.commentary_mixture)
        similarity = np.convolve(commentary_scores, SMOOTHING_WINDOW, "same") - TIMING_WEIGHT * log_odds
        seed_count = int(SEED_FRACTION * len(frames))
        is_selected = similarity <= np.partition(similarity, seed_count)[seed_count]
        self.umpire_mixture[:] = fit_mixture(frames[is_selected], UMPIRE_COMPONENTS)
        for _ in range(refinement_count):
            umpire_scores = compute_log_likelihoods(frames, self.umpire_mixture)
            log_ratios = np.clip(umpire_scores - commentary_scores, -MAX_LOG_RATIO, MAX_LOG_RATIO)
            was_selected = is_selected
            is_selected = np.convolve(log_ratios, SMOOTHING_WINDOW, "same") + TIMING_WEIGHT * log_odds > 0
            if np.count_nonzero(is_selected) < MIN_SELECTED_FRAMES or np.array_equal(
                is_selected, was_selected
            ):
                break
            self.umpire_mixture[:] = fit_mixture(frames[is_selected], UMPIRE_COMPONENTS)
        self.fitted_frame_count = candidates.written_count
