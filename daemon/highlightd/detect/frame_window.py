"""The sliding window that groups the front end's frames into steps."""

import math
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from highlightd.detect.front_end import DELAY_SAMPLES, FrontEnd, FrontEndInput, get_max_frame_count
from highlightd.detect.numeric import FloatArray, create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd.detect.step import STEP_SAMPLES, Step
from highlightd_kernels import layout
from highlightd_kernels.layout import COLUMNS, PAST_FRAMES, STEP_FRAMES, WINDOW_FRAMES
from highlightd_kernels.loader import kernels

FLUSH_SAMPLES = STEP_SAMPLES + DELAY_SAMPLES + layout.AHEAD_FRAMES * layout.HOP_SAMPLES
"""The amount of silence that completes the step containing the last sample."""


class FrameWindow(Stage[FloatArray, Iterator[Step]]):
    """Converts samples to steps. It owns the front end, which writes directly into the window's buffer."""

    state_fields = ("front_end", "buffer", "frame_count", "step_index")

    def __init__(self) -> None:
        self.front_end = FrontEnd()
        self.buffer = create_aligned_zeros((WINDOW_FRAMES + get_max_frame_count(STEP_SAMPLES), COLUMNS))
        self.buffer[:PAST_FRAMES] = math.log(layout.POWER_FLOOR)
        self.frame_count = PAST_FRAMES
        """The number of valid rows in `buffer`."""
        self.step_index = 0
        """The index of the next step."""
        self._flat_buffer = self.buffer.reshape(-1)
        self._window = self.buffer[:WINDOW_FRAMES]
        self._step_frames = self.buffer[PAST_FRAMES : PAST_FRAMES + STEP_FRAMES]
        self._statistics = np.zeros(layout.STATISTICS, np.float32)

    def process_step(self, samples: FloatArray, /) -> Iterator[Step]:
        """Yield each step that a block of any length completes. Exhaust the iterator before the next call."""
        window, statistics = self._window, self._statistics
        for offset in range(0, len(samples), STEP_SAMPLES):
            block = FrontEndInput(samples[offset : offset + STEP_SAMPLES], self.buffer[self.frame_count :])
            self.frame_count += self.front_end.process_step(block)
            while self.frame_count >= WINDOW_FRAMES:
                kernels.compute_step_statistics(window, statistics)
                yield Step(self.step_index, window, self._step_frames, statistics, statistics.tolist())
                self._advance_window()

    def flush(self, sample_count: int) -> Iterator[Step]:
        """Yield the remaining steps of a stream of `sample_count` samples, padded with silence."""
        steps = self.process_step(np.zeros(FLUSH_SAMPLES, np.float32))
        return takewhile(lambda step: step.index * STEP_SAMPLES < sample_count, steps)

    def _advance_window(self) -> None:
        self.frame_count -= STEP_FRAMES
        # In one dimension numpy moves overlapping memory without a temporary copy.
        self._flat_buffer[: self.frame_count * COLUMNS] = self._flat_buffer[
            STEP_FRAMES * COLUMNS : (STEP_FRAMES + self.frame_count) * COLUMNS
        ]
        self.step_index += 1


def iterate_clip_steps(samples: FloatArray) -> Iterator[Step]:
    """Yield every step of a complete clip."""
    frame_window = FrameWindow()
    yield from frame_window.process_step(samples)
    yield from frame_window.flush(len(samples))
