"""Draw varied excerpts of labelled audio, so that a few hours of it train a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from highlightd.detect.numeric import FloatArray
from highlightd.detect.step import STEP_SAMPLES
from highlightd.training.simulation import effects
from highlightd.training.simulation.effects import db_to_gain
from highlightd.training.simulation.mixing import apply_broadcast_chain
from highlightd.training.simulation.sound_bank import SoundBank, choose_item
from highlightd.training.targets import HIGHLIGHT_COLUMN
from highlightd_kernels.layout import SAMPLE_RATE_HZ, STEP_S

EXCERPT_STEPS = 240
"""Two minutes, so that the contrasts have a history."""
MAX_LOG_SPEED = 0.14
MONTAGE_PROBABILITY = 0.35
MONTAGE_SEGMENT_STEPS = (16, 70)
HIGHLIGHT_SEGMENT_PROBABILITY = 0.4
CUT_MARGIN_STEPS = 5
"""The steps after a cut that have no weight, if the previous segment ends in a reaction."""
INTERFERENCE_PROBABILITIES = {"crowd_ambience": 0.4, "music": 0.3, "confuser": 0.3}


@dataclass(frozen=True, eq=False)
class LabeledAudio:
    """Samples, and for each whole step the highlight network's targets and weights."""

    samples: FloatArray
    targets: FloatArray
    weights: FloatArray

    @cached_property
    def level(self) -> np.float32:
        """The amplitude of its louder parts."""
        return np.float32(np.sqrt(np.quantile(effects.compute_hop_power(self.samples), 0.75)) + 1e-5)


def _draw_segment(source: LabeledAudio, max_steps: int, rng: Generator) -> LabeledAudio:
    step_count = min(len(source.targets), max_steps)
    last_start = len(source.targets) - step_count
    start = rng.integers(last_start + 1)
    positives = np.flatnonzero(source.targets[:, HIGHLIGHT_COLUMN])
    if len(positives) and rng.random() < HIGHLIGHT_SEGMENT_PROBABILITY:
        start = np.clip(rng.choice(positives) - rng.integers(step_count // 3, step_count), 0, last_start)
    steps = slice(start, start + step_count)
    samples = source.samples[steps.start * STEP_SAMPLES : steps.stop * STEP_SAMPLES]
    gain = db_to_gain(rng.normal(0, 3)) / source.level
    return LabeledAudio(samples * gain, source.targets[steps], source.weights[steps].copy())


def _add_interference(samples: FloatArray, bank: SoundBank, rng: Generator) -> None:
    """Mix in a crowd's murmur, and chants, music and noises that start anywhere. None changes a label."""
    if rng.random() < 0.35:
        murmur = bank.draw_audio(rng, "crowd_ambience", EXCERPT_STEPS * STEP_S, speed_spread=0.25)
        samples += murmur * db_to_gain(rng.uniform(-24, -7))
    for label, probability in INTERFERENCE_PROBABILITIES.items():
        for _ in range(rng.integers(1, 4) if rng.random() < probability else 0):
            sound = bank.draw_audio(rng, label, rng.uniform(5, 30), speed_spread=0.2)
            sound = effects.apply_fades(sound, rng.uniform(0.1, 3), 1)
            if rng.random() < 0.5:
                sound = effects.normalize_level(
                    effects.apply_reverb(sound, rng, rng.uniform(0.5, 2), rng.uniform(0, 10))
                )
            start = rng.integers(len(samples))
            samples[start : start + len(sound)] += sound[: len(samples) - start] * db_to_gain(
                rng.uniform(-16, 0)
            )


def draw_excerpt(
    primary: LabeledAudio, others: Sequence[LabeledAudio], bank: SoundBank, rng: Generator
) -> LabeledAudio:
    """Return EXCERPT_STEPS of `primary` at a random speed, with interference and a random broadcast chain.

    Some excerpts are a montage of short segments of `primary` and `others`, so that a cut is no cue.
    """
    # The resampler takes rates in multiples of 100 Hz, and the labels must follow the same speed.
    speed = (
        round(SAMPLE_RATE_HZ * float(np.exp(rng.uniform(-MAX_LOG_SPEED, MAX_LOG_SPEED))), -2) / SAMPLE_RATE_HZ
    )
    is_montage = rng.random() < MONTAGE_PROBABILITY
    segments: list[LabeledAudio] = []
    missing_steps = int(EXCERPT_STEPS * speed) + 2
    while missing_steps > 0:
        source = choose_item(rng, others) if is_montage and rng.random() < 0.5 else primary
        segment = _draw_segment(
            source, int(rng.integers(*MONTAGE_SEGMENT_STEPS)) if is_montage else missing_steps, rng
        )
        if segments and segments[-1].targets[-1, HIGHLIGHT_COLUMN]:
            segment.weights[:CUT_MARGIN_STEPS, HIGHLIGHT_COLUMN] = 0
        segments.append(segment)
        missing_steps -= len(segment.targets)
    samples = effects.change_speed(np.concatenate([segment.samples for segment in segments]), speed)
    samples = effects.normalize_level(samples[: EXCERPT_STEPS * STEP_SAMPLES])
    _add_interference(samples, bank, rng)
    if rng.random() < 0.6:
        samples = apply_broadcast_chain(samples, rng)
    else:
        samples = effects.apply_random_equalizer(samples, rng, 6) * db_to_gain(-26)
    source_steps = ((np.arange(EXCERPT_STEPS) + 0.5) * speed).astype(int)
    return LabeledAudio(
        samples.astype(np.float32),
        np.concatenate([segment.targets for segment in segments])[source_steps],
        np.concatenate([segment.weights for segment in segments])[source_steps],
    )
