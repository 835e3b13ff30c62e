"""The interface that every audio source implements."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from highlightd.anchors import Anchor

SAMPLE_RATE_HZ = 16_000
SILENCE_AMPLITUDE = 2e-4
"""-74 dBFS, just above 16-bit dither. Audio that never exceeds it is silent."""


@dataclass(frozen=True, slots=True)
class AudioBlock:
    """Mono float32 samples, contiguous with those of the previous block.

    Sample `n` of a source has the position `n / SAMPLE_RATE_HZ` seconds. To keep that consistent with the
    container's timestamps, the source conceals short losses and fills long ones with exact zeros, which the
    detector treats as missing audio.
    """

    samples: NDArray[np.float32]
    anchors: tuple[Anchor, ...] = ()


class AudioSource(Protocol):
    """A non-blocking, resumable stream of `AudioBlock`s."""

    @property
    def faults(self) -> list[str]:
        """A short, bounded list of non-fatal errors, which `highlightd status` displays."""

    @property
    def progress(self) -> float:
        """The fraction of the currently available input that has been read."""

    @property
    def dropped_s(self) -> float:
        """The duration of the input that was lost because it was not read in time."""

    @property
    def is_exhausted(self) -> bool:
        """True once the input has ended and every sample has been read."""

    def read(self) -> AudioBlock | None:
        """Return at most a few seconds of audio, or None if none is available. Never waits for a writer.

        The block is empty if the call ran out of time before it found audio. Raises HighlightdError on a fatal error.
        """

    def mark_complete(self) -> None:
        """Declare that no more input will be written, so that `read` also returns the buffered tail."""

    def create_checkpoint(self) -> dict[str, Any]:
        """Return built-in types from which a new source resumes at the first unread sample."""

    def close(self) -> None: ...
