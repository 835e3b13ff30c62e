"""Names and order of the contrast and evidence kernels' inputs and outputs. Does not import numba."""

from highlightd_kernels import layout

PRIOR_PITCH_OCTAVES = 0.75  # 168 Hz: commentary has a higher pitch than conversation
MIN_VOICED_SHARE = 0.1

# Each contrast's statistic, and its unit: approximately the change that a clear reaction causes.
CONTRASTS = {
    "pitch": (layout.PITCH_MEAN, 0.5),
    "voicing": (layout.VOICED_SHARE, 0.3),
    "level": (layout.LEVEL_MEAN, 1.5),
    "brightness": (layout.BRIGHTNESS, 1.5),
    "over_rumble": (layout.OVER_RUMBLE, 1.5),
    **{f"floor{band}": (layout.BAND_FLOORS + band, 1.5) for band in range(layout.BROAD_BANDS)},
    **{f"band{band}": (layout.BAND_MEANS + band, 1.5) for band in range(layout.BROAD_BANDS)},
}

# Arousal ranks the intervals whose highlight probability is low. Its weights are constants, not fitted: simulated
# matches do not model weak reactions in real broadcasts, and near-equal weights on physical measures generalise better.
AROUSAL = {"pitch": 1.0, "voicing": 1.0, "brightness": 1.0, "over_rumble": 2.0, "level": 0.5, "floor1": 0.5}
AROUSAL_FROM_REACTION = 0.4

# The input cues of each step: probabilities from the network, Rui's SVM (prosody) and the hit detector.
CUE_NAMES = (
    "reaction",
    "excited_speech",
    "applause",
    "cheering",
    "music",
    "venue",
    "prosody",
    "hit",
    "advert",
)
EVIDENCE = (
    # Means over 3 s.
    *CUE_NAMES[:7],
    *("pitch", "level", "floor"),
    # Sustained high-pitched voicing, as in a long "goooal".
    "held",
    # Log odds and their baseline, which separate reactions even if all their probabilities are low.
    *("reaction_odds", "usual_odds"),
    # The reaction over 1 s, and over 5.5 s.
    *("onset", "lasting"),
    # Interactions with a recent hit, and the absence of a hit where one is expected.
    *("reaction_after_hit", "level_after_hit", "no_hit"),
    # For sports in which every play is applauded: applause plus cheering over 3 s, and over 5.5 s.
    *("routine_crowd", "lasting_crowd"),
    # 1 for sports with continuous play and no hits.
    "flowing",
)
# Shape of the history: the input cues and six derived values for each recent step.
TRACE_STEPS = 24
TRACES = len(CUE_NAMES) + 6
