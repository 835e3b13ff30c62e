"""Corpus clips, trimmed and level-normalised, with random augmentation on every draw."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from highlightd.detect.front_end import compute_clip_frames
from highlightd.detect.numeric import FloatArray
from highlightd.errors import HighlightdError
from highlightd.training.corpus import LabeledClip
from highlightd.training.simulation import effects, synthesis
from highlightd_kernels import layout
from highlightd_kernels.layout import HOP_SAMPLES, SAMPLE_RATE_HZ

logger = logging.getLogger(__name__)

REQUIRED_LABELS = (
    "speech",
    "excited_speech",
    "applause",
    "cheering",
    "crowd_ambience",
    "music",
    "confuser",
    "hit",
)
MIN_CLIP_SAMPLES = SAMPLE_RATE_HZ // 8
TRIM_THRESHOLDS_DB = {"speech": 28, "applause": 12, "cheering": 10}
"""By label: leading and trailing audio this far below the clip's 95th-percentile power is removed."""
DEFAULT_TRIM_THRESHOLD_DB = 25
HIT_KIND_BY_SPORT = {"baseball": "bat", "cricket": "bat", "golf": "club"}
LIVELY_SPEECH_FRACTION = 0.35
WEATHER_KEYWORDS = ("rain", "wind", "waves", "water", "river", "birds", "traffic", "fire_crackling")


def choose_item[Item](rng: Generator, items: Sequence[Item]) -> Item:
    """Return a uniformly drawn item. Unlike `rng.choice`, this does not convert `items` to an array."""
    return items[int(rng.integers(len(items)))]


def _trim_silence(clip: LabeledClip) -> FloatArray:
    power = ndimage.uniform_filter1d(effects.compute_hop_power(clip.samples), 10)
    threshold_db = TRIM_THRESHOLDS_DB.get(clip.label, DEFAULT_TRIM_THRESHOLD_DB)
    loud_hops = np.flatnonzero(power >= np.quantile(power, 0.95) * 10 ** (-threshold_db / 10))
    return clip.samples[loud_hops[0] * HOP_SAMPLES : (loud_hops[-1] + 1) * HOP_SAMPLES]


def _estimate_vocal_effort(speech: FloatArray) -> float:
    """Return a score that increases with pitch and spectral brightness, weighted by voicing."""
    frames = compute_clip_frames(speech)
    weights = frames[:, layout.VOICING] ** 4 + 1e-9
    brightness = frames[:, layout.E23] - frames[:, layout.E1]
    return float(np.average(np.log2(frames[:, layout.PITCH_HZ]) + 0.1 * brightness, weights=weights))


