"""Sample sidecar contents, and helpers that fuzz their parsers."""

import unicodedata

import msgspec
from hypothesis import settings
from hypothesis import strategies as st

from highlightd.service.metadata.recording_metadata import RecordingMetadata

VDR_INFO = "C S19.2E-1-1019-10301 Das Erste HD\nE 7 1780164900 6300 4E 1\nT Fußball\nD A|B\nG 40 43\nF 50\n"
ENIGMA2_META = "1:0:19:283D:3FB:1:C00000:0:0:0::BBC Two\nThe Open\nDay four\n1784458800\n\n0\n"
NFO = "<?xml version='1.0'?>\n<movie><title>Mets &amp; Cubs</title><genre>Sports</genre></movie>"
_SHORT_EVENT_DESCRIPTOR = b"\x4d\x08eng\x03T\x54T\x00"
_CONTENT_DESCRIPTOR = b"\x54\x04\x44\x00\xb3\x00"
_DESCRIPTORS = _SHORT_EVENT_DESCRIPTOR + _CONTENT_DESCRIPTOR
EIT = bytes(10) + (0x8000 + len(_DESCRIPTORS)).to_bytes(2) + _DESCRIPTORS

FUZZ_SETTINGS = settings(max_examples=200, deadline=None, derandomize=True, database=None)
EDITS = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 20), st.binary(max_size=12)), max_size=5)


def apply_edits(data, edits):
    for offset, deleted_count, inserted in edits:
        data = data[:offset] + inserted + data[offset + deleted_count :]
    return data


def assert_printable_and_storable(metadata):
    text = metadata.title + metadata.subtitle + metadata.channel + "".join(metadata.genres)
    assert not {unicodedata.category(character) for character in text} & {"Cc", "Cs", "Zl", "Zp"}
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(metadata), type=RecordingMetadata) == metadata
