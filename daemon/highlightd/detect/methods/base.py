"""The interface of a detection method."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from highlightd.detect.cues.types import StepCues
from highlightd.detect.stage import Stage
from highlightd.markers import Event


@dataclass(slots=True)
class MethodOutput:
    excitement: float
    """From 0 to 1: the probability that the last few seconds are a highlight. A marker's score is its maximum."""
    presence: float
    """From 0 to 1: the strength of the reaction in this step alone. It sets a marker's onset and end."""
    cues: dict[str, float]
    """The probabilities to report in `Marker.cues`."""
    events: list[Event]
    """The events that this step closes."""
    strokes: list[Event] | None = None
    """If not None, these locate rallies instead of the hit detector's output."""


class DetectionMethod(Stage[StepCues, MethodOutput]):
    """A stage that scores each step as a highlight."""

    needs_sounds: ClassVar[bool] = False
    """Whether the method reads the sound classifier's output."""
    hold_ratio: ClassVar[float] = 0.35
    """A reaction continues while the excitement is at least this fraction of its maximum."""
    lag_steps: ClassVar[int] = 0
    """The delay of the excitement relative to the audio that it describes."""

    @abstractmethod
    def flush(self) -> list[Event]:
        """Return the events that are still open at the end of the stream."""
