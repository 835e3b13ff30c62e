"""Decode the strings of DVB tables (ETSI EN 300 468, annex A) and ATSC tables (A/65, section 6.10)."""

import re

from highlightd.mpegts_sections import iterate_descriptors, iterate_entries, read_uint

_CODEC_BY_DVB_SELECTOR = {
    **{selector: f"iso8859-{selector + 4}" for selector in range(0x01, 0x0C) if selector != 0x08},
    0x11: "utf-16-be",
    0x12: "euc-kr",
    0x13: "gb18030",
    0x14: "utf-16-be",  # The Big5 subset of ISO/IEC 10646.
    0x15: "utf-8",
}
_CODEC_BY_DVB_LONG_SELECTOR = {
    bytes([0x10, 0, part]): f"iso8859-{part}" for part in range(1, 16) if part != 12
}
_ISO_6937_UPPER_HALF = (
    "\xa0¡¢£€¥\ufffd§¤\u2018“«←↑→↓°±²³\xd7µ¶·÷\u2019”»¼½¾¿"
    "\ufffd\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\ufffd\u030a\u0327\ufffd\u030b\u0328\u030c"
    "—¹®©™♪¬¦\ufffd\ufffd\ufffd\ufffd⅛⅜⅝⅞ΩÆĐªĦ\ufffdĲĿŁØŒºÞŦŊŉĸæđðħ\u0131ĳŀłøœßþŧŋ\xad"
)
"""The characters 0xA0 to 0xFF of DVB's default table, which is ISO/IEC 6937 with the euro sign."""
_ISO_6937_TABLE = dict(enumerate(_ISO_6937_UPPER_HALF, start=0xA0))
# Control codes are 0x80 to 0x9F, or 0xE080 to 0xE09F in multi-byte tables. 0x8A is a line break.
_CONTROL_CODE_TABLE = {
    base + code: " " if code == 0x8A else "" for base in (0, 0xE000) for code in range(0x80, 0xA0)
}
_SERVICE_DESCRIPTOR_TAG = 0x48
_FFMPEG_DEFAULT_SERVICE_NAME_PATTERN = r"Service\d\d"
_ATSC_UTF_16_MODE = 0x3F
_ATSC_MAX_UNICODE_PAGE = 0x33


def decode_dvb_text(data: bytes) -> str:
    """Return the text of a DVB string, or "" if it is compressed or uses a reserved character table."""
    if not data or data[0] >= 0x20:
        text = _decode_iso_6937(data)
    elif codec := _CODEC_BY_DVB_LONG_SELECTOR.get(data[:3]):
        text = data[3:].decode(codec, errors="replace")
    elif codec := _CODEC_BY_DVB_SELECTOR.get(data[0]):
        text = data[1:].decode(codec, errors="replace")
    else:
        return ""
    return text.translate(_CONTROL_CODE_TABLE).rstrip("\0")


def decode_dvb_text_pair(data: bytes) -> tuple[str, str]:
    """Decode two DVB strings that each follow a length byte. A missing string is empty."""
    entries = iterate_entries(data, header_bytes=1, length_bits=8)
    first, second, *_ = [content for _, content in entries] + [b"", b""]
    return decode_dvb_text(first), decode_dvb_text(second)


def parse_service_names(section: bytes) -> dict[int, str]:
    """Return the name, or "", of each service in a section of DVB's service description table, by id."""
    names = {}
    for header, descriptors in iterate_entries(section[11:-4], header_bytes=5):
        body = dict(iterate_descriptors(descriptors)).get(_SERVICE_DESCRIPTOR_TAG, b"")
        _provider, name = decode_dvb_text_pair(body[1:])
        is_placeholder = re.fullmatch(_FFMPEG_DEFAULT_SERVICE_NAME_PATTERN, name)
        names[read_uint(header, 0, 16)] = "" if is_placeholder else name
    return names


def decode_atsc_text(data: bytes) -> str:
    """Return the first string of a multiple string structure, or "" if it is compressed."""
    segment_count = read_uint(data, 4, 8)
    segments = list(iterate_entries(data[5:], header_bytes=3, length_bits=8))[:segment_count]
    text = ""
    for (compression_type, mode, _), content in segments:
        if compression_type or not (mode <= _ATSC_MAX_UNICODE_PAGE or mode == _ATSC_UTF_16_MODE):
            return ""
        if mode == _ATSC_UTF_16_MODE:
            text += content.decode("utf-16-be", errors="replace")
        else:
            text += "".join(chr(mode << 8 | byte) for byte in content)
    return text.rstrip("\0")


def _decode_iso_6937(data: bytes) -> str:
    text = data.decode("latin-1").translate(_ISO_6937_TABLE)
    if text.isascii():
        return text
    import unicodedata

    # ISO/IEC 6937 puts a diacritical mark before its letter, and Unicode after it.
    return unicodedata.normalize("NFC", re.sub("([\u0300-\u0328])(.)", r"\2\1", text))
