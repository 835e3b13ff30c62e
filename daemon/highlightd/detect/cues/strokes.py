"""Tell the strokes of a rally from the other impacts on a tennis court.

The hit detector also reports the ball's bounces before a serve, which are sharp but quiet, and it misses strokes that
a grunt or a hall's reverberation blurs. Loudness separates them, and a serve ends a silence.
"""

import math

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines
from highlightd.detect.cues.hits import CONFIDENT_HIT_SCORE
from highlightd.detect.cues.types import StepCues
from highlightd.detect.stage import Stage
from highlightd.markers import Event
from highlightd_kernels.layout import LEVEL_MAX, LEVEL_MEAN

DECIBELS_PER_UNIT = 10 / math.log(10)
LOUD_QUANTILE, HISTORY_STEPS = 0.8, 240
"""The programme's loud level is this quantile of each step's maximum level."""
HIT_LEVEL_DECAY_DB = 0.02
"""The decrease per step of the loudest hit's level."""
STROKE_MARGIN_DB = 2.5
"""A stroke is at most this far below the loud level, or twice as far below the loudest hit."""
CLEAR_STROKE_RISE_DB = 20.0
"""A hit this far above the preceding second is a stroke at any level."""
SERVE_SILENCE_DB, SERVE_MARGIN_DB = 16.0, 5.5
"""The second before a serve is at least, and the serve at most, this far below the loud level."""
SERVE_CONFIRMATION_S = 1.0
"""A loud return, net or call must follow a serve within this time."""
MIN_CREST_DB = 5.5
"""An impact raises a step's maximum level this far above its mean."""
MAX_SERVE_SPEECH, MAX_RALLY_SPEECH = 0.5, 0.9
"""Limits on the speech probability. A grunt scores below commentary."""
STROKE_SCORE, POSSIBLE_STROKE_SCORE = 0.9, 0.3
"""A possible stroke continues a rally, but does not start one."""


class StrokeDetector(Stage[StepCues, list[Event]]):
    """Outputs `hit` events, timed to the start of their step. A serve is output up to SERVE_CONFIRMATION_S late."""

    state_fields = ("loud_level", "loudest_hit_db", "previous_means_db", "serve_s")

    def __init__(self) -> None:
        self.loud_level = TrailingBaselines([(NO_PRIOR, 1)], HISTORY_STEPS, LOUD_QUANTILE)
        self.loudest_hit_db = -math.inf
        self.previous_means_db = [math.inf, math.inf]
        self.serve_s = -math.inf
        """The time of a serve that awaits confirmation."""

    def process_step(self, cues: StepCues, /) -> list[Event]:
        step, speech, time_s = cues.step, cues.sounds.speech, cues.step.start_s
        max_db, mean_db = (DECIBELS_PER_UNIT * step.statistics[index] for index in (LEVEL_MAX, LEVEL_MEAN))
        preceding_db = max(self.previous_means_db)
        # The end of a dropout would resemble a serve.
        self.previous_means_db = [self.previous_means_db[-1], mean_db if step.is_fully_audible else math.inf]
        if not step.is_fully_audible:
            return []
        (loud_db,) = self.loud_level.update([max_db], [True])
        is_hit, is_loud = cues.hit >= CONFIDENT_HIT_SCORE, max_db >= loud_db - STROKE_MARGIN_DB
        is_impact = max_db - mean_db >= MIN_CREST_DB and speech < MAX_RALLY_SPEECH
        self.loudest_hit_db = max(self.loudest_hit_db - HIT_LEVEL_DECAY_DB, max_db if is_hit else -math.inf)

        if is_loud and speech < MAX_RALLY_SPEECH and time_s - self.serve_s <= SERVE_CONFIRMATION_S:
            times_s, self.serve_s = (self.serve_s, time_s), -math.inf
            return [Event("hit", each, each, STROKE_SCORE) for each in times_s]
        follows_silence = preceding_db <= loud_db - SERVE_SILENCE_DB
        if (
            is_impact
            and follows_silence
            and max_db >= loud_db - SERVE_MARGIN_DB
            and speech < MAX_SERVE_SPEECH
        ):
            self.serve_s = time_s
        is_near_loudest_hit = max_db >= self.loudest_hit_db - 2 * STROKE_MARGIN_DB
        if is_hit and (is_loud or is_near_loudest_hit or max_db - preceding_db >= CLEAR_STROKE_RISE_DB):
            return [Event("hit", time_s, time_s, STROKE_SCORE)]
        return [Event("hit", time_s, time_s, POSSIBLE_STROKE_SCORE)] if is_impact and is_loud else []
