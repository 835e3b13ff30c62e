"""Sample a recording's compressed audio, and search another file for the samples.

A stream copy preserves audio payloads byte for byte, in any container. A probe is the token that follows an
occurrence of `LANDMARK`, so a search needs no demultiplexer: it compares the token after every landmark.
"""

import errno
import os
import re
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from highlightd.recording_paths import list_parts
from highlightd.service.identity.audio_regions import Region, select_region_finder
from highlightd.service.recording_files import open_descriptor

LANDMARK = b"\x9d"
"""An arbitrary byte that no common container uses as padding or as a sync code. Signatures depend on it."""
TOKEN_BYTES = 8
MIN_DISTINCT_TOKEN_BYTES = 7
"""Excludes padding and the repetitive frames of silence."""
WINDOW_COUNT = 128
MIN_WINDOW_BYTES = 16 << 10
MAX_WINDOW_BYTES = 512 << 10
MAX_TRACK_COUNT = 4
CHUNK_BYTES = 1 << 20
MAX_HITS_PER_TOKEN = 64

_TOKEN_PATTERN = re.compile(LANDMARK + b"(?=(.{%d}))" % TOKEN_BYTES, re.DOTALL)


class Location(NamedTuple):
    """A byte of a recording, as an anchor names it."""

    part: int
    byte_offset: int


class Hit(NamedTuple):
    """One occurrence of a token."""

    token: int
    location: Location
    fraction: float
    """The share of the recording's written bytes that precede it."""


def decode_tokens(tokens: bytes) -> Sequence[int]:
    """Return concatenated tokens as integers, which are faster to hash than bytes."""
    return array("Q", tokens)


class RecordingContent:
    """Reads the parts of one recording as a sequence of bytes. Every method may raise OSError."""

    def __init__(self, path: bytes) -> None:
        parts = list_parts(Path(os.fsdecode(path)))
        self._paths = {part: os.fsencode(part_path) for part, part_path in parts.items()}
        self._sizes = {part: os.lstat(part_path).st_size for part, part_path in self._paths.items()}
        self.total_bytes = sum(self._sizes.values())

    def sample_probes(self, extra_locations: Iterable[Location] = ()) -> dict[Location, bytes]:
        """Return a token for each audio track in evenly spaced windows, and in those at `extra_locations`."""
        spacing = self.total_bytes // WINDOW_COUNT
        window_bytes = min(max(spacing, MIN_WINDOW_BYTES), MAX_WINDOW_BYTES)
        locations = {self._locate(index * spacing) for index in range(WINDOW_COUNT)}
        locations |= {location for location in extra_locations if location.part in self._paths}
        location_by_token: dict[bytes, Location] = {}
        for part, part_locations in groupby(sorted(locations), key=lambda location: location.part):
            with open_descriptor(self._paths[part]) as descriptor:
                find_regions = select_region_finder(descriptor)
                for _, offset in part_locations:
                    window = os.pread(descriptor, window_bytes, offset)
                    for index, token in _select_tokens(window, find_regions(window, offset)):
                        location_by_token.setdefault(token, Location(part, offset + index))
        return dict(sorted((location, token) for token, location in location_by_token.items()))

    def read_token_sets(self, start: int, byte_count: int) -> Iterator[set[int]]:
        """Yield the tokens of each chunk in `byte_count` bytes from `start`."""
        for offset in range(start, min(start + byte_count, self.total_bytes), CHUNK_BYTES):
            part, part_offset = self._locate(offset)
            with open_descriptor(self._paths[part]) as descriptor:
                yield set(_find_tokens(os.pread(descriptor, CHUNK_BYTES, part_offset)))

    def find_hits(self, tokens: set[int]) -> list[Hit]:
        """Read the whole recording, and return the occurrences of `tokens` in file order."""
        occurrences: list[tuple[int, int, Location]] = []
        hit_counts: Counter[int] = Counter()
        written_bytes = 0
        for (part, offset), chunk in self._read_written_chunks():
            for token in tokens.intersection(_find_tokens(chunk)):
                needle = LANDMARK + array("Q", [token]).tobytes()
                # The first and last occurrence show that a token repeats, and how much of the chunk it spans.
                for index in {chunk.find(needle), chunk.rfind(needle)}:
                    hit_counts[token] += 1
                    if hit_counts[token] <= MAX_HITS_PER_TOKEN:
                        occurrences.append((written_bytes + index, token, Location(part, offset + index)))
            written_bytes += len(chunk.rstrip(b"\0"))
        return [Hit(token, location, index / written_bytes) for index, token, location in sorted(occurrences)]

    def _read_written_chunks(self) -> Iterator[tuple[Location, bytes]]:
        """Yield every chunk that is not in a hole, so that the size of a sparse file costs no time."""
        for part, path in self._paths.items():
            with open_descriptor(path) as descriptor:
                offset = 0
                while (offset := _find_data_offset(descriptor, offset)) < self._sizes[part]:
                    yield Location(part, offset), os.pread(descriptor, CHUNK_BYTES, offset)
                    offset += CHUNK_BYTES

    def _locate(self, offset: int) -> Location:
        for part, size in self._sizes.items():
            if offset < size:
                return Location(part, offset)
            offset -= size
        return Location(next(iter(self._sizes)), 0)


def _find_data_offset(descriptor: int, offset: int) -> int:
    """Return the first offset from `offset` that is not in a hole, or `sys.maxsize` if there is none."""
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return sys.maxsize


def _find_tokens(chunk: bytes) -> Sequence[int]:
    return decode_tokens(b"".join(_TOKEN_PATTERN.findall(chunk)))


def _select_tokens(window: bytes, regions: Iterable[Region]) -> Iterable[tuple[int, bytes]]:
    """Return the index and the bytes of the first usable token of each track."""
    token_by_track: dict[int, tuple[int, bytes]] = {}
    for track, start, end in regions:
        if track not in token_by_track and len(token_by_track) < MAX_TRACK_COUNT:
            for match in _TOKEN_PATTERN.finditer(window, start, end):
                if len(set(match[1])) >= MIN_DISTINCT_TOKEN_BYTES:
                    token_by_track[track] = match.start(), match[1]
                    break
    return token_by_track.values()
