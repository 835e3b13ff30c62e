"""Wrap PCM samples in memory as decoded frames."""

import av
import numpy as np
from numpy.typing import NDArray

MAX_FLOAT_PEAK = 8.0
"""Decoders overshoot full scale, but a greater value shows that the samples have an integer's scale."""
MIN_RELIABLE_RATE_HZ = 8_000
LOW_RATE_FAULT = f"the sample rate is below {MIN_RELIABLE_RATE_HZ} Hz, so highlights may be missed"
# Other channel counts have no conventional order, so their channels are weighted equally.
_LAYOUT_NAMES = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
_SAMPLE_FORMATS = {np.dtype(np.int16): "s16p", np.dtype(np.float32): "fltp"}

type PcmSamples = NDArray[np.int16] | NDArray[np.float32]


def create_pcm_frame(samples: PcmSamples, rate_hz: int) -> av.AudioFrame:
    """Return a frame with a copy of `samples`, whose shape is (frames, channels)."""
    frame_count, channel_count = samples.shape
    layout = _LAYOUT_NAMES.get(channel_count, f"{channel_count} channels")
    frame = av.AudioFrame(_SAMPLE_FORMATS[samples.dtype], layout, frame_count)
    frame.sample_rate = rate_hz
    # Copying by channel is fast for any memory order, and the downmix needs separate channels.
    for plane, channel in zip(frame.planes, samples.T, strict=True):
        np.frombuffer(plane, samples.dtype, frame_count)[:] = channel
    return frame
