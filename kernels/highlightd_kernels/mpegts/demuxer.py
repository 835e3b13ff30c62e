"""Extracts complete audio frames from an MPEG transport stream (ISO/IEC 13818-1) without parsing the video.

`read_transport_event` is a resumable state machine. All its state is in `state`, `pid_cache` and `payload`, and
its events depend only on the stream's bytes, not on read boundaries. The private functions take the same arrays;
their offsets and sizes are in bytes.
"""

from highlightd_kernels.mpegts import layout as ts
from highlightd_kernels.mpegts.frame_headers import HEADER_BYTES, parse_frame_header, read_big_endian
from highlightd_kernels.registry import Integers, entry_point, inlined, kernel

_NO_EVENT = -1
_SYNC = 0x47
_SYNCS_TO_LOCK = 4
_TICK_INTERVAL = 45_000  # half a second of the 90 kHz clock


@kernel
def _emit_frames_event(payload: Integers, state: Integers, first: int, signature: int) -> None:
    """Write a FRAMES event to `state` for the consecutive complete frames that start at offset `first`."""
    # A PES timestamp belongs to the first frame that begins in it, so a carried frame is a separate event.
    is_carried = first < state[ts.PES_START]
    stop = state[ts.PES_START] if is_carried else state[ts.FILL]
    if signature >> 16 in (ts.LATM, ts.DTS):  # their decoders take one frame at a time
        stop = first + 1
    offset, frame_count = first, 0
    while offset < stop and offset + HEADER_BYTES <= state[ts.FILL]:
        size, frame_signature = parse_frame_header(payload, offset, state[ts.FILL])
        if frame_signature != signature or size < HEADER_BYTES or offset + size > state[ts.FILL]:
            break
        is_eac3 = signature >> 16 == ts.AC3 and payload[offset + 5] >> 3 > 10
        is_extra_substream = is_eac3 and payload[offset + 2] & 0x78 != 0
        is_dts_extension = signature >> 16 == ts.DTS and payload[offset] != 0x7F
        frame_count += not (is_extra_substream or is_dts_extension)
        offset += size
    pts_slot = ts.CARRIED_PTS if is_carried else ts.PES_PTS
    state[ts.EVENT_START], state[ts.EVENT_END], state[ts.EVENT_FRAMES] = first, offset, frame_count
    state[ts.EVENT_PTS] = state[pts_slot]
    state[pts_slot] = -1
    state[ts.SCAN], state[ts.SIGNATURE], state[ts.FRAME_SYNCED] = offset, signature, 1


@kernel
def _find_frames(payload: Integers, state: Integers) -> bool:
    """Emit the next complete frames in `payload` and return True.

    If there are none, move any possible partial frame to the start of `payload` and return False.
    """
    offset, end = state[ts.SCAN], state[ts.FILL]
    retain_offset = end
    while offset + HEADER_BYTES <= end:
        size, signature = parse_frame_header(payload, offset, end)
        if size >= HEADER_BYTES:
            is_known, is_aligned, frame_end = (
                signature == state[ts.SIGNATURE],
                offset == state[ts.PES_START],
                offset + size,
            )
            is_trusted = is_known and (is_aligned or state[ts.FRAME_SYNCED] != 0)
            # Sync words occur by chance, so an untrusted frame must be followed by a matching header.
            has_successor = (
                frame_end + HEADER_BYTES <= end
                and parse_frame_header(payload, frame_end, end)[1] == signature
            )
            if (
                has_successor
                or (is_trusted and frame_end <= end)
                or (frame_end == end and (is_known or is_aligned))
            ):
                _emit_frames_event(payload, state, offset, signature)
                return True
            if is_trusted:
                state[ts.FRAME_SYNCED] = 1
                break
            if frame_end + HEADER_BYTES > end:
                retain_offset = min(retain_offset, offset)
        state[ts.FRAME_SYNCED], state[ts.DAMAGED] = 0, 1
        offset += 1
    retain_offset = end if state[ts.DISCONTINUITY] else min(retain_offset, offset)
    if retain_offset >= state[ts.PES_START]:
        state[ts.CARRIED_PTS] = state[ts.PES_PTS] if retain_offset < end else -1
    for index in range(retain_offset, end):
        payload[index - retain_offset] = payload[index]
    state[ts.FILL] = state[ts.PES_START] = end - retain_offset
    if state[ts.DISCONTINUITY]:
        state[ts.FRAME_SYNCED], state[ts.DAMAGED], state[ts.CONTINUITY], state[ts.PES_REMAINING] = 0, 1, -1, 0
    state[ts.PES_PTS], state[ts.SCAN], state[ts.FRAMING], state[ts.DISCONTINUITY] = -1, 0, 0, 0
    return False


