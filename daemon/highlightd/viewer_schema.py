"""The schema of the keys that highlightd stores in a player's `viewer` map."""

from typing import Any

import msgspec
from msgspec import Struct, field

from highlightd.constraints import LeadInSeconds, Minutes, Threshold
from highlightd.selection import SelectionCriteria, SelectionOverrides


class JumpState(Struct, frozen=True):
    """The most recent jump to a highlight."""

    recording_id: int
    target_s: float
    marker_id: int | None
    time: float
    """Unix time of the jump."""
    origins_s: list[float]
    """The positions from which this jump and the preceding ones started, for `back`."""
    in_progress: bool = field(name="under_way")
    """True until the player has completed the seek."""
    session_id: str | None = None
    """Identifies the playback in which the jump occurred, if the player reports that."""
    is_automatic: bool = field(default=False, name="automatic")
    """True if digest mode made the jump at the end of a highlight."""


class DigestState(Struct, frozen=True):
    """One run of digest mode."""

    recording_id: int
    started_at: float = field(name="began")
    """Unix time. Distinguishes this run from the next."""
    from_s: float
    overrides: SelectionOverrides = field(name="choice")
    """Changes to the player's criteria. Empty selects the best highlights that fit in `digest_minutes`."""
    marker_ids: list[int] | None = None
    """If set, exactly these markers are played: this recording's share of a digest of several."""


class DigestEnd(Struct, frozen=True):
    """How the last digest ended."""

    notice: str
    time: float
    """Unix time."""


class PlayerState(Struct, frozen=True):
    """The state that all controls of one player share. A criterion of None means the configured value."""

    threshold: Threshold | None = None
    lead_in_s: LeadInSeconds | None = None
    every_point: bool | None = None
    digest_minutes: Minutes | None = None
    resolved_pvr_item: tuple[str, bytes] | None = field(default=None, name="recognised")
    """The last PVR item and its recording's path, cached so that a key press need not search the catalog."""
    jump: JumpState | None = None
    digest: DigestState | None = None
    digest_heartbeat_at: float = field(default=0.0, name="digest_alive")
    """Unix time of the last update by the process that runs the digest. If killed, it cannot clear `digest`."""
    digest_end: DigestEnd | None = None

    def resolve_criteria(self, defaults: SelectionCriteria) -> SelectionCriteria:
        """Return the player's criteria, taking from `defaults` each field that is unset."""
        return SelectionCriteria(
            threshold=defaults.threshold if self.threshold is None else self.threshold,
            lead_in_s=defaults.lead_in_s if self.lead_in_s is None else self.lead_in_s,
            every_point=defaults.every_point if self.every_point is None else self.every_point,
            digest_minutes=defaults.digest_minutes if self.digest_minutes is None else self.digest_minutes,
        )


def parse_player_state(viewer_map: dict[str, Any]) -> tuple[PlayerState, dict[str, str]]:
    """Return the state from the valid keys, and the error for each other key. Any client may write the map."""
    errors = {}
    for key, value in viewer_map.items():
        try:
            msgspec.convert({key: value}, PlayerState)
        except msgspec.ValidationError as error:
            errors[key] = f"{value!r}: {error}"
    return msgspec.convert({key: viewer_map[key] for key in viewer_map.keys() - errors}, PlayerState), errors
