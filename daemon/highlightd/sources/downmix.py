"""Downmix any channel layout to mono at a consistent level, without letting channels cancel each other."""

from typing import Any

import av
import numpy as np
from av.audio.frame import format_dtypes
from numpy.typing import NDArray

from highlightd_kernels.dsp import downmix_layout
from highlightd_kernels.loader import kernels

# The mean of ITU-R BS.775's stereo downmix. Unlisted channels are surround channels.
_CHANNEL_WEIGHTS = {"FL": 0.5, "FR": 0.5, "DL": 0.5, "DR": 0.5, "FC": 0.7071, "LFE": 0.0, "LFE2": 0.0}
_SURROUND_WEIGHT = 0.3536


class Downmixer:
    """Downmixes the consecutive frames of one stream. See `highlightd_kernels.dsp.downmix` for the method."""

    def __init__(self, saved_state: tuple[float, ...] = ()) -> None:
        self._states = np.array(saved_state, np.float32).reshape(-1, downmix_layout.STATE_SLOTS)
        """One row for each channel."""
        self._layout_name = ""
        self._weights: list[float] = []

    def save_state(self) -> tuple[float, ...]:
        return tuple(self._states.ravel().tolist())

    def downmix_frame(self, frame: av.AudioFrame, gain: float) -> NDArray[np.float32]:
        """Return finite mono samples with full scale 1. The division into frames changes no bit."""
        channels, scale = split_channels(frame)
        if len(self._states) != len(channels):
            self._states = np.zeros((len(channels), downmix_layout.STATE_SLOTS), np.float32)
        window_length = frame.rate // downmix_layout.WINDOWS_PER_S
        mono, total_weight = np.zeros(frame.samples, np.float32), 0.0
        with np.errstate(all="ignore"):  # float64 samples can overflow float32
            for channel, weight, state in zip(
                channels, self._get_weights(frame.layout), self._states, strict=True
            ):
                samples = np.ascontiguousarray(channel, np.float32)
                replacement_gain = weight / total_weight if total_weight else 0.0
                kernels.add_channel(
                    samples, weight * (gain * scale), replacement_gain, window_length, state, mono
                )
                total_weight += weight
        return mono

    def _get_weights(self, layout: av.AudioLayout) -> list[float]:
        if layout.name != self._layout_name:
            self._layout_name, self._weights = layout.name, _compute_weights(layout)
        return self._weights


def split_channels(frame: av.AudioFrame) -> tuple[list[NDArray[Any]], float]:
    """Return the samples of each channel, centred on 0, and the factor that makes their full scale 1."""
    dtype = np.dtype(format_dtypes[frame.format.name])
    if frame.format.is_planar:
        channels = [np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes]
    else:
        channel_count = frame.layout.nb_channels
        interleaved = np.frombuffer(frame.planes[0], dtype, frame.samples * channel_count)
        channels = list(interleaved.reshape(-1, channel_count).T)
    if dtype.kind == "u":
        channels = [channel - np.float32(128) for channel in channels]
    return channels, 1.0 if dtype.kind == "f" else 2.0 ** (1 - 8 * dtype.itemsize)


def _compute_weights(layout: av.AudioLayout) -> list[float]:
    names = [channel.name for channel in layout.channels]
    if len(names) > 1 and ("FL" in names or "DL" in names):
        return [_CHANNEL_WEIGHTS.get(name, _SURROUND_WEIGHT) for name in names]
    return [1 / len(names)] * len(names)
