"""The configuration table [export]."""

from typing import Literal

import msgspec

from highlightd.constraints import LeadInSeconds, Threshold
from highlightd.markers import DEFAULT_THRESHOLD

type SidecarFormatName = Literal["edl", "sm", "cuts", "vdr", "ffmetadata", "webvtt"]


class ExportSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The sidecar files that the daemon writes next to each recording and keeps up to date."""

    formats: list[SidecarFormatName] = []
    """The formats to write. Each recording gets those that apply to it. An empty list disables exports.
    With both `edl` and `sm`, markers go to `sm` only if Tvheadend would not read them from `edl`."""
    threshold: Threshold = DEFAULT_THRESHOLD
    """The minimum score of an exported marker."""
    lead_in_s: LeadInSeconds = 0.0
    """Seconds by which each exported highlight starts before its marker."""
