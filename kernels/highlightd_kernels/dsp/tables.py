"""The front end's constant tables. numba copies them into the compiled kernels."""

import numpy as np
from numpy.typing import NDArray

from highlightd_kernels import layout
from highlightd_kernels.layout import BINS, FFT_SAMPLES, SAMPLE_RATE_HZ

BIN_HZ = SAMPLE_RATE_HZ / FFT_SAMPLES
BLOCK_ROWS = 4
_FREQUENCIES_HZ = np.arange(BINS) * BIN_HZ
_ANGLES = 2 * np.pi * np.arange(FFT_SAMPLES) / FFT_SAMPLES

WINDOW = (0.54 - 0.46 * np.cos(_ANGLES)).astype(np.float32)
COSINES = np.cos(_ANGLES).astype(np.float32)
SINES = -np.sin(_ANGLES).astype(np.float32)
# The position of each bin in the radix-4 FFT's output: its index with the base-4 digits reversed.
BIN_SLOTS = np.array([sum((k >> 2 * i & 3) << 6 - 2 * i for i in range(4)) for k in range(BINS)], np.int32)
# Rui et al. section 3.1.1.
SUB_BAND_EDGES = np.searchsorted(_FREQUENCIES_HZ, [0, 630, 1720, 4400, np.inf]).astype(np.int32)


def _build_mel_filters() -> NDArray[np.float64]:
    """Return triangular filters on the mel scale, shaped (MEL_BANDS, BINS)."""
    corners_hz = 700 * np.expm1(np.linspace(0, np.log1p(_FREQUENCIES_HZ[-1] / 700), layout.MEL_BANDS + 2))
    triangles = [corners_hz[band : band + 3] for band in range(layout.MEL_BANDS)]
    return np.array([np.interp(_FREQUENCIES_HZ, corners, [0, 1, 0]) for corners in triangles])


def _build_mpeg7_filters() -> NDArray[np.float64]:
    """Return quarter-octave filters from 62.5 Hz and one band below, shaped (MPEG7_BANDS, BINS).

    Some bands are narrower than a bin, so a bin is divided between the bands that it overlaps.
    """
    edges_hz = np.r_[0, 62.5 * 2 ** (np.arange(layout.MPEG7_BANDS) / 4)]
    fraction_below_edge = np.clip((edges_hz[:, None] - _FREQUENCIES_HZ) / BIN_HZ + 0.5, 0, 1)
    return np.diff(fraction_below_edge, axis=0)


def _build_dct_matrix() -> NDArray[np.float64]:
    """Return the orthonormal DCT-II basis, shaped (MFCC_COUNT, MEL_BANDS)."""
    basis = np.cos(
        np.outer(np.arange(layout.MFCC_COUNT), np.arange(layout.MEL_BANDS) + 0.5) * np.pi / layout.MEL_BANDS
    )
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def _build_harmonic_combs() -> NDArray[np.float64]:
    """Return unit-norm combs, shaped (PITCH_CANDIDATES, PITCH_BINS): positive at harmonics, negative between.

    The negative weights penalise a candidate an octave too high, and the taper one an octave too low.
    """
    pitches_hz = np.geomspace(layout.PITCH_LOW_HZ, layout.PITCH_HIGH_HZ, layout.PITCH_CANDIDATES)[:, None]
    frequencies_hz = _FREQUENCIES_HZ[: layout.PITCH_BINS]
    harmonic = frequencies_hz / pitches_hz
    distance_hz = np.abs(harmonic - np.maximum(np.round(harmonic), 1)) * pitches_hz
    peaks = np.exp(-0.5 * (distance_hz / (0.2 * pitches_hz) ** 0.5 / 5.0) ** 2)
    taper = np.clip(harmonic * 2 - 0.5, 0, 1) * np.clip(1 - harmonic / 12.5, 0, 1) ** 0.5
    taper *= np.clip(1 - frequencies_hz / frequencies_hz[-1], 0, 1) ** 0.3
    combs = taper * (peaks - (taper * peaks).sum(1, keepdims=True) / taper.sum(1, keepdims=True))
    return combs / np.linalg.norm(combs, axis=1, keepdims=True)


def _pack_banded_matrix(matrix: NDArray[np.float64]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the `ranges` and `weights` that `bands.multiply_banded_matrix` takes for `matrix`."""
    blocks = np.pad(matrix, ((0, -len(matrix) % BLOCK_ROWS), (0, 0))).reshape(-1, BLOCK_ROWS, matrix.shape[1])
    nonzero_columns = [np.flatnonzero(block.any(axis=0)) for block in blocks]
    ranges = np.array([(columns[0], columns[-1] + 1) for columns in nonzero_columns], np.int32)
    weights = [block[:, first:last].T.ravel() for block, (first, last) in zip(blocks, ranges, strict=True)]
    return ranges, np.concatenate(weights).astype(np.float32)


MEL_RANGES, MEL_WEIGHTS = _pack_banded_matrix(_build_mel_filters())
MPEG7_RANGES, MPEG7_WEIGHTS = _pack_banded_matrix(_build_mpeg7_filters())
DCT_RANGES, DCT_WEIGHTS = _pack_banded_matrix(_build_dct_matrix())
COMB_RANGES, COMB_WEIGHTS = _pack_banded_matrix(_build_harmonic_combs())
