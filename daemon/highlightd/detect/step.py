"""The step: the 0.5 s of frames that every stage after the frame window processes at once."""

from dataclasses import dataclass

from highlightd.detect.numeric import FloatArray
from highlightd_kernels import layout
from highlightd_kernels.layout import STEP_FRAMES, STEP_S

STEP_SAMPLES = STEP_FRAMES * layout.HOP_SAMPLES


@dataclass(slots=True, eq=False)
class Step:
    """The features of one step. The arrays are views of `FrameWindow` buffers, valid until the next step."""

    index: int
    window: FloatArray
    """Shape (WINDOW_FRAMES, COLUMNS): `frames`, with PAST_FRAMES before and AHEAD_FRAMES after."""
    frames: FloatArray
    """Shape (STEP_FRAMES, COLUMNS)."""
    statistics_array: FloatArray
    """Shape (STATISTICS,), for kernels."""
    statistics: list[float]
    """A copy of `statistics_array`, for fast indexing from Python."""

    @property
    def start_s(self) -> float:
        return self.index * STEP_S

    @property
    def required_audio_s(self) -> float:
        """The stream position at which this step is complete: at most 0.4 s after its last sample."""
        frame_count = (self.index + 1) * STEP_FRAMES + layout.AHEAD_FRAMES + layout.LAG_FRAMES
        group_count = -(-frame_count // layout.LANES)
        sample_count = (
            (group_count - 1) * layout.GROUP_SAMPLES + layout.GROUP_SPAN_SAMPLES - layout.WINDOW_LEAD_SAMPLES
        )
        return sample_count / layout.SAMPLE_RATE_HZ

    @property
    def is_fully_audible(self) -> bool:
        """Whether no frame of the step is missing audio."""
        return self.statistics[layout.AUDIBLE_SHARE] == 1
