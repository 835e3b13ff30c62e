"""The results of analysis: markers and audio events."""

from collections.abc import Iterable
from dataclasses import dataclass

DEFAULT_THRESHOLD = 0.5
CURVE_HOP_S = 0.5
"""The interval between values of the excitement curve."""


@dataclass(frozen=True, slots=True)
class Marker:
    """A highlight, or a low-scoring candidate for one. Times are seconds from the recording's start."""

    id: int
    start: float
    peak: float
    end: float
    score: float
    cues: dict[str, float]
    final: bool

    @property
    def is_point(self) -> bool:
        """True if this is a tennis point, whatever its score."""
        return self.cues.get("point", 0.0) >= DEFAULT_THRESHOLD

    @property
    def is_in_advert(self) -> bool:
        """True if the reaction lies in an advert break. A high score shows that it began in the sport."""
        return self.score < DEFAULT_THRESHOLD <= self.cues.get("advert", 0.0)

    @property
    def is_withdrawn(self) -> bool:
        """True if the marker was retracted (score 0, not a point), so that selection must exclude it."""
        return not (self.score or self.is_point)


@dataclass(frozen=True, slots=True)
class Event:
    """A detected sound: a hit, applause, cheering, excited speech, an umpire's call or an advert."""

    kind: str
    start: float
    end: float
    score: float


def sort_by_start(markers: Iterable[Marker]) -> list[Marker]:
    """Return `markers` by ascending start time, then by id."""
    return sorted(markers, key=lambda marker: (marker.start, marker.id))


def sort_by_score(markers: Iterable[Marker]) -> list[Marker]:
    """Return `markers` by descending score, then by id."""
    return sorted(markers, key=lambda marker: (-marker.score, marker.id))
