"""Contrasts of step statistics with their baselines, and the evidence vector of the fused method."""

import math

import numpy as np

from highlightd_kernels import layout
from highlightd_kernels.classifiers.fusion_layout import (
    AROUSAL,
    AROUSAL_FROM_REACTION,
    CONTRASTS,
    CUE_NAMES,
    MIN_VOICED_SHARE,
    TRACE_STEPS,
    TRACES,
)
from highlightd_kernels.dsp.medians import update_trailing_quantile
from highlightd_kernels.registry import Floats, Integers, entry_point, kernel

FULL_VOICED_SHARE = 0.3
MAX_CONTRAST = 2.5
SUSTAINED_VOICED_SHARE = (0.4, 0.8)
SUSTAINED_PITCH_OCTAVES = (1.4, 1.8)  # 264 to 348 Hz
MIN_GATE, GATE_SLOPE = 0.4, 4.0
ONSET_STEPS, SHORT_STEPS, LONG_STEPS = 2, 6, 11

COLUMNS = np.array([column for column, _ in CONTRASTS.values()])
UNITS = np.array([unit for _, unit in CONTRASTS.values()])
AROUSAL_WEIGHTS = np.array([AROUSAL.get(name, 0) / sum(AROUSAL.values()) for name in CONTRASTS])
EVIDENCE_CONTRASTS = np.array([list(CONTRASTS).index(name) for name in ("pitch", "level", "floor1")])
REACTION, VOICE, APPLAUSE, CHEERING, MUSIC, VENUE, PROSODY, HIT, ADVERT = range(len(CUE_NAMES))
PITCH, LEVEL, FLOOR, SUSTAINED_VOICE, ODDS, STEP_AROUSAL = range(len(CUE_NAMES), TRACES)


@entry_point("void(f4[::1], b1, f4[:,::1], i8[::1], f4[:,:,::1], f4[::1])")
def measure_contrasts(
    statistics: Floats, is_sport: bool, priors: Floats, counts: Integers, memory: Floats, contrasts: Floats
) -> None:
    """Subtract each statistic's trailing baseline, and update the baselines if `is_sport`.

    All contrasts are 0 in a step with missing audio, because the edge of a gap would resemble an event.

    Args:
        statistics: float32 (STATISTICS,). From `compute_step_statistics`.
        priors, counts, memory: The state of `update_trailing_quantile`, with one series per contrast.
        contrasts: float32 (len(CONTRASTS),). Output, in the units given by CONTRASTS, clipped to MAX_CONTRAST.
    """
    contrasts[:] = 0
    if statistics[layout.AUDIBLE_SHARE] < 1:
        return
    voiced_share = statistics[layout.VOICED_SHARE]
    for row in range(len(COLUMNS)):
        value, is_pitch = statistics[COLUMNS[row]], COLUMNS[row] == layout.PITCH_MEAN
        should_store = is_sport and (voiced_share >= MIN_VOICED_SHARE or not is_pitch)
        contrast = (
            value - update_trailing_quantile(row, float(value), should_store, priors, counts, memory)
        ) / UNITS[row]
        if is_pitch:
            contrast *= min(voiced_share / FULL_VOICED_SHARE, 1.0)
        contrasts[row] = min(max(contrast, -MAX_CONTRAST), MAX_CONTRAST)


@kernel
def _apply_ramp(value: float, span: tuple[float, float]) -> float:
    """Map `value` linearly from the interval `span` to [0, 1], with clipping."""
    return min(max((value - span[0]) / (span[1] - span[0]), 0.0), 1.0)


@kernel
def _compute_recent_mean(traces: Floats, column: int, step_count: int) -> float:
    """Return the mean of `traces[:step_count, column]`; `traces` is float32 (TRACE_STEPS, TRACES)."""
    total = 0.0
    for age in range(step_count):
        total += traces[age, column]
    return total / step_count


