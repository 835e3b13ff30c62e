"""Recognize a recording whose audio was re-encoded. It shares no bytes with its source, but analysis agrees."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from highlightd.markers import CURVE_HOP_S, Event
from highlightd.service.catalog.entry import CatalogEntry

MAX_DURATION_DIFFERENCE_S = 3.0
"""Muxers differ in how much they keep before the first key frame and after the last."""
MIN_SLOPE_AGREEMENT = 0.75
"""The share of steps in which both curves rise or both fall. It is about 0.5 for unrelated audio."""
CHANCE_MARGIN = 4.0
"""Over n steps, chance does not raise that share by this value divided by the square root of n."""
SPORT_INDEPENDENT_EVENT_KINDS = ("applause", "cheering", "excited_speech")
MIN_MATCHED_EVENT_COUNT = 3
MIN_MATCHED_EVENT_SHARE = 0.7
EVENT_TOLERANCE_S = 1.0


class AnalysisSeries(NamedTuple):
    """The stored results of one recording."""

    curve: Sequence[float]
    events: Sequence[Event]


def measure_reencoding_shift(
    source: CatalogEntry, target: CatalogEntry, fetch_series: Callable[[CatalogEntry], AnalysisSeries]
) -> float | None:
    """Return the seconds by which the audio of `source` is delayed in `target`, or None if they differ."""
    is_analysed = source.has_results and target.state == "done"
    if not is_analysed or abs(source.duration_s - target.duration_s) > MAX_DURATION_DIFFERENCE_S:
        return None
    source_series, target_series = fetch_series(source), fetch_series(target)
    shift_s = _measure_curve_shift(source_series.curve, target_series.curve)
    # The curve depends on the sport. Events are weaker evidence, so they do not count for a replaced file.
    if shift_s is None and source.path != target.path:
        return 0.0 if _has_same_events(source_series.events, target_series.events) else None
    return shift_s


def _measure_curve_shift(source_curve: Sequence[float], target_curve: Sequence[float]) -> float | None:
    source_slopes, target_slopes = (
        [(after > before) - (after < before) for before, after in pairwise(curve)]
        for curve in (source_curve, target_curve)
    )
    max_lag = round(MAX_DURATION_DIFFERENCE_S / CURVE_HOP_S)
    agreement, lag = max(
        (_compute_agreement(source_slopes[max(-lag, 0) :], target_slopes[max(lag, 0) :]), lag)
        for lag in range(-max_lag, max_lag + 1)
    )
    return lag * CURVE_HOP_S if agreement >= MIN_SLOPE_AGREEMENT else None


def _has_same_events(source_events: Sequence[Event], target_events: Sequence[Event]) -> bool:
    """Return True if most reactions start at the same positions."""
    source_events, target_events = (
        [event for event in events if event.kind in SPORT_INDEPENDENT_EVENT_KINDS]
        for events in (source_events, target_events)
    )
    source_steps = {(event.kind, round(event.start / CURVE_HOP_S)) for event in source_events}
    max_lag = round(EVENT_TOLERANCE_S / CURVE_HOP_S)
    matched_count = sum(
        any(
            (event.kind, round(event.start / CURVE_HOP_S) + lag) in source_steps
            for lag in range(-max_lag, max_lag + 1)
        )
        for event in target_events
    )
    event_count = max(len(source_events), len(target_events))
    return matched_count >= max(MIN_MATCHED_EVENT_COUNT, MIN_MATCHED_EVENT_SHARE * event_count)


def _compute_agreement(first_slopes: Sequence[int], second_slopes: Sequence[int]) -> float:
    """Return 0 if chance explains it. Steps in which both curves are flat are omitted: any silence agrees."""
    matches = [a == b for a, b in zip(first_slopes, second_slopes, strict=False) if a or b]
    is_significant = sum(matches) > len(matches) / 2 + CHANCE_MARGIN * math.sqrt(len(matches))
    return sum(matches) / len(matches) if is_significant else 0.0
