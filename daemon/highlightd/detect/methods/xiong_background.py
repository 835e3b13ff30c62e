"""Xiong et al.'s background test, against the last minute of play instead of a sample of the entire game."""

from dataclasses import dataclass

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines
from highlightd.detect.methods.xiong_classifier import APPLAUSE, CHEERING, LEVEL_COUNT, MODEL_COUNT
from highlightd.detect.numeric import FloatArray, clamp_magnitude, sigmoid
from highlightd.detect.stage import Stage
from highlightd.detect.step import Step
from highlightd_kernels import layout

HISTORY_STEPS = 120
MUSIC_DECAY = 0.8
MAX_BASELINE_MUSIC = 0.4
"""A segment enters the baselines only while the smoothed music probability is below this."""
DEVIATION_FLOOR = 0.15
DEVIATION_PRIOR = (0.5, 10)
MAX_RISE, MAX_NORMALIZED_RISE = 4.0, 5.0


def get_levels(step: Step) -> list[float]:
    """Return each broad band's floor (the crowd noise under the speech), then the mean level."""
    floors = step.statistics[layout.BAND_FLOORS : layout.BAND_FLOORS + layout.BROAD_BANDS]
    return [*floors, step.statistics[layout.LEVEL_MEAN]]


@dataclass(slots=True)
class BackgroundInput:
    levels: list[float]
    """The result of `get_levels`."""
    evidence: FloatArray
    """The output of `SegmentClassifier`."""
    music_logit: float


class BackgroundFilter(Stage[BackgroundInput, list[float] | None]):
    state_fields = ("level_baselines", "deviation_baselines", "music_probability")

    def __init__(self) -> None:
        self.level_baselines = TrailingBaselines([(NO_PRIOR, 1)] * LEVEL_COUNT, HISTORY_STEPS)
        self.deviation_baselines = TrailingBaselines([DEVIATION_PRIOR] * LEVEL_COUNT, HISTORY_STEPS)
        self.music_probability = 0.0

    def process_step(self, segment: BackgroundInput, /) -> list[float] | None:
        """Return REACTION_FEATURE_COUNT features, or None for background: no level exceeds its baseline."""
        levels, evidence, music_logit = segment.levels, segment.evidence, segment.music_logit
        self.music_probability += (1 - MUSIC_DECAY) * (sigmoid(music_logit) - self.music_probability)
        is_admitted = [self.music_probability < MAX_BASELINE_MUSIC] * LEVEL_COUNT
        baselines = self.level_baselines.update(levels, is_admitted)
        rises = [
            clamp_magnitude(level - baseline, MAX_RISE)
            for level, baseline in zip(levels, baselines, strict=True)
        ]
        deviations = self.deviation_baselines.update([abs(rise) for rise in rises], is_admitted)
        if max(rises) <= 0:
            return None
        # A small rise is significant over steady noise, such as applause in rain, but not in a noisy stadium.
        normalized_rises = [
            clamp_magnitude(rise / (deviation + DEVIATION_FLOOR), MAX_NORMALIZED_RISE)
            for rise, deviation in zip(rises, deviations, strict=True)
        ]
        scores = evidence[:MODEL_COUNT].tolist()
        other_scores = (score for model, score in enumerate(scores) if model not in (APPLAUSE, CHEERING))
        crowd_margin = max(scores[APPLAUSE], scores[CHEERING]) - max(other_scores)
        return [*rises, *normalized_rises, self.music_probability, crowd_margin, 1.0]
