"""Paths of multi-part recordings.

VDR stores a recording as a directory `NAME.rec` that holds the part files `00001.ts`, `00002.ts`, and so on.
Enigma2 continues `NAME.ts`, which is part 1 and names the recording, in `NAME.ts.001` (part 2), `NAME.ts.002`,
and so on. Every other recording is a single file. Only the `list_` functions access the file system.
"""

import os
import re
from itertools import takewhile
from pathlib import Path

type AnyPath = str | bytes | Path

VDR_DIRECTORY_SUFFIX = ".rec"
_VDR_DIRECTORY_SUFFIX_BYTES = VDR_DIRECTORY_SUFFIX.encode()
_PART_NAME_PATTERN = re.compile(rb"([0-9]{5})\.ts")
_CONTINUATION_PATTERN = re.compile(rb"(.+\.ts)\.(?!000)([0-9]{3})", re.IGNORECASE | re.DOTALL)
_CONTINUATION_PART_NUMBERS = range(2, 1001)


def is_vdr_directory(path: AnyPath) -> bool:
    """Return True if `path` is named like a VDR recording directory."""
    return os.fsencode(path).endswith(_VDR_DIRECTORY_SUFFIX_BYTES)


def is_continuable(path: AnyPath) -> bool:
    """Return True if `path` is named like a file that `NAME.ts.001` may continue."""
    return os.fsencode(path).lower().endswith(b".ts")


def parse_part_name(file_name: str | bytes) -> int | None:
    """Return the part number in a VDR base name such as `00002.ts`, or None for any other name."""
    match = _PART_NAME_PATTERN.fullmatch(os.fsencode(file_name))
    return int(match[1]) if match else None


def format_part_name(part_number: int) -> str:
    """Return the base name of a VDR part file, such as `00002.ts`."""
    return f"{part_number:05}.ts"


def get_part_number(path: AnyPath) -> int | None:
    """Return the part number of a file in a VDR recording directory, or of `NAME.ts.001` (2); else None."""
    directory, file_name = os.path.split(os.fsencode(path))
    if match := _CONTINUATION_PATTERN.fullmatch(file_name):
        return int(match[2]) + 1
    return parse_part_name(file_name) if is_vdr_directory(directory) else None


def get_part_path[PathT: (bytes, Path)](recording_path: PathT, part_number: int) -> PathT:
    """Return the path of a part file of `NAME.ts` or of a VDR directory."""
    path = os.fsencode(recording_path)
    if not is_continuable(path):
        path = os.path.join(path, format_part_name(part_number).encode())
    elif part_number > 1:
        path += b".%03d" % (part_number - 1)
    return path if isinstance(recording_path, bytes) else Path(os.fsdecode(path))


def get_recording_path[PathT: (bytes, Path)](path: PathT) -> PathT:
    """Return the recording that `path` is a part of (a VDR directory or `NAME.ts`), else `path` itself."""
    if get_part_number(path) is None:
        return path
    match = _CONTINUATION_PATTERN.fullmatch(os.fsencode(path))
    recording_path = match[1] if match else os.path.dirname(os.fsencode(path))
    return recording_path if isinstance(path, bytes) else Path(os.fsdecode(recording_path))


def list_part_numbers(directory: AnyPath | int) -> list[int]:
    """Return the numbers of the VDR part files in `directory` (a path or a descriptor), in ascending order.

    Raises OSError if the directory cannot be listed.
    """
    part_numbers = (parse_part_name(file_name) for file_name in os.listdir(directory))
    return sorted(number for number in part_numbers if number is not None)


def list_continuation_numbers(recording_path: AnyPath, directory_fd: int | None = None) -> list[int]:
    """Return the part numbers, from 2, of the files that continue `recording_path` without a gap."""
    path = os.fsencode(recording_path)

    def has_part(part_number: int) -> bool:
        return os.access(get_part_path(path, part_number), os.F_OK, dir_fd=directory_fd)

    return list(takewhile(has_part, _CONTINUATION_PART_NUMBERS)) if is_continuable(path) else []


def list_parts(recording_path: Path) -> dict[int, Path]:
    """Return the files of a recording by part number, in playback order. A single file is part 1."""
    # Unlike os.listdir, glob yields nothing for a regular file or a missing path.
    paths = sorted(recording_path.glob("*.ts"))
    if parts := {number: path for path in paths if (number := parse_part_name(path.name)) is not None}:
        return parts
    part_numbers = list_continuation_numbers(recording_path)
    return {1: recording_path} | {number: get_part_path(recording_path, number) for number in part_numbers}


def list_part_paths(recording_path: Path) -> list[Path]:
    """Return the files of a recording in playback order."""
    return list(list_parts(recording_path).values())
