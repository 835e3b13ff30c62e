"""The catalog's immutable record of one recording."""

import time
from typing import Any

from msgspec import Struct, field, structs

from highlightd.corrections import Correction
from highlightd.protocol import FEED_SCHEME, Recording, RecordingState
from highlightd.service.catalog.content_signature import ContentSignature
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import GENERIC_SPORT
from highlightd.service.recording_files import CAPTURE_PREFIX, MAX_INT64, FileFingerprint
from highlightd.settings import AnalysisSettings

FEED_PREFIX = FEED_SCHEME.encode()
"""Starts the path of a recording whose audio arrives on the feed socket."""
MISSING_FILE_MESSAGE = "the file is currently missing"
ORPHAN_KEY_PREFIX = b"orphan:"
"""Starts the lookup key of each orphan. The rest orders them from the most recently deleted."""
PLAUSIBLE_MTIME_RANGE_NS = range(347_155_200 * 10**9, 4_102_444_800 * 10**9)
"""From 1981 to 2100. The epochs of NTFS, Unix and FAT precede it, and mean that no clock was set."""
RESULT_FIELDS = (
    "settings",
    "state",
    "duration_s",
    "origin_s",
    "lag_s",
    "revision",
    "rating",
    "faults",
    "failure_reason",
    "failure_count",
    "lacks_events",
)
"""The fields that analysis produces. The others are journaled if the entry has user data."""


