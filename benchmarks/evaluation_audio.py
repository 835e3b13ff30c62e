"""The corpus's development audio, and the scenes built from it. No model is trained on any of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from highlightd.evaluation.truth import TruthSpan, read_truth
from highlightd.settings import SPORTS
from highlightd.training.corpus import LabeledClip, read_audio, read_clips

SAMPLE_RATE_HZ = 16_000
LEAD_IN_S = 60
AMBIENCE_GAIN = 0.3


@dataclass(frozen=True, eq=False)
class LabeledRecording:
    """Mono samples at SAMPLE_RATE_HZ, with their ground truth."""

    name: str
    sport: str
    samples: np.ndarray
    truth: list[TruthSpan]


def match_level(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Scale `samples` to the standard deviation of `reference`."""
    return samples * (reference.std() / samples.std())


class EvaluationAudio:
    """Loads the corpus's matches, reels and clips on first use."""

    def __init__(self, corpus_directory: Path) -> None:
        self.corpus_directory = corpus_directory

    def _read_recordings(self, subdirectory: str) -> Iterator[LabeledRecording]:
        for path in sorted((self.corpus_directory / subdirectory).glob("*.opus")):
            sport = path.stem.split("-")[0]
            truth = read_truth(path.with_suffix(".csv"))
            yield LabeledRecording(
                path.stem, sport if sport in SPORTS else "generic", read_audio(path), truth
            )

    @cached_property
    def matches(self) -> list[LabeledRecording]:
        return list(self._read_recordings("matches"))

    @cached_property
    def reels(self) -> list[LabeledRecording]:
        return list(self._read_recordings("reels"))

    @cached_property
    def dev_clips(self) -> list[LabeledClip]:
        return read_clips(self.corpus_directory / "manifest.csv", "dev")

    @cached_property
    def held_out_goal_calls(self) -> list[LabeledClip]:
        """The goal calls of the train split, which training excludes."""
        return read_clips(self.corpus_directory / "manifest.csv", "train", ("broadcast_goal",))

    def concatenate_clips(self, label: str) -> np.ndarray:
        """Concatenate all development clips that have `label`."""
        return np.concatenate([clip.samples for clip in self.dev_clips if clip.label == label])

    def build_commentary(self, seed: int) -> np.ndarray:
        """Return LEAD_IN_S seconds of one commentator's calm speech over stadium ambience."""
        rng = np.random.default_rng(seed)
        speech_clips = [
            clip for clip in self.dev_clips if clip.label == "speech" and "commentary" in clip.detail
        ]
        speakers = sorted({clip.group for clip in speech_clips})
        speaker_lines = [
            clip.samples for clip in speech_clips if clip.group == speakers[seed % len(speakers)]
        ]
        speech = np.resize(
            np.concatenate([speaker_lines[index] for index in rng.permutation(len(speaker_lines))]),
            LEAD_IN_S * SAMPLE_RATE_HZ,
        )
        ambience_clips = [
            clip.samples
            for clip in self.dev_clips
            if clip.label == "crowd_ambience" and "stadium loop" in clip.detail
        ]
        return speech + AMBIENCE_GAIN * match_level(
            np.resize(ambience_clips[rng.integers(len(ambience_clips))], len(speech)), speech
        )

    def place_after_commentary(self, samples: np.ndarray, seed: int) -> np.ndarray:
        """Return `samples` preceded by LEAD_IN_S seconds of commentary at the same level."""
        return np.concatenate([match_level(self.build_commentary(seed), samples), samples])

    def mix_under_commentary(self, samples: np.ndarray, seed: int, gain: float) -> np.ndarray:
        """Mix 20 s of `samples` into commentary from LEAD_IN_S, fading in over 1 s to `gain` times its level."""
        programme = np.resize(self.build_commentary(seed), (LEAD_IN_S + 20) * SAMPLE_RATE_HZ)
        sound = match_level(np.resize(samples, 20 * SAMPLE_RATE_HZ), programme)
        programme[-len(sound) :] += gain * sound * np.minimum(np.arange(len(sound)) / SAMPLE_RATE_HZ, 1)
        return programme

    def find_clips(self, label: str, keyword: str) -> list[np.ndarray]:
        """Return the samples of the development clips that have `label` and `keyword` in their detail."""
        return [clip.samples for clip in self.dev_clips if clip.label == label and keyword in clip.detail]

    def build_goal_call_scenes(self) -> list[np.ndarray]:
        """Return each real goal call, preceded by commentary."""
        calls = [
            clip.samples
            for clip in self.held_out_goal_calls + self.dev_clips
            if clip.label == "broadcast_goal"
        ]
        return [self.place_after_commentary(call, seed) for seed, call in enumerate(calls)]
