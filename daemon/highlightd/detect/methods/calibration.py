"""Convert the fused log odds to an excitement that means the same in every broadcast."""

import math
from dataclasses import dataclass

from highlightd.detect.numeric import sigmoid
from highlightd.detect.stage import Stage

PLAY_LEVEL, PLAY_PENALTY = 0.5, 16.0
"""A mean play probability below PLAY_LEVEL, as in a studio show or a film, costs this many log odds per unit."""
PLAY_STEPS = 300
TYPICAL_PEAK, PEAK_WEIGHT = 3.0, 0.4
"""Where reactions exceed TYPICAL_PEAK log odds, this share of the excess is subtracted from later ones."""
PEAK_DECAY = 0.002
PEAK_DELAY_STEPS = 20
"""A reaction must not count against itself."""
DENSITY_STEPS, DENSITY_WEIGHT, INITIAL_DENSITY = 120, 2.0, 0.1
"""In a run of highlights, as in an edited programme, the next reaction is more likely to be one too."""
DURATION_STEPS, DURATION_WEIGHT = 40, 0.08
"""Log odds above 0 accumulate, so that a long celebration outranks a short gasp."""
CANDIDATE_SCALE, HIGHLIGHT_SCALE = 2.0, 7.0
"""Divide negative and positive log odds, so that scores do not crowd near 0 and 1."""


@dataclass(slots=True)
class CalibrationInput:
    log_odds: float
    play: float
    """The probability that the step is play, and not a studio, an advert or a film."""
    is_advert: bool = False
    is_audible: bool = True


class ScoreCalibrator(Stage[CalibrationInput, float]):
    """Outputs the excitement, which is 0.5 where the calibrated log odds are 0."""

    state_fields = ("mean_play", "delayed_log_odds", "peak", "density", "accumulated")

    def __init__(self, bias: float = 0.0, *, use_history: bool = True) -> None:
        self.bias, self.use_history = bias, use_history
        self.mean_play = PLAY_LEVEL
        self.delayed_log_odds = [TYPICAL_PEAK] * PEAK_DELAY_STEPS
        self.peak = TYPICAL_PEAK
        self.density = INITIAL_DENSITY
        self.accumulated = 0.0

    def process_step(self, step: CalibrationInput, /) -> float:
        log_odds = self.bias + (self._apply_history(step) if self.use_history else step.log_odds)
        self.accumulated += max(log_odds, 0.0) - self.accumulated / DURATION_STEPS
        if log_odds < 0:
            return sigmoid(log_odds / CANDIDATE_SCALE)
        return 1 - 0.5 * math.exp(-(log_odds + DURATION_WEIGHT * self.accumulated) / HIGHLIGHT_SCALE)

    def _apply_history(self, step: CalibrationInput) -> float:
        if not step.is_audible or (step.is_advert and self.mean_play > PLAY_LEVEL):
            # A gap or a break in a match must not weaken the first highlight after it.
            return step.log_odds
        self.mean_play += (step.play - self.mean_play) / PLAY_STEPS
        log_odds = step.log_odds - PLAY_PENALTY * max(PLAY_LEVEL - self.mean_play, 0.0)
        self.delayed_log_odds.append(log_odds)
        self.peak = max(self.peak - PEAK_DECAY, self.delayed_log_odds.pop(0), TYPICAL_PEAK)
        self.density += (sigmoid(log_odds) - self.density) / DENSITY_STEPS
        return log_odds - PEAK_WEIGHT * (self.peak - TYPICAL_PEAK) + DENSITY_WEIGHT * self.density
