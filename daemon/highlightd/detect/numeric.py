"""Array allocation and scalar functions shared by the stages."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type FloatArray = NDArray[np.float32]

CACHE_LINE_BYTES = 64


def create_aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return a zeroed array aligned to a cache line, so that no SIMD load spans two lines."""
    size_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size_bytes + CACHE_LINE_BYTES, np.uint8)
    offset = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[offset : offset + size_bytes].view(dtype).reshape(shape)


def sigmoid(logit: float) -> float:
    """Return the logistic function of `logit`. The tanh form cannot overflow."""
    return 0.5 + 0.5 * math.tanh(logit / 2)


def clamp_magnitude(value: float, limit: float) -> float:
    """Return `value` limited to the range from `-limit` to `limit`."""
    return max(-limit, min(value, limit))
