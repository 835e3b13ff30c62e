"""Keep large buffers out of glibc's heap. See mallopt(3)."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MMAP_THRESHOLD_BYTES = 2 << 20
"""Above the size of a feed's block, since each mapping costs page faults."""


def fix_mmap_threshold() -> None:
    """Stop glibc from raising the threshold to the size of the last large buffer that was freed.

    A list of all recordings would then grow in the heap, where `realloc` may copy it and `free` does not release it.
    """
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
    libc.mallopt(M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD_BYTES)
