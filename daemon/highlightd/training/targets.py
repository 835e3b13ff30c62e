"""Convert truth spans to the networks' per-step targets and loss weights, each with shape (step, output)."""

from collections.abc import Sequence

import numpy as np

from highlightd.detect.cues.types import SOUND_CLASSES
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.training.simulation.mixing import compute_coverage
from highlightd_kernels.layout import STEP_S

SOUND_WEIGHTS = {
    "speech": 0.3,
    "excited_speech": 1.5,
    "applause": 1.0,
    "cheering": 1.5,
    "music": 1.0,
    "venue": 0.4,
    "reaction": 2.0,
}
HIGHLIGHT_COLUMN, PLAY_COLUMN = 0, 1
"""The highlight network's first outputs. The sound classes follow, as auxiliary targets."""
PLAY_WEIGHT = 0.3
SIMULATED_HIGHLIGHT_WEIGHT = 0.5
AUXILIARY_WEIGHT = 0.25
EDITED_ORDINARY_WEIGHT = 0.3
"""An edited programme keeps little play that is really ordinary."""
REAL_REACTION_S = (2.5, 8.0)
"""The seconds after a real highlight's start in which its reaction is assumed to be audible."""
SIMULATED_ONSET_S = 2.0
DECAY_MARGIN_S = 3.5
"""A network's context still holds a reaction for this long after its end."""


def _compute_mask(
    spans: Sequence[TruthSpan], step_count: int, before_s: float = 0, after_s: float = 0
) -> np.ndarray:
    """Return whether each step ends inside one of `spans`, extended by `before_s` and `after_s`."""
    ends_s, mask = (np.arange(step_count) + 1) * STEP_S, np.zeros(step_count, bool)
    for span in spans:
        mask |= (span.start - before_s < ends_s) & (ends_s <= span.end + after_s)
    return mask


def build_sound_targets(truth: list[TruthSpan], step_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the sound classifier's targets and weights for simulated `truth`."""
    targets = np.stack(
        [compute_coverage(truth, (name,), step_count, STEP_S) for name in SOUND_CLASSES], axis=1
    )
    weights = np.tile(np.array([SOUND_WEIGHTS[name] for name in SOUND_CLASSES], np.float32), (step_count, 1))
    weights[:, SOUND_CLASSES.index("speech")] *= 1 - compute_coverage(
        truth, ("unknown_speech",), step_count, STEP_S
    )
    return targets, weights


def build_simulated_targets(truth: list[TruthSpan], step_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the highlight network's targets and weights for simulated `truth`."""
    reactions = filter_spans(truth, "reaction")
    is_positive = _compute_mask(reactions, step_count, -SIMULATED_ONSET_S)
    is_known = is_positive | ~_compute_mask(reactions, step_count, 0, DECAY_MARGIN_S)
    sounds, sound_weights = build_sound_targets(truth, step_count)
    targets = np.c_[is_positive, sounds[:, SOUND_CLASSES.index("venue")], sounds]
    weights = np.c_[
        SIMULATED_HIGHLIGHT_WEIGHT * is_known,
        np.full(step_count, PLAY_WEIGHT),
        AUXILIARY_WEIGHT * sound_weights,
    ]
    return targets.astype(np.float32), weights.astype(np.float32)


def build_real_targets(
    truth: Sequence[TruthSpan], step_count: int, *, is_edited: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the highlight network's targets and weights for a real recording. Its sound classes are unknown."""
    first_s, last_s = REAL_REACTION_S
    reactions = [
        TruthSpan("reaction", span.start + first_s, min(span.end, span.start + last_s))
        for span in filter_spans(truth, "highlight")
    ]
    is_positive = _compute_mask(reactions, step_count)
    is_play = ~_compute_mask(filter_spans(truth, "studio", "advert"), step_count)
    is_unknown = _compute_mask(
        filter_spans(truth, "highlight", "replay", "unscored"), step_count, 1, DECAY_MARGIN_S
    )
    targets, weights = np.zeros((2, step_count, 2 + len(SOUND_CLASSES)), np.float32)
    targets[:, HIGHLIGHT_COLUMN], targets[:, PLAY_COLUMN] = is_positive, is_play
    negative_weights = np.where(is_play & is_edited, EDITED_ORDINARY_WEIGHT, 1.0) * ~is_unknown
    weights[:, HIGHLIGHT_COLUMN] = np.where(is_positive, 1.0, negative_weights)
    weights[:, PLAY_COLUMN] = PLAY_WEIGHT
    return targets, weights
