"""The results of `next`, `previous` and `digest`, from the selection and navigation that players also use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from highlightd import navigation, protocol
from highlightd.markers import Marker
from highlightd.protocol import DigestClip, DigestResult, RecordingMarkers, SkipResult
from highlightd.selection import (
    SelectionCriteria,
    SelectionOverrides,
    merge_spans,
    select_across_recordings,
    select_highlights,
)
from highlightd.viewer_schema import PlayerState


def get_request_criteria(
    request: protocol.SelectionRequest, player_state: PlayerState, defaults: SelectionCriteria
) -> SelectionCriteria:
    """Return the criteria that `request` sets, over those of `player_state`, over `defaults`."""
    overrides = {
        name: value
        for name in SelectionOverrides.__optional_keys__
        if (value := getattr(request, name)) is not None
    }
    if "top" in overrides or "minutes" in overrides:
        overrides.setdefault("every_point", False)  # A stored `every_point` would otherwise take precedence.
    return player_state.resolve_criteria(defaults).apply_overrides(cast(SelectionOverrides, overrides))


def find_skip_target(
    request: protocol.GetNext | protocol.GetPrevious, source: RecordingMarkers, criteria: SelectionCriteria
) -> SkipResult:
    highlights = _limit_lead_ins(select_highlights(source.markers, criteria), source)
    if isinstance(request, protocol.GetNext):
        action, marker = (
            "next",
            navigation.find_next_highlight(highlights, request.position, source.recording),
        )
    else:
        action, marker = "previous", navigation.find_previous_highlight(highlights, request.position)
    if marker:
        return SkipResult(source.recording, marker, navigation.SKIP_NOTICES[action])
    return SkipResult(source.recording, None, navigation.get_no_target_notice(action, source.recording))


def build_digest(
    request: protocol.GetDigest, sources: Sequence[RecordingMarkers], criteria: SelectionCriteria
) -> DigestResult:
    """Return the digest of the first of `sources` from the request's position, and of all of the others."""
    if request.top is None and request.minutes is None and not request.every_point:
        criteria = criteria.apply_overrides({"minutes": criteria.digest_minutes})
    candidate_lists = [source.markers for source in sources]
    candidate_lists[0] = [marker for marker in candidate_lists[0] if marker.end > request.position]
    clips = [
        DigestClip(
            source.recording.id, max(start_s, request.position) if source is sources[0] else start_s, end_s
        )
        for source, highlights in zip(
            sources, select_across_recordings(candidate_lists, criteria), strict=True
        )
        for start_s, end_s in merge_spans(_limit_lead_ins(highlights, source))
    ]
    duration_s = round(sum((clip.end - clip.start for clip in clips), 0.0), 3)
    return DigestResult([source.recording for source in sources], clips, duration_s)


def _limit_lead_ins(highlights: list[Marker], source: RecordingMarkers) -> list[Marker]:
    """Stop each lead-in at the recording's origin, which on a feed's clock need not be 0."""
    if (origin_s := source.recording.origin) <= 0:
        return highlights
    # A marker from before a jump of the clock may precede the origin.
    later_ids = {marker.id for marker in source.markers if marker.start >= origin_s}
    return [
        replace(marker, start=max(marker.start, origin_s)) if marker.id in later_ids else marker
        for marker in highlights
    ]
