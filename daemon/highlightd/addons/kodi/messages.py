"""The add-on's requests, which report Kodi's status, and the responses that it applies."""

from typing import Annotated

import msgspec

from highlightd.http_routes import RequestBody
from highlightd.playback.settings import Action

type ShortText = Annotated[str, msgspec.Meta(max_length=1000)]
type AddonPlayerName = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
type TimeField = Annotated[int, msgspec.Meta(ge=-100_000, le=100_000)]


class KodiItem(msgspec.Struct, frozen=True):
    """Properties of the item that is playing, from Kodi's `Player.GetItem`."""

    file: Annotated[str, msgspec.Meta(max_length=12_288)]
    """The path or URL, percent-encoded and without credentials."""
    title: ShortText = ""
    channel: ShortText = ""
    starttime: ShortText = ""
    """The start of a PVR recording, in UTC."""


class KodiTime(msgspec.Struct, frozen=True):
    """Kodi's `Global.Time`. The fields are negative after some timestamp discontinuities."""

    hours: TimeField
    minutes: TimeField
    seconds: TimeField
    milliseconds: TimeField


class KodiClockProperties(msgspec.Struct, frozen=True):
    """The result of Kodi's `Player.GetProperties`."""

    time: KodiTime
    totaltime: KodiTime
    speed: int


class KodiStatus(msgspec.Struct, frozen=True):
    """What Kodi is playing."""

    item: KodiItem
    clock: KodiClockProperties
    session: ShortText
    """Any text that changes when playback of a file starts, which clears the undo history."""


class KodiRequest(RequestBody):
    """A key press in Kodi, or a periodic update while a digest is active or the timeline is visible."""

    player: AddonPlayerName
    """The name under which the history and settings are stored."""
    status: KodiStatus
    action: Action | None = None
    """If null, only an active digest is advanced."""
    include_timeline: bool = False


class KodiTimeline(msgspec.Struct, frozen=True):
    """The overlay's content. Each value is a fraction of the recording's duration."""

    position: float
    highlights: list[tuple[float, float]]
    """The start and end of each highlight."""


class KodiResponse(msgspec.Struct, frozen=True):
    """What the add-on applies."""

    seek_s: float | None
    """The time on Kodi's clock to seek to."""
    notice: str | None
    is_paused: bool | None
    """If not null, the pause state to set."""
    is_digest_active: bool
    """While true, the add-on sends periodic updates."""
    timeline: KodiTimeline | None


class KodiPoll(RequestBody):
    """A long poll for the next command, which also reports the outcome of the previous one."""

    player: AddonPlayerName
    instance: ShortText
    """Any text that distinguishes this Kodi from another with the same name."""
    status: KodiStatus | None = None
    """Null if no video is playing."""
    has_failed: bool = False
    """Whether Kodi rejected the previous command."""


class KodiCommand(msgspec.Struct, frozen=True):
    """What the add-on applies before it polls again. If every field is null, it only reports its status."""

    seek_s: float | None = None
    notice: str | None = None
    is_paused: bool | None = None
    open_file: str | None = None
    """The percent-encoded path or URL to play."""