class CatalogEntry(Struct, frozen=True, omit_defaults=True, gc=False):
    """All that the supervisor knows of a recording, except its markers and series.

    Entries are persisted, so the encoded field names and the defaults are part of the store's schema.
    """

    id: int
    path: bytes
    fingerprint: FileFingerprint | None = field(default=None, name="stamp")
    """None for a capture and for an unreadable file."""
    file_metadata: RecordingMetadata = field(default=RecordingMetadata(), name="found")
    """From the path and the sidecars."""
    announced_metadata: RecordingMetadata | None = field(default=None, name="announced")
    sidecar_count: int = 0
    sport: str = GENERIC_SPORT
    previous_sport: str = field(default=GENERIC_SPORT, name="former_sport")
    """The sport before the last rename. It applies if the new path identifies no sport."""
    settings: AnalysisSettings | None = None
    """The settings that produced the stored markers."""
    state: RecordingState = "waiting"
    live: bool = False
    duration_s: float = 0.0
    lag_s: float = 0.0
    revision: int = 0
    faults: tuple[str, ...] = ()
    failure_reason: str = field(default="", name="failure")
    failure_count: int = field(default=0, name="attempts")
    """The number of failures since analysis last advanced."""
    missing: bool = False
    removed_at: float | None = field(default=None, name="forgotten_at")
    """The Unix time of a soft delete. The entry is unlisted, but retained in case the file reappears."""
    lacks_events: bool = False
    """True if the results come from schema 1 or from the journal, neither of which has events."""
    corrections: tuple[Correction, ...] = ()
    rating: int | None = None
    """Computed from the corrected markers when analysis finishes."""
    origin_s: float = 0.0
    """For a feed, the sender's time minus `duration_s`."""
    earliest_time: float | None = None
    """The earliest Unix time at which the recording is known to have existed, if that precedes its mtime."""
    signature: ContentSignature | None = None
    """Only for a file with user data."""
    ancestor_ids: tuple[int, ...] = ()
    """The entries whose user data this one has inherited."""
    unaligned_ids: tuple[int, ...] = ()
    """The ancestors whose corrections must still be located in this recording."""
    announcement_id: int = 0
    """Identifies `announced_metadata` if it was matched by title, so that a better match can take it."""
    awaits_end: bool = False
    """True if a start was announced and no end."""
    is_offline: bool = False
    """True if the file has user data, and is missing because its disk is."""
    has_heir: bool = False
    """True if the file is gone and another entry has inherited the user data, so this one is never restored."""
    is_superseded: bool = False
    """True if that heir is an exact copy, so that nothing more can be inherited."""

    @property
    def metadata(self) -> RecordingMetadata:
        """The announced metadata, with defaults from the file's."""
        if self.announced_metadata:
            return self.announced_metadata.with_defaults_from(self.file_metadata)
        return self.file_metadata

    @property
    def start_time(self) -> float | None:
        """The Unix time at which the recording started, if known."""
        return self.metadata.start_time or self.file_start_time

    @property
    def modified_at(self) -> float | None:
        """The file's mtime in whole seconds, unless it is implausible."""
        if self.fingerprint and self.fingerprint.mtime_ns in PLAUSIBLE_MTIME_RANGE_NS:
            return float(self.fingerprint.mtime_ns // 10**9)
        return None

    @property
    def file_start_time(self) -> float | None:
        """The start according to the file's own times. The daemon's clock may be wrong, so it has no part."""
        start_time = self.modified_at
        if start_time and self.state == "done":
            start_time -= round(self.duration_s)
        return min(filter(None, (start_time, self.earliest_time)), default=None)

    @property
    def content_key(self) -> bytes | None:
        """Equal for exact copies. None if the samples cannot identify one."""
        if not self.fingerprint or not self.fingerprint.has_content_evidence:
            return None
        return b"content:%d:%d:%d" % (*self.fingerprint.extent, self.fingerprint.crc)

    @property
    def is_orphan(self) -> bool:
        """True if the file was deleted or replaced, and a file derived from it could be recognized."""
        return self.missing and self.signature is not None and not (self.is_offline or self.is_superseded)

    @property
    def is_capture(self) -> bool:
        """True if the audio comes from a capture device."""
        return self.path.startswith(CAPTURE_PREFIX)

    @property
    def is_feed(self) -> bool:
        """True if the audio comes from the feed socket."""
        return self.path.startswith(FEED_PREFIX)

    @property
    def is_stream(self) -> bool:
        """True if there is no file, so that the audio cannot be analysed again."""
        return self.is_capture or self.is_feed

    @property
    def needs_analysis(self) -> bool:
        """True if the entry is listed and its results are incomplete."""
        is_incomplete = self.state not in ("done", "skipped")
        has_pending_backfill = self.is_event_backfill and not self.failure_count
        return (is_incomplete or has_pending_backfill) and self.removed_at is None

    @property
    def is_event_backfill(self) -> bool:
        """True if analysing the file would only add the events, and leave the other results as they are."""
        return self.lacks_events and self.state == "done" and not self.is_stream

    @property
    def is_active(self) -> bool:
        """True if the entry is listed, and is live or being analysed."""
        return (self.live or self.state == "analysing") and self.removed_at is None

    @property
    def has_results(self) -> bool:
        """True if any audio has been analysed. Corrections can raise `revision` before that."""
        return self.duration_s > 0

    @property
    def user_input(self) -> tuple[RecordingMetadata | None, tuple[Correction, ...]]:
        """What a DVR or a viewer has reported about the recording."""
        return self.announced_metadata, self.corrections

    @property
    def has_user_data(self) -> bool:
        """True if anything about the recording cannot be recomputed from a file."""
        return any(self.user_input) or self.is_stream

    @property
    def current_rating(self) -> int | None:
        """The rating, or None unless analysis is complete."""
        return self.rating if self.state == "done" else None

    @property
    def next_revision(self) -> int:
        """At least the Unix time in milliseconds, so that it does not repeat a revision from a lost store."""
        return max(self.revision + 1, time.time_ns() // 1_000_000)

    @property
    def lookup_keys(self) -> tuple[bytes, ...]:
        """The keys under which `RecordingCatalog.find_entries` returns this entry."""
        if not self.has_user_data or self.is_superseded:
            return ()
        is_growing = self.live and not self.missing
        keys = [self.content_key] if self.content_key and not is_growing else []
        if self.is_orphan:
            keys.append(ORPHAN_KEY_PREFIX + (MAX_INT64 - int(self.removed_at or MAX_INT64)).to_bytes(8))
        if self.announcement_id:
            keys.append(build_announcement_key(self.announcement_id))
        return tuple(keys)

    def with_changes(self, **changes: Any) -> CatalogEntry:
        """Return a copy with the given fields replaced."""
        return structs.replace(self, **changes)

    def with_results_of(self, other: CatalogEntry) -> CatalogEntry:
        """Return a copy with the `RESULT_FIELDS` of `other`."""
        return self.with_changes(**{name: getattr(other, name) for name in RESULT_FIELDS})

    def without_results(self) -> CatalogEntry:
        """Return a copy that has not been analysed. A skipped entry remains skipped."""
        state: RecordingState = "skipped" if self.state == "skipped" else "waiting"
        return self.with_results_of(CatalogEntry(self.id, self.path, state=state))

    def to_removed(self) -> CatalogEntry:
        """Return a soft-deleted copy."""
        return self.with_changes(missing=True, is_offline=False, removed_at=time.time())

    def to_recording(self) -> Recording:
        """Return the protocol's representation of this entry."""
        metadata = self.metadata
        path: Any = self.path  # The protocol encodes a Path as bytes, so no conversion is needed.
        errors = (MISSING_FILE_MESSAGE if self.missing else "", self.failure_reason, *self.faults)
        return Recording(
            id=self.id,
            path=path,
            title=metadata.title,
            channel=metadata.channel,
            start_time=self.start_time,
            sport=self.sport,
            state=self.state,
            live=self.live,
            duration=self.duration_s,
            lag=self.lag_s,
            errors=tuple(filter(None, errors)),
            revision=self.revision,
            rating=self.current_rating,
            origin=self.origin_s,
            programme=self.settings.programme if self.settings else None,
            audio_track=self.settings.audio_track if self.settings else None,
        )


def build_announcement_key(announcement_id: int) -> bytes:
    """Return the lookup key of the entry that has this `announcement_id`."""
    return b"announcement:%d" % announcement_id
