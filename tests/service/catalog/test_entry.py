"""The persisted encoding of catalog entries."""

import msgspec

from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.recording_files import FileFingerprint


def test_encoded_field_names_match_schema_1():
    assert " ".join(CatalogEntry.__struct_encode_fields__).startswith(
        "id path stamp found announced sidecar_count sport former_sport settings state live duration_s lag_s"
        " revision faults failure attempts missing forgotten_at"
    )
    metadata_fields = {"title", "channel", "start_time", "codes", "genres", "sport"}
    assert metadata_fields <= set(RecordingMetadata.__struct_encode_fields__)


def test_fingerprint_field_order_matches_schema_1():
    fingerprint = FileFingerprint(device=1, inode=2, part=3, size=4, mtime_ns=5, crc=6)
    assert msgspec.json.decode(b"[1,2,3,4,5,6]", type=FileFingerprint) == fingerprint


def test_default_fields_are_not_encoded():
    assert msgspec.to_builtins(CatalogEntry(1, b"/tv/match.ts")).keys() == {"id", "path"}
