"""Power spectra of one group of frames, with one frame per SIMD lane.

In the private functions, `points` is float32, flat (POINTS, 2, LANES): real and imaginary parts. `index`,
`first` and `stride` count complex points.
"""

from typing import Any

from numba import uint64

from highlightd_kernels.dsp.tables import BIN_SLOTS, COSINES, SINES, WINDOW
from highlightd_kernels.layout import FFT_SAMPLES, GROUP_SPAN_SAMPLES, HOP_SAMPLES, LANES, POWER_FLOOR
from highlightd_kernels.registry import Floats, inlined, kernel
from highlightd_kernels.simd import load, multiply_add, splat, store, sum_lanes, transpose

# Even and odd samples are the real and imaginary parts of a transform of half the length.
POINTS = FFT_SAMPLES // 2
POINT_SIZE = 2 * LANES
MIN_OFFSET_POWER_SHARE = 0.02


@kernel
def interleave_frames(samples: Floats, frames: Floats) -> None:
    """Cut a group's samples into overlapping frames, so that vector `n` holds sample `n` of every frame.

    Args:
        samples: float32 (GROUP_SPAN_SAMPLES,). Full scale 1.
        frames: float32, flat (FFT_SAMPLES, LANES). Output.
    """
    for n in range(0, FFT_SAMPLES, LANES):
        transpose(samples, n, HOP_SAMPLES, frames, n * LANES, LANES)


@kernel
def remove_offset(samples: Floats, frames: Floats) -> None:
    """Subtract the mean of `samples` from `frames` if it is a DC offset, which would mask the quieter sounds.

    The arrays are those of `interleave_frames`. Ordinary audio is unchanged, as its mean is much smaller.
    """
    sums = squares = splat(0.0)
    for n in range(0, GROUP_SPAN_SAMPLES, LANES):
        values = load(samples, n)
        sums, squares = sums + values, multiply_add(values, values, squares)
    mean = sum_lanes(sums) / GROUP_SPAN_SAMPLES
    if mean * mean > MIN_OFFSET_POWER_SHARE * sum_lanes(squares) / GROUP_SPAN_SAMPLES:
        for n in range(0, FFT_SAMPLES * LANES, LANES):
            store(frames, n, load(frames, n) - splat(mean))


@inlined
def _load_point(points: Floats, index: int) -> Any:
    return load(points, index * POINT_SIZE), load(points, index * POINT_SIZE + LANES)


@inlined
def _store_point(points: Floats, index: int, real: Any, imaginary: Any) -> None:
    store(points, index * POINT_SIZE, real)
    store(points, index * POINT_SIZE + LANES, imaginary)


@inlined
def _multiply_by_twiddle(real: Any, imaginary: Any, twiddle_index: int) -> Any:
    """Multiply a complex vector by exp(-2 pi i * twiddle_index / FFT_SAMPLES)."""
    cosine, sine = splat(COSINES[uint64(twiddle_index)]), splat(SINES[uint64(twiddle_index)])
    return real * cosine - imaginary * sine, multiply_add(real, sine, imaginary * cosine)


@inlined
def _apply_butterfly(points: Floats, first: int, stride: int, twiddle_index: int) -> None:
    a_re, a_im = _load_point(points, first)
    b_re, b_im = _load_point(points, first + stride)
    c_re, c_im = _load_point(points, first + 2 * stride)
    d_re, d_im = _load_point(points, first + 3 * stride)
    even_re, even_im, even_diff_re, even_diff_im = a_re + c_re, a_im + c_im, a_re - c_re, a_im - c_im
    odd_re, odd_im, odd_diff_re, odd_diff_im = b_re + d_re, b_im + d_im, b_re - d_re, b_im - d_im
    b_re, b_im = even_diff_re + odd_diff_im, even_diff_im - odd_diff_re
    c_re, c_im = even_re - odd_re, even_im - odd_im
    d_re, d_im = even_diff_re - odd_diff_im, even_diff_im + odd_diff_re
    if twiddle_index:
        b_re, b_im = _multiply_by_twiddle(b_re, b_im, twiddle_index)
        c_re, c_im = _multiply_by_twiddle(c_re, c_im, 2 * twiddle_index)
        d_re, d_im = _multiply_by_twiddle(d_re, d_im, 3 * twiddle_index)
    _store_point(points, first, even_re + odd_re, even_im + odd_im)
    _store_point(points, first + stride, b_re, b_im)
    _store_point(points, first + 2 * stride, c_re, c_im)
    _store_point(points, first + 3 * stride, d_re, d_im)


@inlined
def _run_fft_stage(points: Floats, stride: int) -> None:
    for section in range(POINTS // (4 * stride)):
        for offset in range(stride):
            _apply_butterfly(
                points, section * 4 * stride + offset, stride, offset * (FFT_SAMPLES // (4 * stride))
            )


@inlined
def _compute_power(real: Any, imaginary: Any) -> Any:
    return multiply_add(real, real, multiply_add(imaginary, imaginary, splat(POWER_FLOOR)))


@kernel
def compute_power_spectrum(frames: Floats, power: Floats) -> None:
    """Apply a Hamming window and an in-place FFT (radix 4, decimation in frequency).

    Args:
        frames: float32, flat (FFT_SAMPLES, LANES). Samples, full scale 1; overwritten.
        power: float32, flat (BINS, LANES). Output: squared magnitude plus POWER_FLOOR.
    """
    for n in range(FFT_SAMPLES):
        # The factor 0.5 belongs to the even/odd separation below.
        store(frames, n * LANES, load(frames, n * LANES) * (splat(WINDOW[n]) * splat(0.5)))
    _run_fft_stage(frames, 64)
    _run_fft_stage(frames, 16)
    _run_fft_stage(frames, 4)
    _run_fft_stage(frames, 1)
    for k in range(POINTS // 2 + 1):
        low_re, low_im = _load_point(frames, BIN_SLOTS[k])
        high_re, high_im = _load_point(frames, BIN_SLOTS[uint64(POINTS - k)])
        even_re, even_im = low_re + high_re, low_im - high_im
        odd_re, odd_im = _multiply_by_twiddle(low_im + high_im, high_re - low_re, k)
        store(power, k * LANES, _compute_power(even_re + odd_re, even_im + odd_im))
        store(power, (POINTS - k) * LANES, _compute_power(even_re - odd_re, even_im - odd_im))
