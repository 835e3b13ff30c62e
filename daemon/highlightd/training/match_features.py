"""Run the detector's untrained stages on simulated matches to produce training features."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from highlightd.detect.cues.contrast import ContrastExtractor, ContrastInput
from highlightd.detect.cues.hits import HitCandidateExtractor
from highlightd.detect.cues.sound_classifier import InputTensorBuilder
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.methods.prosody import ProsodyExtractor
from highlightd.detect.numeric import FloatArray
from highlightd.detect.step import STEP_SAMPLES
from highlightd.evaluation.truth import TruthSpan
from highlightd.settings import SPORTS
from highlightd.training.simulation.mixing import LabeledMatch, compute_coverage, simulate_match
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd_kernels.layout import PATCH_SIZE, STEP_S

MATCH_DURATION_S = 360
SIMULATED_SPORTS = ("generic", "baseball", "golf", "soccer", "tennis")
"""The other sports sound like `generic` in a simulation."""
VENUE_DELAY_STEPS = 3
"""At inference the sound classifier decides whether a step is sport. The truth is delayed to imitate its lag."""


@dataclass(frozen=True, eq=False)
class MatchFeatures:
    """The features of one match. `candidate_` arrays have a row per hit candidate, the others a row per step."""

    sport: str
    truth: list[TruthSpan]
    statistics: FloatArray
    prosody: FloatArray
    contrasts: FloatArray
    channels: NDArray[np.int8]
    """The sound classifier's input, with shape (step, frame, channel)."""
    candidate_times_s: NDArray[np.float64]
    candidate_patches: NDArray[np.float16]

    def compute_coverage(self, *kinds: str) -> FloatArray:
        """Return the fraction of each step that truth spans of `kinds` cover."""
        return compute_coverage(self.truth, kinds, len(self.statistics), STEP_S)


def extract_match_features(match: LabeledMatch) -> MatchFeatures:
    """Extract the features of every step, and hit candidates if the sport has hits."""
    prosody_extractor, contrast_extractor = ProsodyExtractor(), ContrastExtractor()
    input_builder, candidate_extractor = InputTensorBuilder(), HitCandidateExtractor()
    venue_coverage = compute_coverage(match.truth, ("venue",), len(match.samples) // STEP_SAMPLES + 1, STEP_S)
    statistics, prosody, contrasts, channels, times_s, patches = [], [], [], [], [], []
    for step in iterate_clip_steps(match.samples):
        statistics.append(step.statistics)
        prosody.append(prosody_extractor.process_step(step))
        is_sport = bool(venue_coverage[max(step.index - VENUE_DELAY_STEPS, 0)])
        contrasts.append(contrast_extractor.process_step(ContrastInput(step, is_sport)))
        channels.append(input_builder.process_step(step)[0, 0].copy())
        if SPORTS[match.sport].hit:
            for candidate in candidate_extractor.process_step(step):
                times_s.append(candidate.time_s)
                patches.append(candidate.patch.astype(np.float16))
    return MatchFeatures(
        match.sport,
        match.truth,
        np.array(statistics, np.float32),
        np.array(prosody, np.float32),
        np.array(contrasts),
        np.array(channels),
        np.array(times_s),
        np.array(patches, np.float16).reshape(-1, PATCH_SIZE),
    )


def cycle_sports(count: int) -> list[str]:
    """Return `count` sport names, repeating SIMULATED_SPORTS in order."""
    return [SIMULATED_SPORTS[index % len(SIMULATED_SPORTS)] for index in range(count)]


def simulate_match_features(bank: SoundBank, rng: Generator, match_count: int) -> list[MatchFeatures]:
    """Simulate `match_count` matches of MATCH_DURATION_S, cycling through the sports, and extract their features."""
    sports = tqdm(cycle_sports(match_count), desc="Simulating matches", disable=None, leave=False)
    return [extract_match_features(simulate_match(bank, rng, sport, MATCH_DURATION_S)) for sport in sports]
