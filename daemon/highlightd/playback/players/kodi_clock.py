"""Interpret what Kodi reports, and convert between its clock and positions. Independent of the transport."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from highlightd.anchors import (
    KODI_LONGEST_STEP_S,
    from_container_s,
    from_continuous_s,
    to_container_s,
    to_continuous_s,
)
from highlightd.playback.errors import AMBIGUOUS_RECORDING_NOTICE, ActionRejectedError, PlayerIdleError
from highlightd.playback.players.base import PlayerStatus, PvrMetadata
from highlightd.playback.players.kodi_cuts import add_cuts, load_active_cuts, subtract_cuts
from highlightd.playback.timeline import Timeline

MAX_COMPENSATED_GAP_S = 20.0
"""After playing through longer timestamp gaps than this, Kodi still seeks by container timestamp."""
MAX_DRIFT_S = 120.0
PVR_RECORDING_PREFIX = "pvr://recordings/"
UNPLAYABLE_NOTICE = "Kodi cannot find that file. Start the recording on the television"


class KodiClock:
    """The clock conversions of `Player` for Kodi."""

    def estimate_positions_s(self, status: PlayerStatus, timeline: Timeline) -> list[float]:
        if status.clock_s < -1:
            raise ActionRejectedError(
                "Stop and resume playback first",
                f"Kodi's clock is {status.clock_s:g} s after a timestamp discontinuity;"
                " stop and resume playback",
            )
        clock_s = add_cuts(load_active_cuts(status, timeline), status.clock_s)
        # Kodi's clock shows container time until it plays through a timestamp gap, then continuous time.
        by_container_s = from_container_s(timeline.anchors, clock_s)
        by_continuous_s = from_continuous_s(timeline.anchors, clock_s, KODI_LONGEST_STEP_S)
        if by_continuous_s <= timeline.recording.duration + timeline.recording.lag + 5:
            if _has_timestamp_at(timeline, by_container_s, clock_s):
                return [by_container_s, by_continuous_s]
            return [by_continuous_s, by_container_s]
        return [by_container_s]

    def get_max_drift_s(self, timeline: Timeline, position_s: float) -> float:
        return min(_sum_gaps_s(timeline, position_s), MAX_DRIFT_S)

    def to_clock_s(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> float:
        """Return the time that Kodi must seek to in order to reach `position_s`."""
        gaps_s = _sum_gaps_s(timeline, position_s)
        # Kodi does not report whether it has played through the gaps. If it has, an uncompensated seek ends
        # late by their length and misses the highlight. If it has not, a compensated seek only ends early.
        compensation_s = gaps_s if gaps_s <= MAX_COMPENSATED_GAP_S else 0.0
        container_s = max(0.0, to_container_s(timeline.anchors, position_s) - compensation_s)
        return subtract_cuts(load_active_cuts(status, timeline), container_s)


def parse_status(item: Mapping[str, Any], clock: Mapping[str, Any], label: str = "Kodi") -> PlayerStatus:
    """Convert the `item` of Player.GetItem and the result of Player.GetProperties. `label` is for errors."""
    url = item.get("file", "")
    if not url or url.startswith("pvr://channels/"):
        raise PlayerIdleError(f"{label} is not playing a recording")
    return PlayerStatus(
        url,
        decode_time(clock["time"]),
        is_paused=clock["speed"] == 0,
        duration_s=decode_time(clock["totaltime"]),
        pvr_metadata=_parse_pvr_metadata(item) if url.startswith("pvr://") else None,
    )


def decode_time(value: dict[str, int]) -> float:
    """Convert Kodi's `Global.Time` object to seconds."""
    return value["hours"] * 3600 + value["minutes"] * 60 + value["seconds"] + value["milliseconds"] / 1000


def _parse_pvr_metadata(item: Mapping[str, Any]) -> PvrMetadata:
    try:
        start_time = datetime.fromisoformat(item["starttime"]).replace(tzinfo=UTC)
    except KeyError, ValueError:
        raise ActionRejectedError(
            AMBIGUOUS_RECORDING_NOTICE,
            f"Kodi reports the start time {item.get('starttime')!r}; expected a date and time",
        ) from None
    return PvrMetadata(item.get("title", ""), item.get("channel", ""), start_time.timestamp())


def _sum_gaps_s(timeline: Timeline, position_s: float) -> float:
    """Return the total length of the forward timestamp jumps before `position_s`."""
    continuous_s = to_continuous_s(timeline.anchors, position_s, KODI_LONGEST_STEP_S)
    return max(0.0, to_container_s(timeline.anchors, position_s) - continuous_s)


def _has_timestamp_at(timeline: Timeline, position_s: float, container_s: float) -> bool:
    """Return True if `position_s` has the timestamp `container_s` and is not inside a gap."""
    anchors = timeline.anchors
    continuous_s = to_continuous_s(anchors, position_s, KODI_LONGEST_STEP_S)
    return (
        abs(to_container_s(anchors, position_s) - container_s) < 0.1
        and abs(from_continuous_s(anchors, continuous_s, KODI_LONGEST_STEP_S) - position_s) < 0.1
    )
