"""The values that the cue stages pass to later stages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.numeric import FloatArray
from highlightd.detect.step import Step


class SoundProbabilities(NamedTuple):
    """The probability of each sound class, in the order of the model's outputs. Classes may overlap."""

    speech: float
    excited_speech: float
    applause: float
    cheering: float
    music: float
    venue: float
    """The ambience of a sports venue, however quiet, as opposed to a studio."""
    reaction: float
    """A reaction of any kind to a highlight."""

    @property
    def crowd(self) -> float:
        """The probability of applause or cheering."""
        return min(self.applause + self.cheering, 1.0)


SOUND_CLASSES = SoundProbabilities._fields


@dataclass(slots=True)
class ContentProbabilities:
    """The kind of content being broadcast. Both are low for other content, such as a studio discussion."""

    advert: float
    sport: float


@dataclass(slots=True)
class StepCues:
    """A step and its cues. `sounds` and `content` are zero in a pipeline without the sound classifier."""

    step: Step
    sounds: SoundProbabilities
    content: ContentProbabilities
    contrasts: FloatArray
    """One value for each of CONTRASTS; empty in a pipeline without the sound classifier."""
    channels: NDArray[np.int8]
    """The networks' input tensor, valid until the next step; empty without the sound classifier."""
    hit: float
    """The highest score of the step's ball hits, or 0."""
