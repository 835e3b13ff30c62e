"""Unmap the shared libraries' pages that only start-up has used."""

import ctypes
import mmap
import re
from pathlib import Path

# A read-only mapping of a shared library in which no page differs from the file, unlike a relocated one.
_CLEAN_MAPPING_PATTERN = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) r-.p .*\.so[.0-9]*\n(?:(?!Anonymous:).*\n)*Anonymous: +0 kB$", re.MULTILINE
)


def release_library_pages() -> None:
    """Reduce this process's resident memory. A page that is used again is mapped from the page cache."""
    try:
        maps, smaps = (Path("/proc/self", name).read_bytes() for name in ("maps", "smaps"))
    except OSError:
        return  # A small kernel may be built without smaps.
    libc = ctypes.CDLL(None)
    for addresses in _CLEAN_MAPPING_PATTERN.findall(smaps):
        if b"%s-%s r-" % addresses in maps:  # Under qemu, only `maps` has this process's addresses.
            start, end = (int(address, 16) for address in addresses)
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