@inlined
def _parse_pes_pts(data: Integers, offset: int, end: int) -> int:
    """Return the PTS of the PES header in `data[offset:end]`, in 90 kHz ticks, or -1 if it has none."""
    if offset + 14 > end or read_big_endian(data, offset, 3) != 1 or not data[offset + 7] & 0x80:
        return -1
    bits = read_big_endian(data, offset + 9, 5)
    return (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF


@kernel
def _append_audio_packet(
    data: Integers, offset: int, body_offset: int, state: Integers, payload: Integers
) -> bool:
    """Append a packet's body to `payload`. Return False if it must be retried after `payload` is framed."""
    end = offset + ts.PACKET_BYTES
    starts_pes = data[offset + 1] & 0x40 != 0
    pts = _parse_pes_pts(data, body_offset, end) if starts_pes else -1
    counter, tail = data[offset + 3] & 15, read_big_endian(data, end - 7, 7) ^ pts
    if counter == state[ts.CONTINUITY]:
        if tail == state[ts.TAIL]:  # the standard allows each packet to be sent twice
            return True
    elif state[ts.CONTINUITY] >= 0 and counter != (state[ts.CONTINUITY] + 1) & 15:
        state[ts.FRAMING] = state[ts.DISCONTINUITY] = 1
        return False
    if starts_pes:
        if state[ts.FILL] > state[ts.PES_START]:
            state[ts.FRAMING] = 1
            return False
        state[ts.PES_OFFSET], state[ts.PES_PTS], state[ts.PES_REMAINING] = state[ts.CURSOR], pts, 0
        if body_offset + 9 <= end and read_big_endian(data, body_offset, 3) == 1:
            header_bytes = 9 + int(data[body_offset + 8])
            state[ts.PES_REMAINING] = max(0, read_big_endian(data, body_offset + 4, 2) + 6 - header_bytes)
            body_offset = min(end, body_offset + header_bytes)
    state[ts.CONTINUITY], state[ts.TAIL] = counter, tail
    count = end - body_offset
    if state[ts.PES_REMAINING]:
        count = min(count, state[ts.PES_REMAINING])
        state[ts.PES_REMAINING] -= count
        state[ts.FRAMING] = state[ts.PES_REMAINING] == 0
    source, target = data[body_offset:], payload[state[ts.FILL] :]
    for index in range(count):
        target[index] = source[index]
    state[ts.FILL] += count
    if state[ts.FILL] > ts.PAYLOAD_BYTES - ts.PACKET_BYTES:
        state[ts.FRAMING] = 1
    return True


@kernel
def _find_sync(data: Integers, offset: int, length: int, state: Integers) -> int:
    """Return the offset of the next run of sync bytes and set STRIDE.

    If there is none, return the first offset that needs more data to be tested.
    """
    while offset + _SYNCS_TO_LOCK * 204 <= length:
        for stride in (188, 192, 204):
            sync_count = 0
            while sync_count < _SYNCS_TO_LOCK and data[offset + sync_count * stride] == _SYNC:
                sync_count += 1
            if sync_count == _SYNCS_TO_LOCK:
                state[ts.STRIDE] = stride
                return offset
        offset += 1
    return offset


@kernel
def _process_packet(
    data: Integers, offset: int, pid: int, role: int, pid_cache: Integers, state: Integers, payload: Integers
) -> int:
    """Handle a packet of a selected PID and return its event. Advance CURSOR unless it must be retried."""
    end, flags = offset + ts.PACKET_BYTES, data[offset + 3]
    body_offset = offset + 5 + int(data[offset + 4]) if flags & 0x20 else offset + 4
    event = _NO_EVENT
    state[ts.EVENT_PID], state[ts.EVENT_START], state[ts.EVENT_END] = pid, body_offset, end
    if data[offset + 1] & 0x80 or not flags & 0x10 or body_offset >= end:  # flagged as corrupt, or empty
        pass
    elif flags & 0xC0:
        if role == ts.AUDIO and not state[ts.WAS_SCRAMBLED]:
            state[ts.WAS_SCRAMBLED] = state[ts.FRAMING] = state[ts.DISCONTINUITY] = 1
            event = ts.SCRAMBLED
    elif role == ts.AUDIO:
        state[ts.WAS_SCRAMBLED] = 0
        if not _append_audio_packet(data, offset, body_offset, state, payload):
            return _NO_EVENT
    elif role == ts.TABLE:
        digest = 1
        for index in range(body_offset, end):
            digest = (digest * 257 + int(data[index])) & 0xFFFF_FFFF_FFFF
        if digest != pid_cache[pid]:
            pid_cache[pid], event = digest, ts.TABLE_CHANGED
    else:
        pts = _parse_pes_pts(data, body_offset, end)
        if pts >= 0 and (pid_cache[pid] == 0 or abs(pts - pid_cache[pid]) >= _TICK_INTERVAL):
            pid_cache[pid], state[ts.EVENT_PTS], event = pts + 1, pts, ts.TICK
    state[ts.CURSOR] += state[ts.STRIDE]
    return event


@entry_point("int64(uint8[::1], int64, int64, uint8[::1], int64[::1], int64[::1], uint8[::1])")
def read_transport_event(
    data: Integers,
    length: int,
    base_offset: int,
    roles: Integers,
    pid_cache: Integers,
    state: Integers,
    payload: Integers,
) -> int:
    """Parse up to the next event, and return its code from `mpegts.layout`.

    Args:
        data: uint8 (capacity,). `data[:length]` holds the stream from `base_offset`.
        base_offset: A byte offset in the stream, at most `state[CURSOR]`.
        roles: uint8 (PID_COUNT,). IGNORED, AUDIO, TABLE or TIMESTAMP_ONLY for each PID.
        pid_cache: int64 (PID_COUNT,). The hash of a TABLE PID's last packet, or a TIMESTAMP_ONLY PID's last reported
            PTS plus 1; 0 if there is none. Updated in place.
        state: int64 (STATE_SLOTS,). Parser state and the event's fields; updated in place.
        payload: uint8 (PAYLOAD_BYTES,). Buffered audio elementary stream; updated in place.
    """
    while True:
        if state[ts.FRAMING] and _find_frames(payload, state):
            return ts.FRAMES
        offset = state[ts.CURSOR] - base_offset
        if not state[ts.STRIDE]:
            offset = _find_sync(data, offset, length, state)
        stride, pid, role = state[ts.STRIDE], 0, 0
        while stride and offset + ts.PACKET_BYTES <= length and data[offset] == _SYNC:
            pid = read_big_endian(data, offset + 1, 2) & 0x1FFF
            role = roles[pid]
            if role and (role != ts.TIMESTAMP_ONLY or data[offset + 1] & 0x40):
                break
            offset += stride
        state[ts.CURSOR] = base_offset + offset
        if not stride or offset + ts.PACKET_BYTES > length:
            return ts.NEEDS_DATA
        if data[offset] != _SYNC:
            state[ts.STRIDE] = 0
            return ts.SYNC_LOST
        event = _process_packet(data, offset, pid, role, pid_cache, state, payload)
        if event != _NO_EVENT:
            return event
