"""Sizes and fixed-point scales of the Gaussian classifiers and their inputs. Does not import numba."""

from highlightd_kernels.layout import MPEG7_BANDS

# Fractional bits in fixed point.
FEATURE_BITS = 9
WHITENER_BITS = 9
BASIS_BITS = 14
NAT_BITS = 8  # of a log-likelihood
NAT = 1 << NAT_BITS
LOG_ZERO = -(1 << 28)
FEATURE_LIMIT = (1 << 14) - 1  # so that a difference of two features fits 16 bits
# Distances from a mean saturate at 32 standard deviations, so that a sum of 31 squares fits 32 bits.
DEVIATION_LIMIT = (32 << NAT_BITS) - 1

# Xiong et al.'s segment: a step and 70 ms on each side. Its features also read the lead frames before it.
SEGMENT_FRAMES = 64
SEGMENT_LEAD_FRAMES = 8
# Rows of a segment's features: the unit vector of band levels, its norm, then the texture features.
NORM = MPEG7_BANDS
MPEG7_ROWS = NORM + 1
TEXTURE_ROWS = 9
FEATURE_ROWS = MPEG7_ROWS + TEXTURE_ROWS
# The summary has six statistics for each of the norm, the textures and the level of each octave.
OCTAVES = 7
SUMMARY_ROWS = 1 + TEXTURE_ROWS + OCTAVES
SUMMARY_SIZE = 6 * SUMMARY_ROWS

# Features per voiced frame, for the umpire and commentary mixtures.
VOICE_FEATURES = 16
# A mixture is one array: a row for each component, of means, reciprocal standard deviations and a constant.
MIXTURE_COLUMNS = 2 * VOICE_FEATURES + 1

# The events of a tennis point, and the number of event ages, in steps, that the grammar distinguishes.
HIT, RALLY, CROWD, LULL, UMPIRE, COMMENTARY, PAUSE, ADVERT = range(8)
EVENTS = 8
AGES = 24
CALL_MEMORY_STEPS = 7
