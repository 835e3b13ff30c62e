"""Build transport stream packets, and inject packet-level faults into a file."""

import itertools
import random

PACKET_BYTES = 188
PAYLOAD_BYTES = 184
VIDEO_PID, AUDIO_PID, PMT_PID = 0x100, 0x101, 0x1000


def split_packets(data):
    return [bytearray(data[offset : offset + PACKET_BYTES]) for offset in range(0, len(data), PACKET_BYTES)]


def get_pid(packet):
    return int.from_bytes(packet[1:3]) & 0x1FFF


def get_payload_offset(packet):
    return 5 + packet[4] if packet[3] & 0x20 else 4


def is_payload_start(packet):
    return bool(packet[1] & 0x40)


def rewrite_packets(path, edit_packet, pid=AUDIO_PID):
    """Call `edit_packet(packet, fraction of the file)` on each packet of `pid`; it edits or clears it in place."""
    packets = split_packets(path.read_bytes())
    for index, packet in enumerate(packets):
        if get_pid(packet) == pid:
            edit_packet(packet, index / len(packets))
    path.write_bytes(b"".join(packets))
    return path


def drop_packets(path, probability, start=0.0, end=1.0, pid=AUDIO_PID):
    """Drop packets of `pid` with `probability`, between the fractions `start` and `end` of the file."""
    rng = random.Random(1)

    def drop_packet(packet, fraction):
        if start <= fraction < end and rng.random() < probability:
            packet.clear()

    return rewrite_packets(path, drop_packet, pid)


def scramble_packets(path, end=1.0, pid=AUDIO_PID, *, set_flag=True):
    """Randomise payloads up to the fraction `end`. Without `set_flag`, packet and PES headers stay valid."""
    rng = random.Random(2)

    def scramble_packet(packet, fraction):
        if fraction < end:
            packet[3] |= 0x80 * set_flag
            start = get_payload_offset(packet) + (14 if is_payload_start(packet) and not set_flag else 0)
            packet[start:] = rng.randbytes(PACKET_BYTES - start)

    return rewrite_packets(path, scramble_packet, pid)


def shift_pts(packet, shift_s):
    if is_payload_start(packet):
        offset = get_payload_offset(packet) + 9
        bits = int.from_bytes(packet[offset : offset + 5])
        pts = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
        packet[offset : offset + 5] = encode_pts(pts + round(shift_s * 90_000), packet[offset] >> 4)


def encode_pts(pts, prefix=2):
    pts %= 2**33
    return (
        prefix << 36 | pts >> 30 << 33 | (pts >> 15 & 0x7FFF) << 17 | (pts & 0x7FFF) << 1 | 0x1_0001_0001
    ).to_bytes(5)


def packetize_payload(payload, pid, continuity_counter):
    """Return the packets for one PES or section, numbered from the iterator `continuity_counter`."""
    packets = b""
    for offset in range(0, len(payload), PAYLOAD_BYTES):
        chunk = payload[offset : offset + PAYLOAD_BYTES]
        padding = PAYLOAD_BYTES - len(chunk)
        adaptation_field = (bytes([padding - 1, 0]) + b"\xff" * padding)[:padding] if padding else b""
        flags = (0x30 if padding else 0x10) | next(continuity_counter) % 16
        header = b"\x47" + (pid | (0 if offset else 0x4000)).to_bytes(2) + bytes([flags])
        packets += header + adaptation_field + chunk
    return packets


def encode_section(table_id, table):
    section = bytes([table_id]) + (0xB000 | len(table) + 4).to_bytes(2) + table
    crc = 0xFFFF_FFFF
    for byte in section:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x1_04C1_1DB7 if crc >> 31 else 0)
    return section + crc.to_bytes(4)


def replace_pmt(path, streams):
    """Replace each PMT by one that lists `streams`: tuples of (stream type, PID, descriptors)."""
    table = bytes.fromhex("0001 c1 00 00 e100 f000")
    for stream_type, pid, descriptors in streams:
        table += bytes([stream_type]) + (0xE000 | pid).to_bytes(2) + (0xF000 | len(descriptors)).to_bytes(2)
        table += descriptors
    section, continuity_counter = encode_section(2, table), itertools.count()

    def replace_packet(packet, _):
        packet[:] = packetize_payload(b"\0" + section, PMT_PID, continuity_counter)

    return rewrite_packets(path, replace_packet, PMT_PID)
