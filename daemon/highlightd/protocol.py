"""The message types of the wire protocol: msgpack over ZeroMQ, specified in docs/protocol.md."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from highlightd.anchors import Anchor
from highlightd.constraints import (
    LeadInSeconds,
    Minutes,
    PositionSeconds,
    PositiveCount,
    Threshold,
    UnixTimeSeconds,
)
from highlightd.corrections import Correction
from highlightd.errors import HighlightdError
from highlightd.markers import Event, Marker
from highlightd.selection import SelectionCriteria

PROTOCOL_VERSION = 1
HEARTBEAT_INTERVAL_S = 5.0
MAX_REQUEST_BYTES = 16_384
MAX_DIGEST_RECORDINGS = 64
CAPTURE_SCHEME = "capture:"
FEED_SCHEME = "feed:"
STREAM_SCHEMES = (CAPTURE_SCHEME, FEED_SCHEME)
"""The prefixes of the paths of recordings that have no file."""

type NonNegativeInt = Annotated[int, Meta(ge=0, le=2**53)]
type BoundedString = Annotated[str, Meta(max_length=1024)]
type RecordingState = Literal["waiting", "analysing", "done", "skipped", "failed"]
type RecordingOrder = Literal["newest", "rating"]
type ErrorCode = Literal["invalid", "version", "not_found", "forbidden", "busy", "unavailable"]


class RequestRefusedError(HighlightdError):
    """A request was refused. `code` is the reply's `error` field."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class Recording(Struct, frozen=True, kw_only=True):
    """A recording's metadata and the state of its analysis."""

    id: int
    """Stable across renames and restarts. A file replaced under the same name gets a new id."""
    path: Path
    """A file, a VDR `.rec` directory, `capture:DEVICE@TIME` for a capture, or `feed:NAME` for a feed."""
    title: str = ""
    channel: str = ""
    start_time: float | None = None
    """Unix time at which the recording started."""
    sport: str = "generic"
    state: RecordingState = "waiting"
    live: bool = False
    """True while the recording is being written."""
    duration: float = 0.0
    """Seconds analysed."""
    lag: float = 0.0
    """An estimate of the seconds written but not yet analysed."""
    errors: tuple[str, ...] = ()
    revision: int = 0
    """Increases whenever a marker changes."""
    rating: int | None = None
    """From 1 to 5: how much the recording is worth watching. None until its analysis is complete."""
    origin: float = 0.0
    """The position of the first sample: 0, except on a feed's own clock. The end is `origin + duration`."""
    programme: int | None = None
    """The service id to which a rule restricts the analysis."""
    audio_track: int | None = None
    """The audio track, from 1, to which a rule restricts the analysis."""


# Requests


class Request(Struct, kw_only=True, tag_field="op", omit_defaults=True, forbid_unknown_fields=True):
    """The base class of requests. Defaults are omitted, so an earlier daemon accepts what it can perform."""

    v: int = PROTOCOL_VERSION


class GetStatus(Request, tag="status"):
    """Result: `DaemonStatus`."""


class GetRecordings(Request, tag="recordings"):
    """Result: a list of `Recording`."""

    title: BoundedString | None = None
    """The exact title, in any letter case."""
    limit: NonNegativeInt | None = None
    offset: NonNegativeInt = 0
    query: BoundedString | None = None
    """Words that must all occur in the title, the channel or the file name, ignoring case and accents."""
    sort: RecordingOrder = "newest"
    include_skipped: bool = True


class RecordingRequest(Request):
    """The base class of requests about one recording, named by either `path` or `recording_id`."""

    path: Path | None = None
    recording_id: NonNegativeInt | None = None

    def __post_init__(self) -> None:
        if (self.path is None) == (self.recording_id is None):
            raise ValueError("expected exactly one of `path` and `recording_id`")


class GetMarkers(RecordingRequest, tag="markers"):
    """Result: `RecordingMarkers`."""

    after_revision: NonNegativeInt = 0


class GetCurve(RecordingRequest, tag="curve"):
    """Result: the excitement values from index `first`."""

    first: NonNegativeInt = 0


class GetAnchors(RecordingRequest, tag="anchors"):
    """Result: a list of `Anchor`."""

    sparse: bool = False


class GetEvents(RecordingRequest, tag="events"):
    """Result: a list of `Event`: the detected sounds and adverts, by start."""

    kind: BoundedString | None = None
    """Only events of this kind, such as `advert`."""


