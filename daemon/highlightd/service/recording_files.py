"""Recognize recordings on disk and fingerprint their content. All paths are bytes."""

import fcntl
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, structs

from highlightd.recording_paths import (
    get_part_path,
    is_vdr_directory,
    list_continuation_numbers,
    list_part_numbers,
)
from highlightd.temporary_names import strip_temporary_suffix

MEDIA_SUFFIXES = tuple(
    b"." + suffix
    for suffix in b"ts m2ts mts trp tp mpg mpeg vob mkv mka webm mp4 m4v m4a mov avi flv nut asf wmv wtv"
    b" aac ac3 eac3 dts mp2 mp3 ogg oga ogv opus flac wav w64 aif aiff caf wma".split()
)
CAPTURE_PREFIX = b"capture:"
"""Starts the path of a recording that comes from a capture device and has no file."""
CRC_SAMPLE_BYTES = 4096
CRC_EXCLUDED_HEADER_BYTES = 16_384
MIN_SAMPLED_FILE_BYTES = CRC_EXCLUDED_HEADER_BYTES + CRC_SAMPLE_BYTES
UNWRITTEN_BLOCK = bytes(512)
MAX_INT64 = 2**63 - 1
FS_IOC_GETVERSION = 0x8000_7601 | struct.calcsize("l") << 16
"""The ioctl that returns an inode's generation (linux/fs.h)."""


class FileFingerprint(Struct, frozen=True, array_like=True, gc=False):
    """The identity and extent of a recording. It is persisted as an array, so the field order is fixed.

    For a recording of several parts, the size, the times and the samples describe the last part file.
    """

    device: int
    inode: int
    part: int
    """The number of the last part file, or 0 for a single file."""
    size: int
    mtime_ns: int
    crc: int = 0
    """The CRC-32 of samples of the content. It is 0 before `add_sampled_crc`, and if there are none."""
    unwritten_mask: int = 0
    """One bit for each sample that `crc` omits because it is zeros, as in a preallocated file."""
    generation: int = 0
    """Distinguishes files that had one inode number. 0 if it is unknown or the samples make it redundant."""
    ctime_ns: int = 0
    mount_depth: int = 0
    """The number of components in the path of the mount point that holds the recording."""

    @property
    def extent(self) -> tuple[int, int]:
        """A value that increases as the recording grows."""
        return self.part, self.size

    @property
    def has_content_evidence(self) -> bool:
        """True if `crc` covers bytes after the header, so that it distinguishes recordings."""
        return self.crc != 0 and self.size >= MIN_SAMPLED_FILE_BYTES

    def has_same_size_and_mtime(self, other: FileFingerprint) -> bool:
        """Compare `extent` and `mtime_ns` only: device and inode numbers can change on a remount."""
        return (self.extent, self.mtime_ns) == (other.extent, other.mtime_ns)

    def with_samples_from(self, other: FileFingerprint) -> FileFingerprint:
        """Return a copy that has the fields that `add_sampled_crc` set in `other`."""
        return structs.replace(
            self, crc=other.crc, unwritten_mask=other.unwritten_mask, generation=other.generation
        )


def is_media_file(name: bytes) -> bool:
    """Return True if `name` ends with one of `MEDIA_SUFFIXES`, in any letter case, or with a temporary suffix
    after one."""
    return strip_temporary_suffix(name).lower().endswith(MEDIA_SUFFIXES)


def is_within_directory(path: bytes, directory: bytes) -> bool:
    """Return True if `path` is lexically below `directory`."""
    return path.startswith(directory.rstrip(b"/") + b"/")


