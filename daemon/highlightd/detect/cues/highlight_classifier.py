"""The stage that runs the highlight network on each step."""

from typing import NamedTuple

from highlightd.detect.cues.networks import HighlightModel
from highlightd.detect.cues.types import StepCues
from highlightd.detect.numeric import sigmoid
from highlightd.detect.stage import Stage

MEAN_STEPS = 4
PRIOR_CORRECTION = -1.5
"""Added to the log odds, because highlights are more frequent in the training data than in a live match."""
INITIAL_LOG_ODDS, INITIAL_PLAY = -5.0, 0.5


class HighlightEstimate(NamedTuple):
    log_odds: float
    play: float
    """The probability of play, as opposed to a studio, an advert or a film."""


class HighlightClassifier(Stage[StepCues, HighlightEstimate]):
    """Outputs the means of the network's outputs over the last MEAN_STEPS."""

    state_fields = ("memory", "recent_log_odds", "recent_play")

    def __init__(self, model: HighlightModel) -> None:
        self.model = model
        self.memory = model.initial_memory.copy()
        self.recent_log_odds = [INITIAL_LOG_ODDS] * MEAN_STEPS
        self.recent_play = [INITIAL_PLAY] * MEAN_STEPS

    def process_step(self, cues: StepCues, /) -> HighlightEstimate:
        highlight, play = self.model.predict_step(cues.channels, cues.contrasts, self.memory)
        self.recent_log_odds = [*self.recent_log_odds[1:], highlight]
        self.recent_play = [*self.recent_play[1:], sigmoid(play)]
        return HighlightEstimate(
            sum(self.recent_log_odds) / MEAN_STEPS + PRIOR_CORRECTION, sum(self.recent_play) / MEAN_STEPS
        )
