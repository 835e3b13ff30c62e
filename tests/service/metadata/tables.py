"""Build DVB and ATSC tables, and transport streams that carry them. A table is a `(pid, section)` pair."""

import struct
import time

GPS_OFFSET_S = 315_964_800 - 18
ATSC_EIT_PID = 0x1D00


def compute_crc(data):
    crc = 0xFFFF_FFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x1_04C1_1DB7 if crc >> 31 else 0)
    return crc


def seal_section(table_id, content):
    section = struct.pack(">BH", table_id, 0xB000 | len(content) + 4) + content
    return section + compute_crc(section).to_bytes(4)


def build_section(table_id, extension, body, number=0, last_number=0):
    return seal_section(table_id, struct.pack(">HBBB", extension, 0xC1, number, last_number) + body)


def prefix_length(data):
    return bytes([len(data)]) + data


def get_audio_pid(service_id):
    return 0x100 + service_id


def build_program_tables(*service_ids):
    pat = b"".join(struct.pack(">HH", service_id, 0xF000 + service_id) for service_id in service_ids)
    tables = [(0, build_section(0, 1, b"\x00\x00\xe0\x10" + pat))]
    for service_id in service_ids:
        pid_field = 0xE000 | get_audio_pid(service_id)
        pmt = struct.pack(">HHBHH", pid_field, 0xF000, 3, pid_field, 0xF000)
        tables.append((0x1000 + service_id, build_section(2, service_id, pmt)))
    return tables


def build_sdt(names):
    body = b"\x00\x01\xff"
    for service_id, name in names.items():
        descriptor = b"\x48" + prefix_length(b"\x01\x03Net" + prefix_length(b"\x15" + name.encode()))
        body += struct.pack(">HBH", service_id, 0xFD, 0x8000 | len(descriptor)) + descriptor
    return [(0x11, build_section(0x42, 1, body))]


def build_event(title, code, start_time, text="", extra_descriptors=b""):
    strings = b"".join(prefix_length(b"\x15" + string.encode()) for string in (title, text))
    descriptors = b"\x4d" + prefix_length(b"eng" + strings) + bytes([0x54, 2, code, 0]) + extra_descriptors
    start = (40_587 + start_time // 86_400) % 65_536
    clock = bytes.fromhex(time.strftime("%H%M%S", time.gmtime(start_time)))
    return struct.pack(">HH3s3sH", 1, start, clock, b"\x01\x30\x00", 0x8000 | len(descriptors)) + descriptors


def build_eit(service_id, present, following=b"", table_id=0x4E):
    return [
        (0x12, build_section(table_id, service_id, b"\x00\x01\x00\x01\x01\x4e" + event, number, 1))
        for number, event in enumerate([present, following])
    ]


def build_atsc_tables(program_number, channel, now, events):
    """`events` are `(title, start_time, duration_s)`."""
    source_id = 7
    guide_entries = [
        struct.pack(">HHBIH", kind, 0xE000 | pid, 0xE0, 0, 0xF000)
        for kind, pid in [(0, 0x1FFB), (0x100, ATSC_EIT_PID)]
    ]
    channel_entries = [
        struct.pack(">14s8xHH2xHH", name.encode("utf-16-be"), stream_id, program_number, source, 0xFC00)
        for name, stream_id, source in [(channel, 1, source_id), ("OTHER", 2, 8)]
    ]
    event_entries = [
        struct.pack(">HI", 0xC001, start_time - GPS_OFFSET_S)
        + (0xC00000 | duration_s).to_bytes(3)
        + prefix_length(b"\x01eng\x01\x00\x00" + prefix_length(title.encode("latin-1")))
        + b"\xf0\x03\xab\x01\x00"
        for title, start_time, duration_s in events
    ]
    return [
        (0x1FFB, build_section(0xC7, 0, b"\x00\x00\x02" + b"".join(guide_entries) + b"\xf0\x00")),
        (0x1FFB, build_section(0xC8, 1, b"\x00\x02" + b"".join(channel_entries) + b"\xfc\x00")),
        (0x1FFB, build_section(0xCD, 0, struct.pack(">BIBH", 0, now - GPS_OFFSET_S, 18, 0))),
        (ATSC_EIT_PID, build_section(0xCB, source_id, bytes([0, len(events)]) + b"".join(event_entries))),
    ]


def packetize(pid, payload):
    return b"".join(
        (
            struct.pack(">BHB", 0x47, pid | (0 if offset else 0x4000), 0x10) + payload[offset : offset + 184]
        ).ljust(188, b"\xff")
        for offset in range(0, len(payload), 184)
    )


def build_stream(tables, recorded_ids=(1,), repeat_count=1):
    """Return `repeat_count` cycles of the tables, each followed by about 150 KB of the recorded services."""
    cycle = b"".join(packetize(pid, b"\x00" + section) for pid, section in tables)
    audio = b"".join(packetize(get_audio_pid(service_id), bytes(184)) for service_id in recorded_ids)
    return (cycle + audio * (800 // len(recorded_ids))) * repeat_count
