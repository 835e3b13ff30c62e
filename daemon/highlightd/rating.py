"""Rate how much a match is worth watching, without revealing when or how often anything happens."""

from bisect import bisect_right
from collections.abc import Iterable

from highlightd.markers import Marker
from highlightd.selection import filter_by_score

RATING_STEPS = (0.01, 0.025, 0.05, 0.08)
"""The score-weighted shares of a recording's time at which the ratings 2 to 5 begin."""
MAX_COUNTED_LENGTH_S = 60.0
"""A longer highlight counts as this long, so that one celebration does not decide the rating."""
MIN_COUNTED_DURATION_S = 1800.0
"""A shorter recording counts as this long, so that a clip with one highlight does not rate 5."""


def compute_rating(markers: Iterable[Marker], duration_s: float) -> int:
    """Return a rating from 1 to 5 for a finished recording of `duration_s` with the corrected `markers`."""
    weighted_length_s = sum(
        marker.score * min(marker.end - marker.start, MAX_COUNTED_LENGTH_S)
        for marker in filter_by_score(markers)
    )
    return 1 + bisect_right(RATING_STEPS, weighted_length_s / max(duration_s, MIN_COUNTED_DURATION_S))
