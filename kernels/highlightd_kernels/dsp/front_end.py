"""The front end: converts samples to the frame features that every detection method reads."""

from numba import float32, uint64

from highlightd_kernels import layout
from highlightd_kernels.dsp.bands import compute_attack_energy, compute_band_features
from highlightd_kernels.dsp.pitch import (
    backtrack_pitch,
    compute_pitch_salience,
    compute_tonality,
    extend_pitch_paths,
)
from highlightd_kernels.dsp.spectrum import compute_power_spectrum, interleave_frames, remove_offset
from highlightd_kernels.layout import (
    BINS,
    COLUMNS,
    FFT_SAMPLES,
    GROUP_SAMPLES,
    GROUP_SPAN_SAMPLES,
    LAG_FRAMES,
    LANES,
    PITCH_CANDIDATES,
    RING_FRAMES,
)
from highlightd_kernels.registry import Floats, Integers, entry_point, kernel
from highlightd_kernels.simd import load, multiply_add, splat, store, transpose

MAX_AMPLITUDE = 16.0
# Smaller amplitudes square to a subnormal float, which many processors handle slowly.
MIN_AMPLITUDE = 1e-10


@kernel
def _copy_valid_samples(source: Floats, target: Floats) -> None:
    """Copy samples, replacing NaN and amplitudes outside [MIN_AMPLITUDE, MAX_AMPLITUDE] with 0.

    Args:
        source: float32 (samples,). Full scale 1.
        target: float32 (at least samples,). Output.
    """
    for n in range(len(source)):
        amplitude = abs(source[n])
        is_valid = (amplitude >= float32(MIN_AMPLITUDE)) & (amplitude <= float32(MAX_AMPLITUDE))
        target[n] = source[n] if is_valid else float32(0)


@kernel
def _compute_deltas(ring: Floats, frame: int, source_column: int, target_column: int) -> None:
    """Compute regression coefficients over two frames on each side of frame index `frame`, as in HTK.

    Args:
        ring: float32 (RING_FRAMES, COLUMNS). The 16 columns from `source_column` are read, and those from
            `target_column` receive their change per frame.
    """
    frame_offset, slot_count = frame % RING_FRAMES * COLUMNS, RING_FRAMES
    for offset in range(0, layout.DELTA - layout.MFCC, LANES):
        column = source_column + offset
        lag1_difference = load(ring, (frame + 1) % slot_count * COLUMNS + column) - load(
            ring, (frame - 1) % slot_count * COLUMNS + column
        )
        lag2_difference = load(ring, (frame + 2) % slot_count * COLUMNS + column) - load(
            ring, (frame - 2) % slot_count * COLUMNS + column
        )
        store(
            ring,
            frame_offset + target_column + offset,
            multiply_add(lag2_difference, splat(0.2), lag1_difference * splat(0.1)),
        )


@kernel
def _compute_group_features(
    pending: Floats, scratch: Floats, fine_structure: Floats, ring: Floats, salience: Floats, slot: int
) -> None:
    """Compute one group's features into the LANES rows of `ring` and `salience` that start at `slot`.

    The arrays are those of `extract_frame_features`.
    """
    work_buffer, power, features = (
        scratch,
        scratch[FFT_SAMPLES * LANES :],
        scratch[(FFT_SAMPLES + BINS) * LANES :],
    )
    interleave_frames(pending, work_buffer)
    remove_offset(pending, work_buffer)
    compute_attack_energy(work_buffer, features)
    compute_power_spectrum(work_buffer, power)
    compute_band_features(power, features)
    compute_pitch_salience(power, fine_structure, work_buffer, features)
    compute_tonality(fine_structure, features)
    for column in range(0, layout.DELTA, LANES):
        transpose(features, column * LANES, LANES, ring, slot * COLUMNS + column, COLUMNS)
    for candidate in range(0, PITCH_CANDIDATES, LANES):
        transpose(
            work_buffer,
            candidate * LANES,
            LANES,
            salience,
            slot * PITCH_CANDIDATES + candidate,
            PITCH_CANDIDATES,
        )


