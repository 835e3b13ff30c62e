"""Xiong et al.'s post-processing: grouping of segments into crowd reactions, scored by duration."""

from dataclasses import dataclass

from highlightd.detect.numeric import clamp_magnitude
from highlightd.detect.stage import Stage
from highlightd.markers import DEFAULT_THRESHOLD, Event
from highlightd_kernels.layout import STEP_S

MAX_STEP_EVIDENCE = 2.0
GROUP_EVIDENCE_THRESHOLD = 4.0
"""A group is confirmed when its summed evidence reaches this, and ends when the sum falls this far from its peak."""
DURATION_HISTORY_SIZE = 32
MIN_REFERENCE_DURATION_S = 12.0
"""Without this minimum, the first brief applause would be the longest reaction, and so a highlight."""


@dataclass(slots=True)
class SegmentEvidence:
    start_s: float
    reaction: float
    """The log odds of a crowd reaction."""
    applause_margin: float
    """Positive for applause, negative for cheering."""


class ReactionGrouper(Stage[SegmentEvidence, list[Event]]):
    """Groups segments by their cumulative evidence, so that one misclassified segment splits no reaction."""

    state_fields = ("start_s", "end_s", "evidence_sum", "max_evidence_sum", "applause_margin", "durations_s")

    def __init__(self) -> None:
        self.start_s = self.end_s = self.evidence_sum = self.max_evidence_sum = self.applause_margin = 0.0
        self.durations_s: list[float] = []

    @property
    def reference_duration_s(self) -> float:
        """The second longest recent duration, so that one outlier does not suppress all later scores."""
        return max([MIN_REFERENCE_DURATION_S, *sorted(self.durations_s)[-2:-1]])

    def process_step(self, segment: SegmentEvidence, /) -> list[Event]:
        """Return the event of the group that this segment closes, if any."""
        start_s, reaction = segment.start_s, segment.reaction
        if not self.max_evidence_sum:
            self.start_s = self.end_s = start_s
        self.evidence_sum += clamp_magnitude(reaction, MAX_STEP_EVIDENCE)
        if reaction > 0:
            self.applause_margin += segment.applause_margin
        if self.evidence_sum > self.max_evidence_sum:
            self.max_evidence_sum, self.end_s = self.evidence_sum, start_s + STEP_S
        elif self.evidence_sum <= max(self.max_evidence_sum - GROUP_EVIDENCE_THRESHOLD, 0):
            return self.flush()
        return []

    def flush(self) -> list[Event]:
        """Close the open group, and return its event if it is confirmed."""
        events = []
        if self.max_evidence_sum >= GROUP_EVIDENCE_THRESHOLD:
            kind = "applause" if self.applause_margin > 0 else "cheering"
            score = round(self.max_evidence_sum / (self.max_evidence_sum + GROUP_EVIDENCE_THRESHOLD), 3)
            events.append(Event(kind, self.start_s, self.end_s, score))
            self.durations_s = [*self.durations_s, self.end_s - self.start_s][-DURATION_HISTORY_SIZE:]
        self.evidence_sum = self.max_evidence_sum = self.applause_margin = 0.0
        return events

    def compute_excitement(self, share: float) -> float:
        """Score the open group. It reaches DEFAULT_THRESHOLD at `share` times the reference duration."""
        if not self.max_evidence_sum:
            return 0.0
        duration_s = self.end_s - self.start_s
        excitement = duration_s**2 / (duration_s**2 + (share * self.reference_duration_s) ** 2)
        if self.max_evidence_sum >= GROUP_EVIDENCE_THRESHOLD:
            return excitement
        return min(excitement, 0.9 * DEFAULT_THRESHOLD * self.max_evidence_sum / GROUP_EVIDENCE_THRESHOLD)