class SelectionRequest(RecordingRequest):
    """The base class of requests that select highlights. A criterion of None means the default."""

    player: BoundedString | None = None
    """The player whose stored settings are the defaults. If None, those of the daemon's [playback] table."""
    threshold: Threshold | None = None
    lead_in_s: LeadInSeconds | None = None
    every_point: bool | None = None
    top: PositiveCount | None = None
    minutes: Minutes | None = None


class GetNext(SelectionRequest, tag="next", kw_only=True):
    """Result: `SkipResult` for the first highlight that starts after `position`."""

    position: PositionSeconds


class GetPrevious(SelectionRequest, tag="previous", kw_only=True):
    """Result: `SkipResult` for the highlight to restart or go back to from `position`."""

    position: PositionSeconds


class GetDigest(SelectionRequest, tag="digest"):
    """Result: `DigestResult` for the rest of the recording from `position`."""

    position: PositionSeconds = 0.0
    also: Annotated[list[NonNegativeInt], Meta(max_length=MAX_DIGEST_RECORDINGS - 1)] = []
    """The ids of further recordings, which share the time budget and follow in this order."""


class MarkHighlight(RecordingRequest, tag="mark", kw_only=True):
    """Add a highlight that holds `position`. Result: `CorrectionResult`."""

    position: PositionSeconds


class RejectHighlight(RecordingRequest, tag="reject"):
    """Remove the highlight that holds `position`, or the marker `marker_id`. Result: `CorrectionResult`."""

    position: PositionSeconds | None = None
    marker_id: NonNegativeInt | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.position is None) == (self.marker_id is None):
            raise ValueError("expected exactly one of `position` and `marker_id`")


class UndoCorrection(RecordingRequest, tag="undo_correction"):
    """Undo the correction `correction_id`, by default the latest in effect. Result: `CorrectionResult`."""

    correction_id: NonNegativeInt | None = None


class GetCorrections(RecordingRequest, tag="corrections"):
    """Result: the list of `Correction` in effect, oldest first."""


class GetPlaybackSettings(Request, tag="playback_settings"):
    """Result: `PlaybackSettingsResult`."""


class UpdateViewer(Request, tag="viewer"):
    """Result: the player's map after merging `changes`. It may hold any key besides those of `PlayerState`."""

    player: BoundedString
    changes: dict[str, Any] = {}


class Announcement(Request, tag="announce"):
    """A DVR's notification that a recording has started or ended. Result: None."""

    event: Literal["start", "end"]
    path: Path | None = None
    """Optional for a start, which then applies to the new recording whose name contains `title`."""
    title: BoundedString | None = None
    channel: BoundedString | None = None
    start_time: UnixTimeSeconds | None = None
    genre: BoundedString | None = None
    sport: BoundedString | None = None


type AnyRequest = (
    GetStatus
    | GetRecordings
    | GetMarkers
    | GetCurve
    | GetAnchors
    | GetEvents
    | GetNext
    | GetPrevious
    | GetDigest
    | MarkHighlight
    | RejectHighlight
    | UndoCorrection
    | GetCorrections
    | GetPlaybackSettings
    | UpdateViewer
    | Announcement
)


# Replies


class Reply(Struct, kw_only=True):
    """The envelope of a result or an error."""

    v: int = PROTOCOL_VERSION
    epoch: int
    seq: int
    """The sequence number of the last published change. `result` includes every change up to it."""
    result: msgspec.Raw = msgspec.Raw(b"\xc0")
    error: ErrorCode | None = None
    message: str = ""


class DaemonStatus(Struct, frozen=True, kw_only=True):
    """The state of the daemon's processes and watched directories."""

    pid: int
    worker_pid: int | None
    ready: bool
    """True once the worker has warmed up."""
    scanned: bool
    """True once the initial scan of every watched directory has completed."""
    kernels: str | None
    """`jit` or `aot`; None until the worker has warmed up."""
    method: str
    watching: list[Path]
    problems: list[str]
    version: str = "0.1.0"
    """The daemon's release. Release 0.1.0 omits this field."""
    load: float = 0.0
    """The fraction of one core that analysis has used recently."""
    dropped_s: float = 0.0
    """Seconds of live audio from feeds that were lost since the daemon started."""


class RecordingMarkers(Struct, frozen=True):
    """A recording with its markers."""

    recording: Recording
    markers: list[Marker]
    """Sorted by start, including candidates below the threshold."""


