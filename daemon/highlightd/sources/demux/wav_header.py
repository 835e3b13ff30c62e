"""Read the length of a WAV file's `data` chunk, which some writers update as the file grows."""

from highlightd.sources.written_bytes import WrittenBytesReader

_FIRST_CHUNK_OFFSET = 12
_MAX_CHUNK_COUNT = 64
_UNKNOWN_LENGTHS = (0, 0xFFFFFFFF)


def limit_read_to_samples(reader: WrittenBytesReader, offset: int, count: int) -> int:
    """Return how many of the `count` bytes from `offset` precede the current end of the samples."""
    end_offset = _find_data_end(reader)
    return count if end_offset is None else min(count, max(end_offset - offset, 0))


def _find_data_end(reader: WrittenBytesReader) -> int | None:
    """Return the offset at which the samples end, or None if the header does not state it yet."""
    offset = _FIRST_CHUNK_OFFSET
    for _ in range(_MAX_CHUNK_COUNT):
        if len(header := reader.read(offset, 8)) < 8:
            break
        length = int.from_bytes(header[4:], "little")
        offset += len(header) + length
        if header.startswith(b"data"):
            return None if length in _UNKNOWN_LENGTHS else offset
        offset += length % 2
    return None
