"""Clip classification as in Xiong et al., with the alternative features and models that the paper compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.papers.float_reference import compute_viterbi_log_likelihoods
from highlightd.detect.methods.xiong_classifier import (
    CLASS_NAMES,
    MODEL_COUNT,
    STATE_COUNT,
    SegmentClassifier,
    XiongWeights,
)
from highlightd.detect.numeric import FloatArray
from highlightd.training.hmm import GaussianHmm, fit_hmm
from highlightd.training.logistic_regression import fit_standardized_logistic_weights
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd.training.xiong import compute_principal_basis, compute_segment_evidence, dequantize_features
from highlightd.training.xiong_examples import (
    add_background_music,
    embed_impact_in_noise,
    extract_segment_examples,
    split_into_segments,
)
from highlightd_kernels import layout
from highlightd_kernels.classifiers.gaussian_layout import MPEG7_ROWS, SEGMENT_LEAD_FRAMES

MAX_CLIP_SAMPLES = 10 * layout.SAMPLE_RATE_HZ
CLIPS_PER_SPEAKER = 2
LEVEL_SPREAD_DB = 10.0
DECIBELS_PER_NAT = 10 / np.log(10)

type Segments = Sequence[FloatArray]
type SegmentScorer = Callable[[Segments], np.ndarray]
"""Returns scores with shape (segment, class). A clip's predicted class has the highest sum over its segments."""


def build_test_clips(bank: SoundBank, rng: Generator) -> list[list[Segments]]:
    """Return, for each of CLASS_NAMES, the segments of the first MAX_CLIP_SAMPLES of each clip."""

    def get_clips(label: str, max_per_group: int | None = None) -> list[FloatArray]:
        return [
            clip[:MAX_CLIP_SAMPLES] for group in bank.groups[label].values() for clip in group[:max_per_group]
        ]

    speech = get_clips("speech", CLIPS_PER_SPEAKER)
    derived_clips = {
        "ball_hit": [embed_impact_in_noise(impact, rng) for impact in get_clips("hit")],
        "speech": speech,
        "speech_with_music": [add_background_music(clip, bank, rng) for clip in speech],
    }
    return [
        [split_into_segments(clip) for clip in derived_clips.get(name) or get_clips(name)]
        for name in CLASS_NAMES
    ]


def compute_confusion_matrix(
    scorer: SegmentScorer, clips_by_class: Sequence[Sequence[Segments]]
) -> NDArray[np.float64]:
    """Return the fraction of each true class's clips (rows) that is assigned to each class (columns)."""
    rows = []
    for clips in clips_by_class:
        segment_scores = scorer([segment for clip in clips for segment in clip])[:, : len(CLASS_NAMES)]
        clip_scores = np.add.reduceat(segment_scores, np.cumsum([0, *map(len, clips[:-1])]))
        rows.append(np.bincount(clip_scores.argmax(axis=1), minlength=len(CLASS_NAMES)) / len(clips))
    return np.array(rows)


def create_fixed_point_scorer(weights: XiongWeights, *, calibrated: bool) -> SegmentScorer:
    """Score with SegmentClassifier: its calibrated class logits, or else its HMM log-likelihoods."""

    def score_segments(segments: Segments) -> np.ndarray:
        evidence = compute_segment_evidence(extract_segment_examples(segments), SegmentClassifier(weights))
        return evidence @ weights.calibration[:-1].T if calibrated else evidence[:, :MODEL_COUNT]

    return score_segments


def fit_summary_scorer(segments_by_class: Sequence[Segments]) -> SegmentScorer:
    """Fit the logistic layer on segment summaries only, as an ablation of the HMMs."""

    def build_inputs(segments: Segments) -> np.ndarray:
        return np.c_[extract_segment_examples(segments).summaries, np.ones(len(segments))]

    labels = np.repeat(np.arange(len(segments_by_class)), list(map(len, segments_by_class)))
    inputs = np.concatenate(list(map(build_inputs, segments_by_class)))
    weights = fit_standardized_logistic_weights(inputs, labels, balanced=True)
    return lambda segments: build_inputs(segments) @ weights.T


def extract_mpeg7_and_textures(segments: Segments) -> FloatArray:
    """Return the detector's features: gain-normalised MPEG-7 features, then texture features."""
    return dequantize_features(extract_segment_examples(segments).features)


def extract_mpeg7(segments: Segments) -> FloatArray:
    """Return only the gain-normalised MPEG-7 features."""
    return extract_mpeg7_and_textures(segments)[..., :MPEG7_ROWS]


def extract_unnormalized_mpeg7(segments: Segments) -> FloatArray:
    """Return the paper's gain-dependent features, with a random level per segment to model different broadcasts."""
    bands = np.array(segments)[:, SEGMENT_LEAD_FRAMES:, layout.MPEG7 : layout.MPEG7 + layout.MPEG7_BANDS]
    levels_db = np.random.default_rng(len(bands)).uniform(
        -LEVEL_SPREAD_DB, LEVEL_SPREAD_DB, (len(bands), 1, 1)
    )
    bands_db = np.maximum(bands * DECIBELS_PER_NAT + levels_db + 60, 1)
    norms = np.linalg.norm(bands_db, axis=2, keepdims=True)
    return np.concatenate([32 * bands_db / norms, norms / 20], axis=2, dtype=np.float32)


def extract_mfcc(segments: Segments) -> FloatArray:
    """Return the level, relative to its segment mean, and twelve cepstral coefficients."""
    cepstra = np.array(
        [frames[SEGMENT_LEAD_FRAMES:, layout.MFCC : layout.MFCC + layout.MFCC_COUNT] for frames in segments]
    )
    cepstra[..., 0] -= cepstra[..., 0].mean(axis=1, keepdims=True)
    return cepstra


@dataclass(frozen=True)
class HmmVariant:
    """A feature extractor and the options for fitting one HMM per class."""

    extract_features: Callable[[Segments], FloatArray]
    entropic: bool = True
    trim: bool = True
    shared_basis: bool = False

    def fit(
        self, segments_by_class: Sequence[Segments], rng: Generator
    ) -> tuple[SegmentScorer, list[GaussianHmm]]:
        """Return a Viterbi scorer and its HMMs."""
        sequences_by_class = [self.extract_features(segments) for segments in segments_by_class]
        if self.extract_features is extract_mfcc:
            bases = [np.eye(layout.MFCC_COUNT, dtype=np.float32)] * len(sequences_by_class)
        elif self.shared_basis:
            bases = [compute_principal_basis(np.concatenate(sequences_by_class))] * len(sequences_by_class)
        else:
            bases = list(map(compute_principal_basis, sequences_by_class))
        hmms = [
            fit_hmm(sequences @ basis.T, STATE_COUNT, rng, entropic=self.entropic, trim=self.trim)
            for sequences, basis in zip(sequences_by_class, bases, strict=True)
        ]

        def score_segments(segments: Segments) -> np.ndarray:
            sequences = self.extract_features(segments)
            return np.transpose(
                [
                    compute_viterbi_log_likelihoods(hmm, sequences @ basis.T)
                    for hmm, basis in zip(hmms, bases, strict=True)
                ]
            )

        return score_segments, hmms
