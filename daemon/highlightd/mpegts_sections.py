"""The section syntax of transport stream tables (ISO/IEC 13818-1), without numpy."""

import zlib
from collections.abc import Iterator

PAT_PID, SDT_PID = 0x00, 0x11
PAT_TABLE_ID, PMT_TABLE_ID, SDT_TABLE_ID = 0x00, 0x02, 0x42
MIN_SECTION_BYTES = 12
"""The long header and the CRC."""

_BIT_REVERSAL_TABLE = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def assemble_sections(
    partial_sections: dict[int, bytes], pid: int, payload: bytes, *, starts_section: bool
) -> list[bytes]:
    """Return the current, intact sections that one packet's `payload` completes, each with its CRC.

    `partial_sections` holds each PID's incomplete section between calls. With `starts_section`, the first
    byte of `payload` is the pointer field.
    """
    partial_section = partial_sections.pop(pid, b"")
    if not (starts_section and payload):
        sections, remainder = _split_sections(partial_section and partial_section + payload)
    else:
        start = 1 + payload[0]
        continued_sections, _ = _split_sections(partial_section and partial_section + payload[1:start])
        new_sections, remainder = _split_sections(payload[start:])
        sections = continued_sections + new_sections
    if remainder:
        partial_sections[pid] = remainder
    # MPEG's CRC-32 equals zlib's with the bits of each byte reversed.
    return [
        section
        for section in sections
        if section[5] & 1 and zlib.crc32(section.translate(_BIT_REVERSAL_TABLE)) == 0xFFFF_FFFF
    ]


def read_uint(data: bytes, offset: int, bit_count: int) -> int:
    """Return the low `bit_count` bits of the big-endian field at `offset`, which may be truncated."""
    return int.from_bytes(data[offset : offset + (bit_count + 7) // 8]) & (1 << bit_count) - 1


def iterate_descriptors(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the tag and body of each descriptor in a descriptor loop."""
    for header, body in iterate_entries(data, header_bytes=2, length_bits=8):
        yield header[0], body


def iterate_entries(
    data: bytes, *, header_bytes: int, length_bits: int = 12
) -> Iterator[tuple[bytes, bytes]]:
    """Yield the header and body of each entry of a loop whose headers end with the length of their body."""
    offset = 0
    while (body_offset := offset + header_bytes) <= len(data):
        end = body_offset + read_uint(data, body_offset - (length_bits + 7) // 8, length_bits)
        yield data[offset:body_offset], data[body_offset:end]
        offset = end


def parse_pat(section: bytes) -> dict[int, int]:
    """Return the PMT PID of each program number, in the order of the table."""
    offsets = range(8, len(section) - 7, 4)
    pmt_pids = {read_uint(section, offset, 16): read_uint(section, offset + 2, 13) for offset in offsets}
    pmt_pids.pop(0, None)  # Program 0 is the network information table.
    return pmt_pids


def iterate_pmt_streams(section: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield the stream type, PID and descriptor loop of each elementary stream of a PMT."""
    for header, descriptors in iterate_entries(section[12 + read_uint(section, 10, 12) : -4], header_bytes=5):
        yield header[0], read_uint(header, 1, 13), descriptors


def _split_sections(data: bytes) -> tuple[list[bytes], bytes]:
    """Return the complete sections at the start of `data`, and the incomplete one that follows them."""
    sections: list[bytes] = []
    while data and data[0] != 0xFF:
        length = 3 + read_uint(data, 1, 12)
        if len(data) < length:
            return sections, data
        if length < MIN_SECTION_BYTES:
            break
        sections.append(data[:length])
        data = data[length:]
    return sections, b""
