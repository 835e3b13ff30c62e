"""Concatenate scenes into a simulated match with its truth, and apply broadcast degradations."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.training.simulation import effects
from highlightd.training.simulation.effects import db_to_gain
from highlightd.training.simulation.play_scene import PlayScene
from highlightd.training.simulation.scenes import INTERRUPTION_SIMULATORS, Scene
from highlightd.training.simulation.sound_bank import SoundBank, choose_item
from highlightd_kernels.layout import SAMPLE_RATE_HZ


@dataclass(frozen=True)
class LabeledMatch:
    """The audio and truth of a match.

    Simulated truth adds the kinds reaction, speech, unknown_speech, music and venue to those of a truth file.
    """

    sport: str
    samples: FloatArray
    truth: list[TruthSpan]


def apply_broadcast_chain(samples: FloatArray, rng: Generator) -> FloatArray:
    """Apply equalisation and noise, and randomly gain control, clipping, band limiting, a codec and dropouts."""
    samples = effects.normalize_level(effects.apply_random_equalizer(samples, rng, 5))
    if rng.random() < 0.7:
        samples = effects.apply_gain_control(
            samples, rng.uniform(0.4, 1), rng.uniform(0.2, 3), rng.uniform(8, 24)
        )
    if rng.random() < 0.15:
        clip_level = rng.uniform(1, 3)
        samples = np.clip(samples, -clip_level, clip_level)
    if rng.random() < 0.25:
        samples = effects.apply_band_pass(samples, rng.uniform(60, 320), rng.uniform(3200, 7000), 6)
    noise = rng.standard_normal(len(samples), np.float32) * db_to_gain(rng.uniform(-75, -42))
    samples = (samples + noise) * db_to_gain(rng.uniform(-36, -22))
    if rng.random() < 0.1:
        samples = effects.apply_random_codec(samples, rng)
    dropout_count = rng.poisson(len(samples) / SAMPLE_RATE_HZ / 100)
    for start in rng.integers(len(samples), size=dropout_count):
        end = start + int(rng.uniform(0.05, 1.2) * SAMPLE_RATE_HZ)
        samples[start:end] *= choose_item(rng, (0.0, 0.001))
    return samples


def simulate_match(
    bank: SoundBank, rng: Generator, sport: str, duration_s: int, *, scene_changes: bool = True
) -> LabeledMatch:
    """Simulate a broadcast of `sport`.

    With `scene_changes`, it also cuts to adverts, a studio, documentaries, and other venues and commentators.
    """
    setup_seed = int(rng.integers(1, 2**62))
    scenes: list[Scene] = [] if scene_changes else [PlayScene(bank, rng, duration_s, sport, setup_seed)]
    while (remaining_s := duration_s - int(sum(scene.duration_s for scene in scenes))) > 0:
        if rng.random() < 0.56:
            setup_seed += rng.random() < 0.25
            scenes.append(
                PlayScene(bank, rng, min(remaining_s, int(rng.integers(25, 150))), sport, setup_seed)
            )
        else:
            simulate_scene = choose_item(rng, INTERRUPTION_SIMULATORS)
            scenes.append(simulate_scene(bank, rng, min(remaining_s, int(rng.integers(12, 60)))))
    truth, offset_s = [], 0.0
    for scene in scenes:
        truth += [
            TruthSpan(
                span.kind, offset_s + span.start, offset_s + min(span.end, scene.duration_s), span.detail
            )
            for span in scene.truth
            if span.start < scene.duration_s
        ]
        offset_s += scene.duration_s
    samples = np.concatenate([scene.mix_tracks() for scene in scenes])
    return LabeledMatch(
        sport, apply_broadcast_chain(samples, rng), sorted(truth, key=lambda span: span.start)
    )


def compute_coverage(
    truth: list[TruthSpan], kinds: tuple[str, ...], interval_count: int, interval_s: float
) -> FloatArray:
    """Return the fraction, from 0 to 1, of each consecutive interval that spans of `kinds` cover."""
    coverage = np.zeros(interval_count, np.float32)
    edges_s = np.arange(interval_count + 1) * interval_s
    for span in filter_spans(truth, *kinds):
        coverage += np.diff(np.clip(edges_s, span.start, span.end)) / interval_s
    return np.minimum(coverage, 1)
