"""The stage that runs the sound model and the advert detector on each step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.cues.advert_detector import AdvertDetector
from highlightd.detect.cues.contrast import ContrastExtractor, ContrastInput
from highlightd.detect.cues.networks import INPUT_SHAPE, SoundModel
from highlightd.detect.cues.types import SOUND_CLASSES, ContentProbabilities, SoundProbabilities
from highlightd.detect.numeric import FloatArray
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd_kernels.layout import AUDIBLE_SHARE, SILENT_ENERGY
from highlightd_kernels.loader import kernels


class SoundClassification(NamedTuple):
    sounds: SoundProbabilities
    content: ContentProbabilities
    contrasts: FloatArray
    channels: NDArray[np.int8]


_NO_SOUNDS = SoundProbabilities(*[0.0] * len(SOUND_CLASSES))
_NO_CONTENT = ContentProbabilities(advert=0.0, sport=0.0)
_SPORT_CONTENT = ContentProbabilities(advert=0.0, sport=1.0)
NO_CLASSIFICATION = SoundClassification(
    _NO_SOUNDS, _NO_CONTENT, np.zeros(0, np.float32), np.zeros(0, np.int8)
)
"""The value for pipelines whose method and sport need no sound classifier."""


class InputTensorBuilder(Stage[Step, NDArray[np.int8]]):
    """Normalises and quantises a step's frames for the sound model."""

    state_fields = ("level",)

    def __init__(self) -> None:
        self.level = SILENT_ENERGY
        self._tensor = np.zeros(INPUT_SHAPE, np.int8)
        self._rows = self._tensor[0, 0]

    def process_step(self, step: Step, /) -> NDArray[np.int8]:
        """Return a tensor of INPUT_SHAPE, valid until the next step."""
        self.level = kernels.build_network_input(step.window, self.level, self._rows)
        return self._tensor


class SoundClassifier(Stage[Step, SoundClassification]):
    """Runs contrasts -> sound model -> advert detector.

    The three form a loop: the previous step's advert probability gates the contrasts' baselines.
    If `detect_adverts` is False, all audible audio is classified as sport.
    """

    state_fields = ("tensor_builder", "contrast_extractor", "memory", "advert_detector")

    def __init__(self, model: SoundModel, *, detect_adverts: bool = True) -> None:
        self.model, self.detect_adverts = model, detect_adverts
        self.tensor_builder = InputTensorBuilder()
        self.contrast_extractor = ContrastExtractor()
        self.advert_detector = AdvertDetector()
        self.memory = model.initial_memory.copy()

    def process_step(self, step: Step, /) -> SoundClassification:
        """Classify the step. All probabilities are 0 if it has no audible frame."""
        is_sport = self.advert_detector.advert_probability < 0.5
        contrasts = self.contrast_extractor.process_step(ContrastInput(step, is_sport))
        channels = self.tensor_builder.process_step(step)
        sounds = SoundProbabilities(*self.model.predict_step(channels, contrasts, self.memory))
        if not step.statistics[AUDIBLE_SHARE]:
            return SoundClassification(_NO_SOUNDS, _NO_CONTENT, contrasts, channels)
        content = self.advert_detector.process_step(sounds) if self.detect_adverts else _SPORT_CONTENT
        return SoundClassification(sounds, content, contrasts, channels)
