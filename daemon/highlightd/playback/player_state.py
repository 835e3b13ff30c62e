"""Interpret and update `PlayerState`, which commands, remote controls and the web page share."""

import time
from typing import TypedDict

from highlightd.viewer_schema import DigestEnd, DigestState, JumpState, PlayerState

DIGEST_HEARTBEAT_INTERVAL_S = 2.0
DIGEST_HEARTBEAT_TIMEOUT_S = 10.0
"""A killed process cannot clear `PlayerState.digest`, so a digest expires without heartbeats."""


class CriteriaChanges(TypedDict, total=False):
    """New values for the selection fields of `PlayerState`."""

    threshold: float
    lead_in_s: float
    every_point: bool
    digest_minutes: float


class PlayerStateChanges(CriteriaChanges, total=False):
    """New values for any fields of `PlayerState`."""

    resolved_pvr_item: tuple[str, bytes]
    jump: JumpState | None
    digest: DigestState | None
    digest_heartbeat_at: float
    digest_end: DigestEnd | None


def get_active_digest(state: PlayerState) -> DigestState | None:
    """Return `state.digest`, or None if its heartbeat has timed out."""
    is_active = abs(time.time() - state.digest_heartbeat_at) < DIGEST_HEARTBEAT_TIMEOUT_S
    return state.digest if is_active else None
