"""Constants that the transport-stream kernel shares with its caller. Does not import numba."""

PACKET_BYTES = 188
PID_COUNT = 8192
MAX_FRAME_BYTES = 16_384
PAYLOAD_BYTES = 3 * MAX_FRAME_BYTES

# Values of `roles`. A TIMESTAMP_ONLY PID produces a TICK event with its PTS twice a second.
IGNORED, AUDIO, TABLE, TIMESTAMP_ONLY = range(4)

# Event codes.
NEEDS_DATA, FRAMES, TABLE_CHANGED, TICK, SCRAMBLED, SYNC_LOST = range(6)

# Codecs: `signature >> 16`.
AC3, AAC, LATM, MP2, MP3, DTS = range(1, 7)

# Indices of `state`. Offsets are in bytes; timestamps are in 90 kHz ticks, or -1 when absent.
(
    EVENT_START,  # offset of the event's bytes: in `payload` for frames, in `data` for a table or a tick
    EVENT_END,
    EVENT_FRAMES,  # excluding substreams that extend or accompany the main one
    EVENT_PTS,
    SIGNATURE,  # of the latest frames
    PES_OFFSET,  # of the packet that began the current PES
    DAMAGED,  # data was lost before these frames; the caller clears it
    EVENT_PID,
    CURSOR,  # the offset in the stream of the next packet
    STRIDE,  # 188, 192 or 204; 0 while out of sync
    CONTINUITY,  # the last audio packet's counter, or -1
    TAIL,  # its last bytes XOR its timestamp, to detect a duplicate packet
    WAS_SCRAMBLED,
    FILL,  # the byte count of `payload`
    PES_START,  # offset of the current PES in `payload`
    PES_REMAINING,  # 0 when the length is unknown
    PES_PTS,
    CARRIED_PTS,  # of a frame that began in an earlier PES
    FRAMING,  # `payload` is being split into frames
    DISCONTINUITY,  # the next packet does not continue `payload`
    SCAN,  # offset in `payload` of the next frame search
    FRAME_SYNCED,  # `SCAN` is known to be a frame boundary
    STATE_SLOTS,
) = range(23)
