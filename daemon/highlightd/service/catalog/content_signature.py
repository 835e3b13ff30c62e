"""The stored samples of audio by which a recording is recognized after it is trimmed or remuxed."""

from msgspec import Struct


class ContentSignature(Struct, frozen=True, omit_defaults=True, gc=False):
    """Probes of one recording. The field names are persisted."""

    first_id: int
    """The recording's id when it was first sampled. A copy of it is discovered later, with a higher id."""
    extent: tuple[int, int]
    """The `extent` of the fingerprint at the time of sampling."""
    total_bytes: int
    """The size of all parts."""
    tokens: bytes
    """The probes in file order, each `TOKEN_BYTES` bytes of compressed audio."""
    is_partial: bool = False
    """True if the recording was live."""
    duration_s: float = 0.0
    """How much of the recording had been analysed."""
    correction_count: int = 0
    positions_s: tuple[float | None, ...] = ()
    """The position of each probe, or None if it was not analysed. Empty unless there are corrections."""
