"""Conversion of per-step probabilities to events with a start and an end."""

from dataclasses import dataclass

from highlightd.detect.cues.types import StepCues
from highlightd.detect.stage import Stage
from highlightd.markers import Event
from highlightd_kernels.layout import STEP_S


@dataclass(slots=True)
class StepProbability:
    start_s: float
    probability: float


class SpanTracker(Stage[StepProbability, list[Event]]):
    """Joins active steps (probability 0.5 or more) across gaps of up to `max_gap_s`.

    A span becomes an event if its active steps total `min_duration_s`. Its score is their mean probability.
    """

    state_fields = ("start_s", "end_s", "probability_sum", "step_count")

    def __init__(self, kind: str, *, max_gap_s: float, min_duration_s: float) -> None:
        self.kind, self.max_gap_s, self.min_duration_s = kind, max_gap_s, min_duration_s
        self.start_s = self.end_s = self.probability_sum = 0.0
        self.step_count = 0

    def process_step(self, step: StepProbability, /) -> list[Event]:
        """Return the event that this step closes, if any."""
        start_s, probability = step.start_s, step.probability
        if probability >= 0.5:
            if not self.step_count:
                self.start_s = start_s
            self.end_s = start_s + STEP_S
            self.probability_sum += probability
            self.step_count += 1
        elif self.step_count and start_s >= self.end_s + self.max_gap_s:
            return self.flush()
        return []

    def flush(self) -> list[Event]:
        """Close the open span, and return its event if it is long enough."""
        events = []
        if self.step_count * STEP_S >= self.min_duration_s:
            score = round(self.probability_sum / self.step_count, 3)
            events.append(Event(self.kind, self.start_s, self.end_s, score))
        self.probability_sum, self.step_count = 0.0, 0
        return events


class SoundEventTracker(Stage[StepCues, list[Event]]):
    """Derives applause, cheering, excited speech and advert events from the sound classifier's output."""

    state_fields = ("crowd", "excited_speech", "advert", "applause_margin")

    def __init__(self) -> None:
        self.crowd = SpanTracker("cheering", max_gap_s=2.0, min_duration_s=1.5)
        self.excited_speech = SpanTracker("excited_speech", max_gap_s=2.0, min_duration_s=2.0)
        self.advert = SpanTracker("advert", max_gap_s=10.0, min_duration_s=8.0)
        self.applause_margin = 0.0
        """The sum of P(applause) - P(cheering) over the open crowd span. Its sign selects the event's kind."""

    def process_step(self, cues: StepCues, /) -> list[Event]:
        """Return the events that this step closes."""
        start_s, sounds, sport = cues.step.start_s, cues.sounds, cues.content.sport
        if self.crowd.step_count:
            self._update_crowd_kind()
        events = self.crowd.process_step(StepProbability(start_s, sounds.crowd * sport))
        is_crowd_open = bool(self.crowd.step_count)
        self.applause_margin = (self.applause_margin + sounds.applause - sounds.cheering) * is_crowd_open
        events += self.excited_speech.process_step(StepProbability(start_s, sounds.excited_speech * sport))
        events += self.advert.process_step(StepProbability(start_s, sounds.music * (1 - sounds.venue)))
        return events

    def flush(self) -> list[Event]:
        """Close the open spans and return their events."""
        self._update_crowd_kind()
        return self.crowd.flush() + self.excited_speech.flush() + self.advert.flush()

    def _update_crowd_kind(self) -> None:
        self.crowd.kind = "applause" if self.applause_margin > 0 else "cheering"
