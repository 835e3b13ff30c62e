"""Validate a caller's arrays, and convert them to the samples that the renderer takes."""

import math
from collections.abc import Iterator
from mmap import mmap
from numbers import Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from highlightd.api.options import InvalidInputError
from highlightd.feed_protocol import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from highlightd.sources.base import SILENCE_AMPLITUDE
from highlightd.sources.pcm import MAX_FLOAT_PEAK, PcmSamples

# An integer array is taken to have too wide a type if its peak is below this, -84 dB, for this long.
MIN_INTEGER_PEAK = 2.0**-14
SCALE_CHECK_S = 30.0
_CHUNK_SAMPLES = 1 << 19


class SampleConverter:
    """Converts the blocks of one stream. It raises InvalidInputError before yielding any part of a block."""

    def __init__(self, sample_rate: float) -> None:
        is_valid = isinstance(sample_rate, Real) and MIN_RATE_HZ <= float(sample_rate) <= MAX_RATE_HZ
        if not is_valid or sample_rate != int(sample_rate):
            raise InvalidInputError(
                f"sample_rate is {sample_rate!r}; expected a whole number from {MIN_RATE_HZ} to {MAX_RATE_HZ}"
            )
        self.rate_hz = int(sample_rate)
        self._minimum, self._maximum = math.inf, -math.inf
        self._frame_count = 0
        self._channel_count = 0
        self._wide_integer_type: np.dtype | None = None

    @property
    def peak(self) -> float:
        """The greatest magnitude so far, as a fraction of full scale."""
        return max(0.0, -self._minimum, self._maximum)

    def convert_block(self, samples: ArrayLike) -> Iterator[PcmSamples]:
        """Return chunks of the shape (frames, channels), so that a long array is never copied whole."""
        array = self._to_array(samples)
        if not array.size:
            return iter(())
        zero, full_scale = _get_sample_range(array.dtype)
        minimum, maximum = ((float(value) - zero) / full_scale for value in (array.min(), array.max()))
        if not math.isfinite(peak := max(-minimum, maximum)):
            raise InvalidInputError("samples contains NaN or infinity")
        if peak > MAX_FLOAT_PEAK:
            raise InvalidInputError(
                f"the peak of the {array.dtype} samples is {peak:g}; expected a full scale of 1, or an integer dtype"
            )
        self._minimum, self._maximum = min(self._minimum, minimum), max(self._maximum, maximum)
        self._channel_count = array.shape[1]
        self._frame_count += len(array)
        if array.dtype.kind != "f" and array.dtype.itemsize > 2:
            self._wide_integer_type = array.dtype
        if self._frame_count >= SCALE_CHECK_S * self.rate_hz:
            self._validate_scale()
        length = min(_CHUNK_SAMPLES // self._channel_count, 30 * self.rate_hz)
        return (_convert_chunk(array[start : start + length]) for start in range(0, len(array), length))

    def validate_stream(self) -> None:
        """Refuse a complete stream whose dtype does not match the range of its values."""
        self._validate_scale()
        is_unipolar = self._minimum < self._maximum and self._minimum * self._maximum > 0
        if is_unipolar and self._frame_count >= self.rate_hz and self.peak > SILENCE_AMPLITUDE:
            raise InvalidInputError(
                f"the samples range from {self._minimum:.3g} to {self._maximum:.3g} of full scale, and never"
                " cross zero; use the dtype that they were encoded in, such as uint8, or subtract their mean"
            )

    def _validate_scale(self) -> None:
        """Refuse integers that use only the low bits of their dtype, such as 16-bit samples in a Python list."""
        if self._wide_integer_type and 0 < self.peak < MIN_INTEGER_PEAK:
            raise InvalidInputError(
                f"the {self._wide_integer_type} samples peak at {self.peak:.1e} of their dtype's range, which is"
                " inaudible; convert them to the dtype whose range they use, such as int16"
            )

    def _to_array(self, samples: ArrayLike) -> NDArray[np.number]:
        if isinstance(samples, bytes | bytearray | memoryview | mmap) and memoryview(samples).itemsize == 1:
            raise InvalidInputError("samples is bytes, which have no sample format; use numpy.frombuffer")
        try:
            array = np.asarray(samples)
        except ValueError as error:
            raise InvalidInputError(f"samples is not an array: {error}") from None
        if array.dtype.kind not in "iuf":
            raise InvalidInputError(f"samples has the dtype {array.dtype}; expected integers or floats")
        if array.ndim not in (1, 2) or (array.ndim == 2 and not 0 < array.shape[1] <= MAX_CHANNELS):
            raise InvalidInputError(
                f"samples has the shape {array.shape}; expected (frames,) or (frames, channels), with 1 to"
                f" {MAX_CHANNELS} channels"
            )
        array = array[:, np.newaxis] if array.ndim == 1 else array
        if array.size and self._channel_count not in (0, array.shape[1]):
            raise InvalidInputError(
                f"samples has {array.shape[1]} channels; expected {self._channel_count}, as in the earlier blocks"
            )
        return array


def _get_sample_range(dtype: np.dtype) -> tuple[float, float]:
    """Return the value of silence, and the magnitude of full scale."""
    full_scale = 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize - 1)
    return full_scale if dtype.kind == "u" else 0.0, full_scale


def _convert_chunk(chunk: NDArray[np.number]) -> PcmSamples:
    if chunk.dtype in (np.int16, np.float32):
        return cast(PcmSamples, chunk)
    zero, full_scale = _get_sample_range(chunk.dtype)
    return ((chunk.astype(np.float64) - zero) / full_scale).astype(np.float32)
