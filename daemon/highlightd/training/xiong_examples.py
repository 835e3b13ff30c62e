"""Build training segments for the classes of Xiong et al.: isolated, as in the paper, and from simulated matches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.front_end import compute_clip_frames
from highlightd.detect.methods.xiong_background import get_levels
from highlightd.detect.methods.xiong_classifier import (
    APPLAUSE,
    BACKGROUND,
    BALL_HIT,
    CHEERING,
    MUSIC,
    SPAN_FRAMES,
    SPEECH,
    SPEECH_WITH_MUSIC,
    SegmentFeatureExtractor,
    get_segment_frames,
)
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.training.simulation.effects import db_to_gain
from highlightd.training.simulation.mixing import LabeledMatch, compute_coverage
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd_kernels.layout import HOP_SAMPLES, SAMPLE_RATE_HZ, STEP_FRAMES, STEP_S

SEGMENT_SAMPLES = SPAN_FRAMES * HOP_SAMPLES
EXCERPT_S = 2.3
CLIP_GAIN = db_to_gain(-26)
UNLABELED = -1


@dataclass(frozen=True, eq=False)
class SegmentExamples:
    """The fixed-point features, with shape (segment, feature, frame), and the summary of each segment."""

    features: NDArray[np.int16]
    summaries: FloatArray


@dataclass(frozen=True, eq=False)
class MatchSegmentExamples(SegmentExamples):
    """One segment per step of a match, with each step's levels and the match's truth."""

    levels: list[list[float]]
    truth: list[TruthSpan]

    def compute_step_mask(self, *kinds: str) -> NDArray[np.bool_]:
        """Return whether truth spans of `kinds` cover more than half of each step."""
        return compute_coverage(self.truth, kinds, len(self.levels), STEP_S) > 0.5


def split_into_segments(samples: FloatArray) -> list[FloatArray]:
    """Return the frames of each segment of a level-normalised clip, zero-padded to at least one segment."""
    frames = compute_clip_frames(np.pad(samples * CLIP_GAIN, (0, max(0, SEGMENT_SAMPLES - len(samples)))))
    return [
        frames[start : start + SPAN_FRAMES] for start in range(0, len(frames) - SPAN_FRAMES + 1, STEP_FRAMES)
    ]


def add_background_music(speech: FloatArray, bank: SoundBank, rng: Generator) -> FloatArray:
    """Add random music 3 to 12 dB below `speech`."""
    music = bank.draw_audio(rng, "music", len(speech) / SAMPLE_RATE_HZ + 0.1, speed_spread=0.1)
    return speech + music[: len(speech)] * db_to_gain(rng.uniform(-12, -3))


def embed_impact_in_noise(impact: FloatArray, rng: Generator) -> FloatArray:
    """Return one segment of low-level noise, with `impact` starting 0.1 to 0.4 s in."""
    offset = int(rng.integers(SAMPLE_RATE_HZ // 10, 4 * SAMPLE_RATE_HZ // 10))
    padded = np.pad(impact, (offset, SEGMENT_SAMPLES))[:SEGMENT_SAMPLES]
    return padded + rng.standard_normal(SEGMENT_SAMPLES, np.float32) * db_to_gain(rng.uniform(-60, -30))


def draw_isolated_segments(
    bank: SoundBank, rng: Generator, class_name: str, segment_count: int
) -> list[FloatArray]:
    """Return segments that contain only one of CLASS_NAMES, at random speeds and equalisation."""
    segments: list[FloatArray] = []
    while len(segments) < segment_count:
        if class_name == "ball_hit":
            samples = embed_impact_in_noise(bank.draw_impact(rng, "hit"), rng)
        elif class_name.startswith("speech"):
            samples = bank.draw_audio(rng, "speech", EXCERPT_S, speed_spread=0.1)
        else:
            samples = bank.draw_audio(rng, class_name, EXCERPT_S, speed_spread=0.2)
        if class_name == "speech_with_music":
            samples = add_background_music(samples, bank, rng)
        segments += split_into_segments(samples)
    return segments[:segment_count]


def label_step_classes(truth: list[TruthSpan], step_count: int) -> NDArray[np.int64]:
    """Return the HMM index of each step, or UNLABELED. Applause and cheering take precedence over speech."""
    applause, cheering, music, venue = (
        compute_coverage(truth, (kind,), step_count, STEP_S)
        for kind in ("applause", "cheering", "music", "venue")
    )
    speech = compute_coverage(truth, ("speech", "unknown_speech"), step_count, STEP_S)
    has_hit = np.isin(np.arange(step_count), [int(hit.start / STEP_S) for hit in filter_spans(truth, "hit")])
    # The first true condition applies. Venue music is unlabelled because the crowd often masks it.
    conditions = {
        APPLAUSE: applause > 0.99,
        CHEERING: cheering > 0.99,
        UNLABELED: (applause + cheering > 0) | (music * venue > 0) | ((speech > 0) & (speech < 0.7)),
        BALL_HIT: has_hit & (speech == 0),
        SPEECH_WITH_MUSIC: (music > 0.5) & (speech > 0),
        MUSIC: music > 0.5,
        SPEECH: speech > 0,
    }
    return np.select(list(conditions.values()), list(conditions), BACKGROUND)


def extract_segment_examples(segments: Iterable[FloatArray]) -> SegmentExamples:
    """Extract the features and summary of each segment from its frames."""
    extractor, features, summaries = SegmentFeatureExtractor(), [], []
    for frames in segments:
        segment = extractor.process_step(frames)
        features.append(segment.features.copy())
        summaries.append(segment.summary.copy())
    return SegmentExamples(np.array(features), np.array(summaries))


def extract_match_examples(match: LabeledMatch) -> MatchSegmentExamples:
    """Extract the segment features, summary and levels of each step of `match`."""
    extractor, features, summaries, levels = SegmentFeatureExtractor(), [], [], []
    for step in iterate_clip_steps(match.samples):
        segment = extractor.process_step(get_segment_frames(step))
        features.append(segment.features.copy())
        summaries.append(segment.summary.copy())
        levels.append(get_levels(step))
    return MatchSegmentExamples(np.array(features), np.array(summaries), levels, match.truth)