def _extract_impacts(clip: LabeledClip) -> list[FloatArray]:
    """Return the sharpest isolated transients of a clip without onset labels, each with unit peak power."""
    block_samples = 32
    padded = np.pad(clip.samples, SAMPLE_RATE_HZ // 4)
    differences = np.diff(padded, prepend=0)[: len(padded) // block_samples * block_samples]
    squares = differences.reshape(-1, block_samples) ** 2
    power = squares.mean(axis=1) + 1e-4 * squares.mean()
    block_indices = np.arange(50, len(power) - 120)
    power_before = ndimage.uniform_filter1d(power, 36)[block_indices - 24]
    power_after = ndimage.uniform_filter1d(power, 50)[block_indices + 70]
    # The score rewards absolute power as well as contrast: in a quiet clip, any click has high contrast.
    scores = 2 * np.log(power[block_indices]) - np.log(power_before + power_after)
    max_impact_count = 1 + int(len(clip.samples) / SAMPLE_RATE_HZ / 3) if "tennis" in clip.detail else 1
    impacts = []
    for _ in range(max_impact_count):
        peak_index = int(scores.argmax())
        scores[max(0, peak_index - 250) : peak_index + 250] = -np.inf
        if power[block_indices[peak_index]] > 8 * power_before[peak_index]:
            start = block_indices[peak_index] * block_samples - synthesis.IMPACT_LEAD_SAMPLES
            excerpt = effects.apply_fades(padded[start : start + SAMPLE_RATE_HZ // 5], 0.002, 0.17)
            impacts.append(effects.normalize_peak_power(excerpt))
    return impacts


class SoundBank:
    """Clips indexed by label and group.

    A group's sampling probability is proportional to the square root of its duration, so that no large source
    dominates. Besides the manifest's classes, the labels include the derived `commentary`, `lively_speech`,
    `weather`, `ordinary_play`, `bat`, `club` and `racket`.
    """

    def __init__(self, clips: Iterable[LabeledClip]) -> None:
        self.groups: dict[str, dict[str, list[FloatArray]]] = defaultdict(lambda: defaultdict(list))
        for clip in clips:
            self._add_clip(clip)
        self._split_off_lively_speech()
        self.groups = {label: dict(groups) for label, groups in self.groups.items()}
        if missing_labels := [label for label in REQUIRED_LABELS if label not in self.groups]:
            raise HighlightdError(f"the manifest has no usable clips of class {', '.join(missing_labels)}")
        self._group_probabilities = self._compute_group_probabilities()

    def _add_clip(self, clip: LabeledClip) -> None:
        if len(clip.samples) < MIN_CLIP_SAMPLES or not clip.samples.any():
            logger.warning(
                "skipping a %s clip of group %r: it is silent or shorter than %g s",
                clip.label,
                clip.group,
                MIN_CLIP_SAMPLES / SAMPLE_RATE_HZ,
            )
            return
        if clip.label == "hit":
            hit_kind = HIT_KIND_BY_SPORT.get(clip.detail.split(";")[0], "racket")
            for impact in _extract_impacts(clip):
                self.groups["hit"][clip.group].append(impact)
                self.groups[hit_kind][clip.group].append(impact)
            return
        samples = effects.normalize_level(_trim_silence(clip))
        self.groups[clip.label][clip.group].append(samples)
        if clip.label == "speech" and "commentary" in clip.detail:
            self.groups["commentary"][clip.group].append(samples)
        if clip.label == "confuser" and any(keyword in clip.detail for keyword in WEATHER_KEYWORDS):
            self.groups["weather"][clip.group].append(samples)
        # A long unrated excerpt of a broadcast is almost entirely ordinary play.
        is_long_broadcast = clip.label == "broadcast_other" and len(samples) > 30 * SAMPLE_RATE_HZ
        if clip.label == "broadcast_ordinary" or is_long_broadcast:
            self.groups["ordinary_play"][clip.group].append(samples)

    def _split_off_lively_speech(self) -> None:
        """Relabel each speaker's least excited clips as `lively_speech`: they resemble ordinary commentary."""
        for group, clips in self.groups.get("excited_speech", {}).items():
            clips.sort(key=_estimate_vocal_effort)
            if lively_count := int(LIVELY_SPEECH_FRACTION * len(clips)):
                self.groups["lively_speech"][group] = clips[:lively_count]
                del clips[:lively_count]

    def _compute_group_probabilities(self) -> dict[str, np.ndarray]:
        probabilities = {}
        for label, groups in self.groups.items():
            weights = np.sqrt([sum(map(len, clips)) for clips in groups.values()])
            probabilities[label] = weights / weights.sum()
        return probabilities

    def add_synthetic_crowds(self, rng: Generator, group_count: int) -> None:
        """Add `group_count` synthetic groups to each of `cheering`, `crowd_ambience` and `applause`."""

        def draw_shout() -> FloatArray:
            shout = self.draw_clip(rng, "excited_speech")[: 3 * SAMPLE_RATE_HZ]
            if rng.random() < 0.5:
                shout = synthesis.synthesize_sustained_shout(rng, shout, rng.uniform(1, 3))
            return effects.change_speed(shout, rng.uniform(0.9, 1.5))

        def draw_speech() -> FloatArray:
            return self.draw_clip(rng, "speech")

        for index in range(group_count):
            group = f"synthetic:{index}"
            self.groups["cheering"][group] = [synthesis.synthesize_crowd(rng, draw_shout)]
            self.groups["crowd_ambience"][group] = [synthesis.synthesize_crowd(rng, draw_speech)]
            self.groups["applause"][group] = [synthesis.synthesize_applause(rng)]
        self._group_probabilities = self._compute_group_probabilities()

    def draw_group(self, rng: Generator, label: str) -> str:
        """Return the name of a random group that has clips with `label`."""
        names = list(self.groups[label])
        return names[rng.choice(len(names), p=self._group_probabilities[label])]

    def draw_clip(self, rng: Generator, label: str, group: str | None = None) -> FloatArray:
        """Return a random clip, unaugmented, from `group` or from a random group."""
        return choose_item(rng, self.groups[label][group or self.draw_group(rng, label)])

    def draw_audio(
        self, rng: Generator, label: str, duration_s: float, *, speed_spread: float, group: str | None = None
    ) -> FloatArray:
        """Return `duration_s` of cross-faded random excerpts of one group, at a random speed and equalisation.

        The natural logarithm of the speed is uniform within ±`speed_spread`.
        """
        group = group or self.draw_group(rng, label)
        speed = float(np.exp(rng.uniform(-speed_spread, speed_spread)))
        sample_count = int(duration_s * SAMPLE_RATE_HZ * speed * 1.02) + SAMPLE_RATE_HZ
        joined = np.zeros(sample_count, np.float32)
        offset = 0
        while offset < sample_count:
            clip = self.draw_clip(rng, label, group)
            remaining = sample_count - offset
            length = min(len(clip), max(remaining, SAMPLE_RATE_HZ) + SAMPLE_RATE_HZ // 4, 40 * SAMPLE_RATE_HZ)
            start = rng.integers(len(clip) - length + 1)
            overlap = min(SAMPLE_RATE_HZ // 4, length // 4)
            excerpt = clip[start : start + length].copy()
            fade_in = np.sqrt(np.linspace(0, 1, overlap, dtype=np.float32))
            excerpt[:overlap] *= fade_in if offset else 1
            excerpt[-overlap:] *= fade_in[::-1]
            joined[offset : offset + length] += excerpt[:remaining]
            offset += length - overlap
        augmented = effects.apply_random_equalizer(effects.change_speed(joined, speed), rng, 8)
        return effects.normalize_level(augmented[: int(duration_s * SAMPLE_RATE_HZ)])

    def draw_impact(self, rng: Generator, hit_kind: str) -> FloatArray:
        """Return an augmented impact with unit peak power and its onset near sample IMPACT_LEAD_SAMPLES.

        Recorded impacts are scarce, so some draws come from any kind of hit and some are synthetic.
        """
        impact = self.draw_clip(rng, hit_kind if hit_kind in self.groups and rng.random() < 0.65 else "hit")
        if rng.random() < 0.2:
            impact = synthesis.synthesize_impact(rng)
        augmented = effects.apply_random_equalizer(
            effects.change_speed(impact, rng.uniform(0.8, 1.2)), rng, 8
        )
        if rng.random() < 0.4:
            augmented = effects.apply_reverb(augmented, rng, rng.uniform(0.05, 0.5), rng.uniform(-12, 3))
        return effects.normalize_peak_power(augmented)
