"""The message types and limits of the feed socket, specified in docs/feed.md."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from highlightd.constraints import UnixTimeSeconds
from highlightd.protocol import PROTOCOL_VERSION, BoundedString, ErrorCode, NonNegativeInt

MAX_BLOCK_BYTES = 1 << 20
MAX_QUEUED_BYTES = 4 << 20
"""The daemon drops a block that would take a feed's unanalysed data beyond this, or MAX_QUEUED_BLOCKS."""
MAX_QUEUED_BLOCKS = 4096
MAX_CHANNELS = 64
MIN_RATE_HZ = 1_000
MAX_RATE_HZ = 768_000
PCM_SAMPLE_BYTES = {"s16le": 2, "f32le": 4}
FEED_FORMATS = (*PCM_SAMPLE_BYTES, "mpegts", "adts", "ac3")

type FeedFormat = Literal["s16le", "f32le", "mpegts", "adts", "ac3"]
type FeedName = Annotated[str, Meta(min_length=1, max_length=200)]
type SampleRate = Annotated[int, Meta(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)]
type ChannelCount = Annotated[int, Meta(ge=1, le=MAX_CHANNELS)]


class FeedRequest(Struct, kw_only=True, tag_field="op", omit_defaults=True, forbid_unknown_fields=True):
    """The base class of a sender's messages."""

    v: int = PROTOCOL_VERSION
    name: FeedName
    """The sender's id for the recording, whose path is `feed:NAME`."""

    def __post_init__(self) -> None:
        if "/" in self.name or not self.name.isprintable():
            raise ValueError(f"name {self.name!r} contains a slash or an unprintable character")


class SendAudio(FeedRequest, tag="audio", kw_only=True):
    """Append a block to the recording, which is created or resumed as needed."""

    format: FeedFormat
    data: Annotated[bytes, Meta(max_length=MAX_BLOCK_BYTES)]
    rate: SampleRate | None = None
    channels: ChannelCount | None = None
    timestamp: UnixTimeSeconds | None = None
    """The sender's time, in seconds, of the first frame that starts in `data`. None continues the clock."""
    sequence: NonNegativeInt | None = None
    """Any number. It requests an `Acknowledgement`."""
    title: BoundedString | None = None
    channel: BoundedString | None = None
    sport: BoundedString | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format not in PCM_SAMPLE_BYTES:
            if self.rate or self.channels:
                raise ValueError(f"format {self.format} takes neither rate nor channels")
        elif not (self.rate and self.channels):
            raise ValueError(f"format {self.format} needs rate and channels")
        if len(self.data) % self.frame_bytes:
            raise ValueError(f"data has {len(self.data)} bytes; expected a multiple of {self.frame_bytes}")

    @property
    def frame_bytes(self) -> int:
        """The size of one sample of every channel, or 1 for a compressed stream, which may be cut anywhere."""
        return PCM_SAMPLE_BYTES.get(self.format, 1) * (self.channels or 1)


class EndFeed(FeedRequest, tag="end"):
    """Analyse the remaining audio and close the open markers. Reply: `FeedEnded`."""


class DeleteFeed(FeedRequest, tag="delete"):
    """Delete the recording with its markers and corrections. Reply: `FeedDeleted`."""


type AnyFeedRequest = SendAudio | EndFeed | DeleteFeed


class FeedReply(Struct, kw_only=True, tag_field="type"):
    """The base class of the daemon's messages to a sender."""

    v: int = PROTOCOL_VERSION
    name: str
    """Empty if the refused message had no readable name."""


class Acknowledgement(FeedReply, tag="ack", kw_only=True):
    """Every block up to the one with `sequence` has left the queue, and its markers are stored."""

    sequence: int
    position: float
    """The sender's time at the end of those blocks."""


class BlockDropped(FeedReply, tag="gap", kw_only=True):
    """The feed's queue is full, so blocks are dropped. The fields are those of the first such block."""

    timestamp: float | None
    sequence: int | None


class FeedEnded(FeedReply, tag="ended", kw_only=True):
    """All audio is analysed, and all markers are final."""

    recording_id: int
    errors: tuple[str, ...]
    """The recording's non-fatal errors, such as gaps."""


class FeedDeleted(FeedReply, tag="deleted"):
    """The recording no longer exists."""


class FeedError(FeedReply, tag="error", kw_only=True):
    """A message was refused, or the feed's analysis failed."""

    error: ErrorCode
    message: str


class FeedProbe(FeedReply, tag="probe"):
    """Tests whether the sender is still connected. It needs no answer."""


type AnyFeedReply = Acknowledgement | BlockDropped | FeedEnded | FeedDeleted | FeedError | FeedProbe


class StreamFormat(Struct, frozen=True, array_like=True, gc=False):
    """What consecutive blocks must share to pass through one decoder. Internal to the daemon."""

    connection_id: bytes
    format: FeedFormat
    rate_hz: int
    channel_count: int


class FeedBlock(Struct, array_like=True, gc=False):
    """A block on its way from the supervisor to the decoder. Internal to the daemon."""

    stream: StreamFormat
    data: bytes
    timestamp_s: float | None = None
    sequence: int | None = None
    dropped_bytes: int = 0
    """If not 0, the block stands for this much dropped data, and `data` is empty."""
    is_end: bool = False
