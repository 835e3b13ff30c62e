"""Parses the frame headers of the audio codecs that transport streams carry."""

import numpy as np

from highlightd_kernels.mpegts import layout as ts
from highlightd_kernels.registry import Integers, inlined, kernel

HEADER_BYTES = 6
"""Enough to identify any codec."""
_DTS_HEADER_BYTES = 10
_DTS_CORE_SYNC, _DTS_EXTENSION_SYNC = 0x7FFE_8001, 0x6458_2025
_AC3_KBPS = np.array([32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640])
_MP2_KBPS = np.array([0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0])
_MP3_KBPS = np.array([0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0])
_LOW_RATE_KBPS = np.array([0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0])
_MPEG_RATES_HZ = np.array([44_100, 48_000, 32_000])


@inlined
def read_big_endian(data: Integers, offset: int, count: int) -> int:
    value = 0
    for index in range(offset, offset + count):
        value = value << 8 | int(data[index])
    return value


@inlined
def _parse_dts_size(data: Integers, offset: int, end: int) -> int:
    """Return the size of a core or extension substream frame (ETSI TS 102 114), or 0 if it is too large."""
    if offset + _DTS_HEADER_BYTES > end:
        return _DTS_HEADER_BYTES  # a lower bound, which marks the frame as incomplete
    bits = read_big_endian(data, offset + 5, 5)
    if data[offset] == _DTS_CORE_SYNC >> 24:
        return (bits >> 20 & 0x3FFF) + 1
    size = (bits >> 5 & 0xF_FFFF if bits >> 37 & 1 else bits >> 13 & 0xFFFF) + 1
    return size if size <= ts.MAX_FRAME_BYTES else 0


@kernel
def parse_frame_header(data: Integers, offset: int, end: int) -> tuple[int, int]:
    """Return the size and signature of the audio frame at `offset`, or (0, 0) if there is no valid header.

    The signature holds the codec and the header fields that are constant within a stream. `data[:end]` must
    hold at least HEADER_BYTES from `offset`.
    """
    sync = read_big_endian(data, offset, 2)
    word = read_big_endian(data, offset + 2, 4)
    if sync == 0x0B77:  # ATSC A/52
        rate, size_code, version = word >> 14 & 3, word >> 8 & 63, word >> 3 & 31
        if 10 < version <= 16:
            return 2 * (word >> 16 & 0x7FF) + 2, ts.AC3 << 16 | rate
        if version <= 10 and rate < 3 and size_code < 38:
            kbps = _AC3_KBPS[size_code >> 1]
            words = kbps * 320 // 147 + (size_code & 1) if rate == 1 else kbps * (2 + rate // 2)
            return 2 * words, ts.AC3 << 16 | rate
    elif sync << 16 | word >> 16 in (_DTS_CORE_SYNC, _DTS_EXTENSION_SYNC):
        return _parse_dts_size(data, offset, end), ts.DTS << 16
    elif sync & 0xFFF6 == 0xFFF0:  # ADTS, ISO/IEC 13818-7
        return word >> 5 & 0x1FFF, ts.AAC << 16 | word >> 22 & 0x3F7
    elif sync & 0xFFE0 == 0x56E0:  # LOAS, ISO/IEC 14496-3
        return ((sync & 31) << 8 | word >> 24) + 3, ts.LATM << 16
    elif sync & 0xFFE0 == 0xFFE0:  # ISO/IEC 11172-3 and 13818-3
        version, layer, index, rate = sync >> 3 & 3, 4 - (sync >> 1 & 3), word >> 28, word >> 26 & 3
        if version >= 2 and 2 <= layer <= 3 and rate < 3 and 0 < index < 15:
            if version == 3:
                bits = 144_000 * (_MP2_KBPS[index] if layer == 2 else _MP3_KBPS[index])
            else:
                bits = (288_000 if layer == 2 else 144_000) * _LOW_RATE_KBPS[index]
            codec = ts.MP2 if layer == 2 else ts.MP3
            return bits // _MPEG_RATES_HZ[rate] + (word >> 25 & 1), codec << 16 | version << 2 | rate
    return 0, 0
