"""Identify a container format from the first bytes of a file."""

from highlightd.container_elements import MATROSKA_SIGNATURE
from highlightd.sources.written_bytes import WrittenBytesReader

SIGNATURE_BYTES = 12
"""The length of the file prefix that these functions take as `signature`."""

_MP3_MAGICS = (b"ID3", b"\xff")
_PROGRAM_STREAM_MAGIC = b"\0\0\1\xba"
_STREAMABLE_MAGICS = (
    MATROSKA_SIGNATURE,
    _PROGRAM_STREAM_MAGIC,
    *b"FLV nut/ ID3 RIFF RF64 riff OggS fLaC FORM".split(),
)
_CAF_ASF_WTV_MAGICS = (b"caff", b"\x30\x26\xb2\x75", b"\xb7\xd8\x00\x20")
_PCM_MAGICS = (b"RF64", b"riff", b"FORM", b"caff", b".snd")
_MP4_BOX_TYPES = (b"ftyp", b"moov", b"mdat", b"free", b"wide")
_MP4_HEADER_BYTES = 65_536


def is_matroska(signature: bytes) -> bool:
    return signature.startswith(MATROSKA_SIGNATURE)


def is_mp3(signature: bytes) -> bool:
    """Return True for an ID3 tag or a sync byte, with which raw AAC also starts."""
    return signature.startswith(_MP3_MAGICS)


def is_mp4(signature: bytes) -> bool:
    return signature[4:8] in _MP4_BOX_TYPES


def is_wav(signature: bytes) -> bool:
    return signature.startswith(b"RIFF") and signature[8:12] == b"WAVE"


def is_pcm_container(signature: bytes) -> bool:
    """Return True for the formats that store silence as an unbroken run of zero bytes."""
    return is_wav(signature) or signature.startswith(_PCM_MAGICS)


def is_transport_stream(signature: bytes) -> bool:
    """Return True if the file starts with a sync byte, or with an M2TS header and a sync byte."""
    return b"G" in (signature[:1], signature[4:5]) and not is_known_container(signature)


def has_trailing_index(signature: bytes) -> bool:
    """Return True if the format stores its index at the end, so that only a complete file can be read."""
    return is_mp4(signature) or signature[8:12] == b"AVI " or signature.startswith(_CAF_ASF_WTV_MAGICS)


def is_known_container(signature: bytes) -> bool:
    """Return True if `signature` identifies a format other than a transport stream."""
    return signature.startswith(_STREAMABLE_MAGICS) or has_trailing_index(signature)


def is_fragmented_mp4(reader: WrittenBytesReader) -> bool:
    """Return True if the boxes before the first `mdat` declare fragments, each of which has its own index."""
    header = reader.read(0, _MP4_HEADER_BYTES).partition(b"mdat")[0]
    return header[4:8] == b"ftyp" and b"mvex" in header and b"trex" in header
