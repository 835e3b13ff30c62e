"""The int8 TensorFlow Lite networks. Each reads one step and a summary of the previous seven."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from highlightd.detect.cues.types import SOUND_CLASSES
from highlightd.detect.numeric import FloatArray, sigmoid
from highlightd.detect.tflite_runtime import create_interpreter
from highlightd.models import ModelWeights
from highlightd_kernels.classifiers.fusion_layout import CONTRASTS
from highlightd_kernels.layout import NETWORK_CHANNELS, NETWORK_FRAMES
from highlightd_kernels.loader import kernels

INPUT_SHAPE = (1, 1, NETWORK_FRAMES, NETWORK_CHANNELS)


@dataclass(frozen=True, eq=False)
class StreamingNetwork(ModelWeights):
    """Keeps no state between calls, so all recordings in one thread share one interpreter."""

    output_names: ClassVar[tuple[str, ...]]
    flatbuffer: bytes
    interpreter: Any
    tensor_indices: tuple[int, ...]
    """The inputs (frames, contrasts, memory), then the outputs (logits, memory)."""
    initial_memory: NDArray[np.int8]
    contrast_buffer: NDArray[np.int8]
    output_table: list[float]
    """The result of `convert_logit` for each int8 output; negative outputs index from the end."""

    @staticmethod
    def convert_logit(logit: float) -> float:
        return logit

    @classmethod
    def parse(cls, content: bytes) -> Self:
        interpreter = create_interpreter(content)
        tensors = [*interpreter.get_input_details(), *interpreter.get_output_details()]
        frames, contrasts, memory, logits, next_memory = tensors
        actual_sizes = (
            tuple(map(int, frames["shape"])),
            *(int(tensor["shape"][-1]) for tensor in (contrasts, logits, next_memory)),
        )
        expected_sizes = (INPUT_SHAPE, len(CONTRASTS), len(cls.output_names), int(memory["shape"][-1]))
        if actual_sizes != expected_sizes:
            raise ValueError(
                f"tensor sizes (frames, contrasts, logits, output memory) are {actual_sizes}; "
                f"expected {expected_sizes}"
            )
        scale, zero_point = logits["quantization"]
        return cls(
            content,
            interpreter,
            tuple(tensor["index"] for tensor in tensors),
            np.full(memory["shape"], memory["quantization"][1], np.int8),
            np.zeros((1, 1, 1, len(CONTRASTS)), np.int8),
            [cls.convert_logit(scale * (logit - zero_point)) for logit in (*range(128), *range(-128, 0))],
        )

    def serialize(self) -> bytes:
        return self.flatbuffer

    def predict_step(
        self, channels: NDArray[np.int8], contrasts: FloatArray, memory: NDArray[np.int8]
    ) -> list[float]:
        """Return a value for each of `output_names`, and update `memory` in place.

        `channels` has INPUT_SHAPE, `contrasts` has one value for each of CONTRASTS, and `memory` starts as
        a copy of `initial_memory`.
        """
        interpreter = self.interpreter
        frames_input, contrasts_input, memory_input, logits_output, memory_output = self.tensor_indices
        interpreter.set_tensor(frames_input, channels)
        kernels.quantize_contrasts(contrasts, self.contrast_buffer)
        interpreter.set_tensor(contrasts_input, self.contrast_buffer)
        interpreter.set_tensor(memory_input, memory)
        interpreter.invoke()
        memory[...] = interpreter.get_tensor(memory_output)
        return [self.output_table[logit] for logit in interpreter.get_tensor(logits_output).tolist()[0]]


class SoundModel(StreamingNetwork):
    """Outputs the probability of each sound class. It is trained on simulated matches."""

    file_name = "sounds.tflite"
    output_names = SOUND_CLASSES
    convert_logit = staticmethod(sigmoid)


class HighlightModel(StreamingNetwork):
    """Outputs the log odds of a highlight's reaction, and of play as opposed to a studio, an advert or a film.

    It is trained mostly on real broadcasts.
    """

    file_name = "highlights.tflite"
    output_names = ("highlight", "play")