class SkipResult(Struct, frozen=True):
    """Where a skip leads."""

    recording: Recording
    marker: Marker | None
    """The highlight, whose `start` includes the lead-in and is the position to seek to; None if there is none."""
    notice: str
    """Text for the viewer, which reveals no count or position. Without a marker, it gives the reason."""


class DigestClip(Struct, frozen=True):
    """An interval that a digest plays without a skip."""

    recording_id: int
    start: float
    end: float


class DigestResult(Struct, frozen=True):
    """The intervals of a digest."""

    recordings: list[Recording]
    clips: list[DigestClip]
    """In playing order. Clips do not overlap."""
    duration: float
    """The total length of `clips` in seconds."""


class CorrectionResult(Struct, frozen=True):
    """The correction that a request added or undid."""

    recording: Recording
    correction: Correction


class NamedPlayer(Struct, frozen=True, kw_only=True):
    """One of the daemon's [playback.players.NAME] tables. Exactly one of the first three fields is set."""

    mpv: Path | None = None
    kodi: str | None = None
    jellyfin: str | None = None
    token_file: Path | None = None
    """The file that holds Jellyfin's API key. The key itself is never sent."""
    device: str | None = None
    user: str | None = None
    paths: dict[str, Path] = {}


class PlaybackSettingsResult(Struct, frozen=True, kw_only=True):
    """The daemon's [playback] table, which gives commands their defaults."""

    mpv: Path | None
    """The path of mpv's IPC socket."""
    kodi: str | None
    """HOST or HOST:PORT of Kodi's JSON-RPC service."""
    paths: dict[str, Path]
    """Maps a directory as a player names it to the daemon's path for that directory."""
    criteria: SelectionCriteria
    players: dict[str, NamedPlayer] = {}


RESULT_TYPES: dict[type[Request], Any] = {
    GetStatus: DaemonStatus,
    GetRecordings: list[Recording],
    GetMarkers: RecordingMarkers,
    GetCurve: list[float],
    GetAnchors: list[Anchor],
    GetEvents: list[Event],
    GetNext: SkipResult,
    GetPrevious: SkipResult,
    GetDigest: DigestResult,
    MarkHighlight: CorrectionResult,
    RejectHighlight: CorrectionResult,
    UndoCorrection: CorrectionResult,
    GetCorrections: list[Correction],
    GetPlaybackSettings: PlaybackSettingsResult,
    UpdateViewer: dict[str, Any],
    Announcement: None,
}
"""The type of each request's result."""


# Published messages


class PublishedMessage(Struct, kw_only=True, tag_field="type"):
    """The base class of the messages on the event socket."""

    v: int = PROTOCOL_VERSION
    epoch: int = 0
    seq: int = 0


class Heartbeat(PublishedMessage, tag="heartbeat"):
    """Repeats the last sequence number, so that a subscriber can detect a lost change."""


class RecordingChanged(PublishedMessage, tag="recording"):
    """A recording was added or updated."""

    recording: Recording


class RecordingRemoved(PublishedMessage, tag="removed"):
    """A recording and its markers were removed."""

    recording_id: int
    path: Path


class MarkerChanged(PublishedMessage, tag="marker"):
    """A marker was added or updated."""

    recording_id: int
    path: Path
    marker: Marker


type Message = Heartbeat | RecordingChanged | RecordingRemoved | MarkerChanged


def _encode_path(value: Any) -> bytes:
    return os.fsencode(value)


def _decode_path(_target_type: type, value: Any) -> Path:
    return Path(os.fsdecode(value))


def encode_message(value: Any) -> bytes:
    """Encode `value` as msgpack. Paths are encoded as `bin`, because a file name need not be UTF-8."""
    return msgspec.msgpack.encode(value, enc_hook=_encode_path)


def decode_message(data: bytes | msgspec.Raw, message_type: Any) -> Any:
    """Decode msgpack `data`. Raise msgspec.DecodeError unless it is a valid `message_type`."""
    return msgspec.msgpack.decode(data, type=message_type, dec_hook=_decode_path)


def check_request_size(data: bytes) -> None:
    """Raise RequestRefusedError if the encoded request `data` exceeds MAX_REQUEST_BYTES."""
    if len(data) > MAX_REQUEST_BYTES:
        raise RequestRefusedError(
            "invalid", f"the request has {len(data)} bytes; expected at most {MAX_REQUEST_BYTES} bytes"
        )
