"""Frame feature extraction: 16 kHz mono samples in, one row of `layout.COLUMNS` features per 10 ms out."""

from dataclasses import dataclass

import numpy as np

from highlightd.detect.numeric import FloatArray, create_aligned_zeros
from highlightd.detect.stage import Stage
from highlightd_kernels import layout
from highlightd_kernels.layout import COLUMNS, HOP_SAMPLES, LANES, PITCH_CANDIDATES, RING_FRAMES
from highlightd_kernels.loader import kernels

DELAY_SAMPLES = layout.GROUP_SPAN_SAMPLES + layout.LAG_FRAMES * HOP_SAMPLES
"""The maximum delay (0.18 s) from a frame's first sample to its output."""


def get_max_frame_count(sample_count: int) -> int:
    """Return the number of output rows that `FrontEnd` needs for `sample_count` samples."""
    return (sample_count // layout.GROUP_SAMPLES + 1) * LANES


@dataclass(slots=True)
class FrontEndInput:
    samples: FloatArray
    """Shape (sample_count,). Non-finite and out-of-range samples are treated as zeros."""
    output_frames: FloatArray
    """The destination, of shape (at least `get_max_frame_count(sample_count)`, COLUMNS)."""


class FrontEnd(Stage[FrontEndInput, int]):
    """Computes frame features from blocks of any length, directly into the caller's buffer."""

    state_fields = ("counters", "pending", "structure", "ring", "salience", "origins", "path_scores")

    def __init__(self) -> None:
        self.counters = np.array([layout.WINDOW_LEAD_SAMPLES, 0, 0], np.int64)
        self.pending = create_aligned_zeros(layout.GROUP_SPAN_SAMPLES)
        self.structure = create_aligned_zeros(layout.STRUCTURE_SIZE)
        self.ring = create_aligned_zeros((RING_FRAMES, COLUMNS))
        self.salience = create_aligned_zeros((RING_FRAMES, PITCH_CANDIDATES))
        self.origins = create_aligned_zeros((RING_FRAMES, PITCH_CANDIDATES))
        self.path_scores = create_aligned_zeros((2, PITCH_CANDIDATES + 2 * layout.PITCH_PADDING))
        scratch = create_aligned_zeros(layout.SCRATCH_SIZE)
        self._kernel_arguments = (
            self.counters,
            self.pending,
            scratch,
            self.structure,
            self.ring,
            self.salience,
            self.origins,
            self.path_scores,
        )

    def process_step(self, block: FrontEndInput, /) -> int:
        """Write the frames that the block completes to `block.output_frames`, and return their count."""
        samples, output_frames = block.samples, block.output_frames
        if samples.ndim != 1 or output_frames.shape[1:] != (COLUMNS,):
            raise ValueError(
                f"samples has shape {samples.shape} and output_frames {output_frames.shape}; "
                f"expected mono samples of shape (n,) and frames of shape (m, {COLUMNS})"
            )
        samples = np.ascontiguousarray(samples if samples.flags.writeable else samples.copy(), np.float32)
        frame_count: int = kernels.extract_frame_features(samples, *self._kernel_arguments, output_frames)
        if frame_count < 0:
            raise ValueError(
                f"output_frames has {len(output_frames)} rows; "
                f"expected {get_max_frame_count(len(samples))} for {len(samples)} samples"
            )
        return frame_count


def compute_clip_frames(samples: FloatArray) -> FloatArray:
    """Return all frames of a complete clip, with shape (ceil(len(samples) / HOP_SAMPLES), COLUMNS)."""
    padded = np.concatenate([samples, np.zeros(DELAY_SAMPLES, np.float32)], dtype=np.float32)
    frames = np.empty((get_max_frame_count(len(padded)), COLUMNS), np.float32)
    FrontEnd().process_step(FrontEndInput(padded, frames))
    return frames[: -(-len(samples) // HOP_SAMPLES)]