def stat_recording(path: bytes, mount_depth: int = 0) -> FileFingerprint:
    """Return the fingerprint of a recording without its samples. Symbolic links are not followed.

    Raises FileNotFoundError if `path` is neither a regular file nor a VDR directory with part files.
    """
    path_stat = os.lstat(path)
    part = 0
    if stat.S_ISDIR(path_stat.st_mode) and is_vdr_directory(path):
        part = max(list_part_numbers(path), default=1)
    elif stat.S_ISREG(path_stat.st_mode):
        part = max(list_continuation_numbers(path), default=0)
    file_stat = os.lstat(get_part_path(path, part)) if part else path_stat
    if not stat.S_ISREG(file_stat.st_mode):
        raise FileNotFoundError(path)
    # msgpack and SQLite hold 64-bit integers, whereas a file system may report any inode number or time.
    return FileFingerprint(
        path_stat.st_dev & MAX_INT64,
        path_stat.st_ino & MAX_INT64,
        part,
        file_stat.st_size,
        _wrap_to_int64(file_stat.st_mtime_ns),
        ctime_ns=_wrap_to_int64(file_stat.st_ctime_ns),
        mount_depth=mount_depth,
    )


def open_without_following(path: bytes) -> int:
    """Return a read-only descriptor. The call neither follows a symbolic link nor blocks on a FIFO."""
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


@contextmanager
def open_descriptor(path: bytes) -> Iterator[int]:
    """Yield the result of `open_without_following`, and close it afterwards."""
    descriptor = open_without_following(path)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def add_sampled_crc(path: bytes, fingerprint: FileFingerprint) -> FileFingerprint:
    """Return a copy of `fingerprint` with the fields that require reading the recording at `path`."""
    samples = _read_samples(path, fingerprint)
    mask = 0
    if fingerprint.size >= MIN_SAMPLED_FILE_BYTES:
        mask = sum(1 << index for index, sample in enumerate(samples) if UNWRITTEN_BLOCK in sample)
    fingerprint = structs.replace(fingerprint, crc=_compute_crc(samples, mask), unwritten_mask=mask)
    if fingerprint.has_content_evidence:
        return fingerprint
    return structs.replace(fingerprint, generation=read_generation(path))


def has_sampled_content(path: bytes, fingerprint: FileFingerprint) -> bool:
    """Return True if the recording at `path` holds the bytes that `fingerprint` sampled, if any."""
    if not fingerprint.crc:
        return True
    try:
        return _compute_crc(_read_samples(path, fingerprint), fingerprint.unwritten_mask) == fingerprint.crc
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return False


def read_generation(path: bytes) -> int:
    """Return the generation of the inode at `path`, or 0 if its file system does not report one."""
    with open_descriptor(path) as descriptor:
        try:
            return struct.unpack_from("I", fcntl.ioctl(descriptor, FS_IOC_GETVERSION, bytes(8)))[0]
        except OSError:
            return 0


def _wrap_to_int64(time_ns: int) -> int:
    """Map a time that is out of range to a negative value, which dates nothing but still shows a change."""
    return time_ns if abs(time_ns) <= MAX_INT64 else -(time_ns % MAX_INT64)


def _read_samples(path: bytes, fingerprint: FileFingerprint) -> list[bytes]:
    """Return the first sample after the header and up to three more, or a small file's whole content."""
    size = fingerprint.size
    with open_descriptor(get_part_path(path, fingerprint.part) if fingerprint.part else path) as descriptor:
        if size < MIN_SAMPLED_FILE_BYTES:
            return [os.pread(descriptor, size, 0)]
        # The header is excluded because muxers rewrite it on close. Samples at power-of-two offsets rarely
        # move while the file grows, so they stay in the page cache.
        power_of_two = 1 << size.bit_length() - 1
        return [
            os.pread(descriptor, CRC_SAMPLE_BYTES, end - CRC_SAMPLE_BYTES)
            for end in (MIN_SAMPLED_FILE_BYTES, power_of_two // 2, power_of_two, size)
            if end >= MIN_SAMPLED_FILE_BYTES
        ]


def _compute_crc(samples: list[bytes], unwritten_mask: int) -> int:
    # The first of several samples counts only in place of unwritten ones, so schema 1's CRCs remain valid.
    omitted_mask = unwritten_mask or int(len(samples) > 1)
    return zlib.crc32(b"".join(data for index, data in enumerate(samples) if not omitted_mask >> index & 1))
