"""Finds runs of zero bytes, which is how the unwritten parts of a file read."""

from highlightd_kernels.registry import Integers, entry_point


@entry_point("int64(uint8[::1], int64)")
def find_zero_run(data: Integers, min_length: int) -> int:
    """Return the start of the first run of zeros that has `min_length` bytes or ends `data`, else its length.

    Only one byte in `min_length` is read, except near zeros.
    """
    length, probe = len(data), -1
    while probe < length - 1:
        probe = min(probe + max(min_length, 1), length - 1)
        if data[probe] == 0:
            start = probe
            while start > 0 and data[start - 1] == 0:
                start -= 1
            while probe < length and probe - start < min_length and data[probe] == 0:
                probe += 1
            if probe == length or probe - start >= min_length:
                return start
    return length
