"""The result of an analysis through the API."""

from dataclasses import dataclass, field

from highlightd.analysis import AnalysisResult
from highlightd.markers import Event, Marker
from highlightd.selection import SelectionCriteria, select_highlights


@dataclass(frozen=True, slots=True)
class Analysis:
    """What `highlightd analyze --json` prints. All times are seconds from the start of the audio."""

    markers: list[Marker]
    """The highlights that the selection options accept, by start."""
    candidates: list[Marker] = field(repr=False)
    """Every marker, whatever its score, by start."""
    events: list[Event] = field(repr=False)
    """The detected sounds and adverts, by start."""
    curve: list[float] = field(repr=False)
    """The excitement, from 0 to 1, for every half second."""
    duration: float
    warnings: list[str]
    """Non-fatal problems, such as gaps in a file or a low sample rate."""


def build_analysis(result: AnalysisResult, criteria: SelectionCriteria) -> Analysis:
    return Analysis(
        markers=select_highlights(result.markers, criteria),
        candidates=result.markers,
        events=sorted(result.events, key=lambda event: event.start),
        curve=list(result.curve),
        duration=result.duration_s,
        warnings=result.faults,
    )