@entry_point(
    "i8(f4[::1], i8[::1], f4[::1], f4[::1], f4[::1], f4[:,::1], f4[:,::1], f4[:,::1], f4[:,::1], f4[:,::1])"
)
def extract_frame_features(
    samples: Floats,
    counters: Integers,
    pending: Floats,
    scratch: Floats,
    fine_structure: Floats,
    ring: Floats,
    salience: Floats,
    backpointers: Floats,
    path_scores: Floats,
    frames: Floats,
) -> int:
    """Consume `samples` and write the frames that they complete.

    The arrays from `counters` to `path_scores`, except `scratch`, are state that is updated in place.

    Args:
        samples: float32 (samples,). Mono at SAMPLE_RATE_HZ, full scale 1.
        counters: int64 (3,). Pending sample count, computed frame count, and the best pitch candidate's index.
        pending: float32 (GROUP_SPAN_SAMPLES,). Samples of the incomplete group.
        scratch: float32 (SCRATCH_SIZE,).
        fine_structure: float32 (STRUCTURE_SIZE,). The last group's spectral fine structure, and its average.
        ring: float32 (RING_FRAMES, COLUMNS). Ring buffer of recent frames.
        salience: float32 (RING_FRAMES, PITCH_CANDIDATES). Pitch salience, -1 to 1.
        backpointers: float32 (RING_FRAMES, PITCH_CANDIDATES). Each candidate's best predecessor, as an index.
        path_scores: float32 (2, PITCH_CANDIDATES + 2 * PITCH_PADDING). Viterbi scores, double-buffered.
        frames: float32 (capacity, COLUMNS). Output, with the columns and units that `layout` defines.

    Returns:
        The number of rows written to `frames`, or -1, with no state changed, if `frames` may be too short.
    """
    pending_count, frame_count, best_candidate = counters[0], counters[1], counters[2]
    group_count = (pending_count + len(samples) - GROUP_SPAN_SAMPLES + GROUP_SAMPLES) // GROUP_SAMPLES
    if len(frames) < group_count * LANES:
        return -1
    consumed_count = output_count = 0
    while consumed_count < len(samples):
        count = min(len(samples) - consumed_count, GROUP_SPAN_SAMPLES - pending_count)
        _copy_valid_samples(samples[consumed_count : consumed_count + count], pending[pending_count:])
        consumed_count += count
        pending_count += count
        if pending_count < GROUP_SPAN_SAMPLES:
            break
        _compute_group_features(pending, scratch, fine_structure, ring, salience, frame_count % RING_FRAMES)
        for frame_index in range(frame_count, frame_count + LANES):
            slot = uint64(frame_index % RING_FRAMES)
            scores, next_scores = path_scores[uint64(frame_index & 1)], path_scores[uint64(~frame_index & 1)]
            best_candidate = extend_pitch_paths(
                salience[slot], scores, next_scores, backpointers[slot], best_candidate
            )
            _compute_deltas(ring, frame_index - 2, layout.MFCC, layout.DELTA)
            _compute_deltas(ring, frame_index - 4, layout.DELTA, layout.DELTA_DELTA)
            if frame_index >= LAG_FRAMES:
                output_slot = (frame_index - LAG_FRAMES) % RING_FRAMES
                for column in range(0, COLUMNS, LANES):
                    store(frames, output_count * COLUMNS + column, load(ring, output_slot * COLUMNS + column))
                backtrack_pitch(
                    salience, backpointers, frame_index, best_candidate, frames[uint64(output_count)]
                )
                output_count += 1
        frame_count += LANES
        pending_count -= GROUP_SAMPLES
        for offset in range(0, pending_count, LANES):
            store(pending, offset, load(pending, GROUP_SAMPLES + offset))
    counters[0], counters[1], counters[2] = pending_count, frame_count, best_candidate
    return output_count
