"""Select the highlights among candidate markers. Every function returns its result in start order."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self, TypedDict

import msgspec

from highlightd.constraints import LeadInSeconds, Minutes, PositiveCount, Threshold
from highlightd.markers import DEFAULT_THRESHOLD, Marker, sort_by_score, sort_by_start

DEFAULT_DIGEST_MINUTES = 10.0


class SelectionOverrides(TypedDict, total=False):
    """The fields of `SelectionCriteria` that one command or one digest replaces."""

    threshold: Threshold
    lead_in_s: LeadInSeconds
    every_point: bool
    top: PositiveCount
    minutes: Minutes


class SelectionCriteria(msgspec.Struct, frozen=True):
    """Which markers are highlights. Precedence: `every_point`, then `top`, `minutes` and `threshold`."""

    threshold: Threshold = DEFAULT_THRESHOLD
    """The minimum score."""
    lead_in_s: LeadInSeconds = 0.0
    """Seconds by which each highlight starts earlier than its marker."""
    every_point: bool = False
    """Select every tennis point in addition to the markers that reach `threshold`."""
    digest_minutes: Minutes = DEFAULT_DIGEST_MINUTES
    """The value of `minutes` that digest mode uses by default. `select_highlights` ignores it."""
    top: PositiveCount | None = None
    """Select this many of the highest-scoring markers."""
    minutes: Minutes | None = None
    """Of the markers that reach `threshold`, select the best that fit in this time, lead-ins included."""

    def apply_overrides(self, overrides: SelectionOverrides) -> Self:
        """Return a copy with the fields in `overrides` replaced."""
        return msgspec.structs.replace(self, **overrides)


class _Candidate(NamedTuple):
    recording_index: int
    marker: Marker


def select_highlights(candidates: Iterable[Marker], criteria: SelectionCriteria) -> list[Marker]:
    """Return the candidates that meet `criteria`, with the lead-in applied and withdrawn markers excluded."""
    return select_across_recordings([candidates], criteria)[0]


def select_across_recordings(
    candidate_lists: Iterable[Iterable[Marker]], criteria: SelectionCriteria
) -> list[list[Marker]]:
    """Like `select_highlights` for each recording's candidates, but `top` and `minutes` limit the total."""
    candidate_lists = list(candidate_lists)
    ranked = sorted(
        (
            _Candidate(recording_index, marker)
            for recording_index, candidates in enumerate(candidate_lists)
            for marker in candidates
            if not marker.is_withdrawn
        ),
        key=lambda candidate: (-candidate.marker.score, candidate.recording_index, candidate.marker.id),
    )
    if criteria.top is not None and not criteria.every_point:
        selected = ranked[: criteria.top]
    else:
        selected = [
            candidate
            for candidate in ranked
            if candidate.marker.score >= criteria.threshold
            or (criteria.every_point and candidate.marker.is_point)
        ]
        if criteria.minutes is not None and not criteria.every_point:
            selected = _fit_budget(selected, criteria.minutes * 60, criteria.lead_in_s)
    highlight_lists: list[list[Marker]] = [[] for _ in candidate_lists]
    for recording_index, marker in selected:
        highlight_lists[recording_index].append(marker)
    return [_apply_lead_in(sort_by_start(highlights), criteria.lead_in_s) for highlights in highlight_lists]


def filter_by_score(markers: Iterable[Marker], threshold: float = DEFAULT_THRESHOLD) -> list[Marker]:
    """Return the markers whose score is at least `threshold`."""
    return sort_by_start(marker for marker in markers if marker.score >= threshold)


def select_top(markers: Iterable[Marker], count: int) -> list[Marker]:
    """Return the `count` highest-scoring markers."""
    return sort_by_start(sort_by_score(markers)[:count])


def merge_spans(highlights: Iterable[Marker]) -> list[tuple[float, float]]:
    """Return (start, end) for each run of touching or overlapping `highlights`, given in start order."""
    spans: list[tuple[float, float]] = []
    for marker in highlights:
        if spans and marker.start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], marker.end))
        else:
            spans.append((marker.start, marker.end))
    return spans


def _fit_budget(ranked: list[_Candidate], budget_s: float, lead_in_s: float) -> list[_Candidate]:
    """Greedily select from `ranked` until the lengths, with `lead_in_s`, total `budget_s`. Adverts are left out.

    Each recording's last marker that reaches `DEFAULT_THRESHOLD` is tried first, because it shows how the
    match ended.
    """
    ranked = [candidate for candidate in ranked if not candidate.marker.is_in_advert]
    last_strong_ids = {
        recording_index: marker.id
        for recording_index, marker in sorted(ranked, key=lambda candidate: candidate.marker.start)
        if marker.score >= DEFAULT_THRESHOLD
    }
    selected = []
    for candidate in sorted(
        ranked, key=lambda each: each.marker.id != last_strong_ids.get(each.recording_index)
    ):
        length_s = candidate.marker.end - max(0.0, candidate.marker.start - lead_in_s)
        if length_s <= budget_s:
            selected.append(candidate)
            budget_s -= length_s
    return selected


def _apply_lead_in(markers: list[Marker], lead_in_s: float) -> list[Marker]:
    if not lead_in_s:
        return markers
    # A lead-in stops at the previous highlight's end. Otherwise `next`, pressed within the previous
    # highlight, could be past this one's start and would skip it.
    extended = []
    previous_end_s = 0.0
    for marker in markers:
        start_s = max(marker.start - lead_in_s, min(previous_end_s, marker.start))
        extended.append(replace(marker, start=round(start_s, 3)))
        previous_end_s = max(previous_end_s, marker.end)
    return extended
