"""Band energies, spectral entropy and cepstra of one group of frames, with one frame per SIMD lane."""

from numba import uint64

from highlightd_kernels import layout
from highlightd_kernels.dsp import tables
from highlightd_kernels.dsp.tables import BLOCK_ROWS, SUB_BAND_EDGES
from highlightd_kernels.layout import HOP_SAMPLES, LANES, POWER_FLOOR, WINDOW_LEAD_SAMPLES
from highlightd_kernels.registry import Floats, Integers, kernel
from highlightd_kernels.simd import load, log, multiply_add, select_if_greater, splat, store

ATTACK_SAMPLES = 32


@kernel
def multiply_banded_matrix(ranges: Integers, weights: Floats, source: Floats, target: Floats) -> None:
    """Multiply `source` by a banded matrix, BLOCK_ROWS rows at a time so that they share each load.

    Args:
        ranges: int32 (blocks, 2). The start and end of each block's non-zero columns.
        weights: float32, flat. The matrix by block, then column, then row.
        source: float32, flat (columns, LANES).
        target: float32, flat (blocks * BLOCK_ROWS, LANES). Output.
    """
    weight_index = 0
    for block in range(len(ranges)):
        first = second = third = fourth = splat(0.0)
        for column in range(ranges[block, 0], ranges[block, 1]):
            values = load(source, column * LANES)
            first = multiply_add(values, splat(weights[uint64(weight_index)]), first)
            second = multiply_add(values, splat(weights[uint64(weight_index + 1)]), second)
            third = multiply_add(values, splat(weights[uint64(weight_index + 2)]), third)
            fourth = multiply_add(values, splat(weights[uint64(weight_index + 3)]), fourth)
            weight_index += BLOCK_ROWS
        row = block * BLOCK_ROWS
        store(target, row * LANES, first)
        store(target, (row + 1) * LANES, second)
        store(target, (row + 2) * LANES, third)
        store(target, (row + 3) * LANES, fourth)


@kernel
def compute_attack_energy(frames: Floats, features: Floats) -> None:
    """Compute the maximum energy of the first difference over the hop's 2 ms blocks.

    The spectrum's 32 ms window cannot separate a ball impact from a consonant; a 2 ms window can.

    Args:
        frames: float32, flat (FFT_SAMPLES, LANES). Unwindowed samples, full scale 1.
        features: float32, flat (layout.DELTA, LANES). Output: row ATTACK, as linear energy.
    """
    max_energy = splat(POWER_FLOOR)
    for start in range(WINDOW_LEAD_SAMPLES, WINDOW_LEAD_SAMPLES + HOP_SAMPLES, ATTACK_SAMPLES):
        energy = splat(0.0)
        for n in range(start, start + ATTACK_SAMPLES):
            difference = load(frames, n * LANES) - load(frames, (n - 1) * LANES)
            energy = multiply_add(difference, difference, energy)
        max_energy = select_if_greater(energy, max_energy, energy, max_energy)
    store(features, layout.ATTACK * LANES, max_energy)


@kernel
def compute_band_features(power: Floats, features: Floats) -> None:
    """Compute the features that depend only on one frame's spectrum.

    Args:
        power: float32, flat (BINS, LANES). Linear power.
        features: float32, flat (layout.DELTA, LANES). Output: energies and the MEL and MPEG7 bands (ln power),
            ENTROPY (nats) and MFCC. Row ATTACK is converted in place from linear energy to its logarithm.
    """
    total = weighted_log = splat(0.0)
    for band in range(4):
        energy = splat(0.0)
        for k in range(SUB_BAND_EDGES[band], SUB_BAND_EDGES[band + 1]):
            values = load(power, k * LANES)
            energy = energy + values
            weighted_log = multiply_add(values, log(values), weighted_log)
        store(features, (layout.E1 + band) * LANES, energy)
        total = total + energy
    store(features, layout.ENERGY * LANES, total)
    store(features, layout.ENTROPY * LANES, total)
    store(features, layout.E23 * LANES, load(features, layout.E2 * LANES) + load(features, layout.E3 * LANES))
    multiply_banded_matrix(tables.MEL_RANGES, tables.MEL_WEIGHTS, power, features[layout.MEL * LANES :])
    multiply_banded_matrix(tables.MPEG7_RANGES, tables.MPEG7_WEIGHTS, power, features[layout.MPEG7 * LANES :])
    for column in range(layout.MPEG7 + layout.MPEG7_BANDS):
        store(features, column * LANES, log(load(features, column * LANES)))
    # With p = P / total: -sum(p ln p) = ln total - sum(P ln P) / total.
    store(features, layout.ENTROPY * LANES, load(features, layout.ENTROPY * LANES) - weighted_log / total)
    mel, mfcc = features[layout.MEL * LANES :], features[layout.MFCC * LANES :]
    multiply_banded_matrix(tables.DCT_RANGES, tables.DCT_WEIGHTS, mel, mfcc)
