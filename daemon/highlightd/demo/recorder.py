"""Encode audio incrementally into a transport stream, as a DVR does."""

from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import NDArray

from highlightd.sources.base import SAMPLE_RATE_HZ

BIT_RATE = 128_000


class Recorder:
    """Writes 16 kHz mono samples to `path` as MP2, flushing every packet."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._container = av.open(self._file, "w", format="mpegts", options={"flush_packets": "1"})
        self._stream = self._container.add_stream(
            "mp2", rate=SAMPLE_RATE_HZ, layout="mono", bit_rate=BIT_RATE
        )
        self._sample_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, self._container:
            self._container.mux(self._stream.encode(None))

    @property
    def position_s(self) -> float:
        return self._sample_count / SAMPLE_RATE_HZ

    def write(self, samples: NDArray[np.float32]) -> None:
        frame = av.AudioFrame.from_ndarray(
            np.ascontiguousarray(samples)[np.newaxis], format="flt", layout="mono"
        )
        frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, self._sample_count
        self._sample_count += len(samples)
        self._container.mux(self._stream.encode(frame))