@entry_point("f8(f4[::1], f4[::1], f4[::1], f8, b1, b1, f4[:,::1], f4[:,::1], i8[::1], f4[:,:,::1], f4[::1])")
def compute_evidence(
    cues: Floats,
    statistics: Floats,
    contrasts: Floats,
    hit_expectation: float,
    has_continuous_play: bool,
    applauds_every_play: bool,
    traces: Floats,
    priors: Floats,
    counts: Integers,
    memory: Floats,
    evidence: Floats,
) -> float:
    """Add a step to `traces`, fill `evidence`, and return the mean arousal over 3 s (dimensionless).

    Args:
        cues: float32 (len(CUE_NAMES),). Probabilities.
        statistics: float32 (STATISTICS,). From `compute_step_statistics`.
        contrasts: float32 (len(CONTRASTS),). From `measure_contrasts`.
        hit_expectation: 0 to 1; near 1 if hits are audible in this broadcast.
        traces: float32 (TRACE_STEPS, TRACES). History, newest first; updated in place.
        priors, counts, memory: The state of `update_trailing_quantile`, with one series: the reaction's log odds.
        evidence: float32 (len(EVIDENCE),). Output, dimensionless, in the order of EVIDENCE.
    """
    for age in range(TRACE_STEPS - 1, 0, -1):
        for column in range(traces.shape[1]):
            traces[age, column] = traces[age - 1, column]
    current = traces[0]
    for column in range(len(cues)):
        current[column] = cues[column]
    for index in range(len(EVIDENCE_CONTRASTS)):
        current[PITCH + index] = min(max(contrasts[EVIDENCE_CONTRASTS[index]], -1.0), 1.5)
    voicing_weight = _apply_ramp(statistics[layout.VOICED_SHARE], SUSTAINED_VOICED_SHARE)
    current[SUSTAINED_VOICE] = (
        voicing_weight
        * _apply_ramp(statistics[layout.PITCH_MEAN], SUSTAINED_PITCH_OCTAVES)
        * (1 - current[MUSIC])
    )
    # A cut to a louder feed also raises these, so they are gated by the network's reaction probability.
    for column in (PROSODY, PITCH, LEVEL, FLOOR, SUSTAINED_VOICE):
        current[column] *= min(MIN_GATE + GATE_SLOPE * current[REACTION], 1.0)
    current[ODDS] = math.log((current[REACTION] + 0.007) / (1.02 - current[REACTION])) / 4
    current[STEP_AROUSAL] = AROUSAL_FROM_REACTION * current[REACTION]
    for index in range(len(AROUSAL_WEIGHTS)):
        current[STEP_AROUSAL] += AROUSAL_WEIGHTS[index] * contrasts[index]
    averaged = (
        REACTION,
        VOICE,
        APPLAUSE,
        CHEERING,
        MUSIC,
        VENUE,
        PROSODY,
        PITCH,
        LEVEL,
        FLOOR,
        SUSTAINED_VOICE,
        ODDS,
    )
    for index in range(len(averaged)):
        evidence[index] = _compute_recent_mean(traces, averaged[index], SHORT_STEPS)
    hit = 0.0
    for age in range(TRACE_STEPS):
        hit = max(hit, traces[age, HIT])
    derived = (
        update_trailing_quantile(
            0, _compute_recent_mean(traces, ODDS, SHORT_STEPS), current[ADVERT] < 0.5, priors, counts, memory
        ),
        _compute_recent_mean(traces, REACTION, ONSET_STEPS),
        _compute_recent_mean(traces, REACTION, LONG_STEPS),
        hit * _compute_recent_mean(traces, REACTION, SHORT_STEPS),
        hit * max(_compute_recent_mean(traces, LEVEL, SHORT_STEPS), 0.0),
        hit_expectation * (1 - hit),
        applauds_every_play
        * (
            _compute_recent_mean(traces, APPLAUSE, SHORT_STEPS)
            + _compute_recent_mean(traces, CHEERING, SHORT_STEPS)
        ),
        applauds_every_play
        * (
            _compute_recent_mean(traces, APPLAUSE, LONG_STEPS)
            + _compute_recent_mean(traces, CHEERING, LONG_STEPS)
        ),
        1.0 * has_continuous_play,
    )
    for index in range(len(derived)):
        evidence[len(averaged) + index] = derived[index]
    return _compute_recent_mean(traces, STEP_AROUSAL, SHORT_STEPS)
