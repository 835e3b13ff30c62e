"""Array sizes and column indices that kernels share with their callers. Does not import numba."""

LANES = 8
SAMPLE_RATE_HZ = 16_000
HOP_SAMPLES = 160
FRAMES_PER_S = SAMPLE_RATE_HZ // HOP_SAMPLES
FFT_SAMPLES = 512
BINS = FFT_SAMPLES // 2 + 1
POWER_FLOOR = 1e-12

# A group is LANES consecutive frames, which the front end processes in parallel.
GROUP_SAMPLES = LANES * HOP_SAMPLES
GROUP_SPAN_SAMPLES = GROUP_SAMPLES - HOP_SAMPLES + FFT_SAMPLES
# Frame t is centred on the hop that starts at sample t * HOP_SAMPLES.
WINDOW_LEAD_SAMPLES = (FFT_SAMPLES - HOP_SAMPLES) // 2
LAG_FRAMES = LANES
RING_FRAMES = 4 * LANES

MEL_BANDS = 32
MFCC_COUNT = 13
MPEG7_BANDS = 29
PITCH_CANDIDATES = 64
PITCH_LOW_HZ = 72.0
PITCH_HIGH_HZ = 660.0
PITCH_BINS = 104
TONALITY_BANDS = 3
STRUCTURE_SIZE = 2 * PITCH_BINS * LANES

# Columns of a frame. Energies are natural logarithms of power; blocks start on a multiple of LANES.
ENERGY = 0
E1 = 1
E2 = 2
E3 = 3
E4 = 4
E23 = 5
ENTROPY = 6
ATTACK = 7  # energy of the first difference, in the hop's highest-energy 2 ms
MEL = 8
MPEG7 = 40
STEADINESS = 69  # correlation of the spectrum's fine structure with that 80 ms earlier
PITCH_HZ = 70
VOICING = 71
MFCC = 72
TONALITY = 85  # three bands, low to high: correlation of the fine structure with its 0.5 s average
DELTA = 88
DELTA_DELTA = 104
COLUMNS = 120

SILENT_ENERGY = -20.0  # far below the rounding noise of 16-bit audio: only missing audio has less energy

# The front end's scratch buffer, in float32 values.
PITCH_PADDING = LANES
SCRATCH_SIZE = LANES * (FFT_SAMPLES + BINS + DELTA)

# A step is 0.5 s, the hop size of every stage after the front end.
STEP_FRAMES = 50
STEP_S = STEP_FRAMES / FRAMES_PER_S
# A step's window holds its own frames and context frames on both sides.
PAST_FRAMES = 40
AHEAD_FRAMES = 22
WINDOW_FRAMES = PAST_FRAMES + STEP_FRAMES + AHEAD_FRAMES

# Statistics of a step. Levels are natural logarithms of power, pitches octaves above 100 Hz.
AUDIBLE_SHARE = 0
VOICED_SHARE = 1
PITCH_MAX = 2
PITCH_MEAN = 3
PITCH_RANGE = 4
LEVEL_MAX = 5  # of E23, like the next two
LEVEL_MEAN = 6
LEVEL_RANGE = 7
MFCC_MOTION = 8  # mean norm of the delta-MFCC vector
ENTROPY_MEAN = 9
BRIGHTNESS = 10  # E23 over E1
OVER_RUMBLE = 11  # E23 over the lowest mel band: invariant under gain control
BROAD_BANDS = 4  # of eight mel bands each
BAND_FLOORS = 12  # the level in the gaps of the voice, which estimates the crowd level
BAND_MEANS = 16
STATISTICS = 20

# A hit candidate: Rui et al.'s four rows of 25 frames, then the verifier's additional inputs.
TEMPLATE_FRAMES = 25
TEMPLATE_PEAK = 7
TEMPLATE_SIZE = 4 * TEMPLATE_FRAMES
PATCH_SIZE = 240
MAX_HIT_CANDIDATES = 12
VERIFIER_UNITS = 48

# Fixed point: a probability is an integer from 0 to ONE.
FRACTION_BITS = 16
ONE = 1 << FRACTION_BITS
SVM_FEATURES = 6
SVM_FEATURE_BITS = 11

# The network's input: the step's frames and the 6 before them, as int8 with 32 quantization steps per unit.
NETWORK_FRAMES = 56
NETWORK_CHANNELS = 48
NETWORK_STEPS_PER_UNIT = 32
