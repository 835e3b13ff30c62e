"""Enigma2 cut lists, and the ledger that identifies highlightd's marks."""

import struct

from highlightd.exports.formats.registry import get_default_sidecar_path
from tests.support.fake_catalog import make_marker


def test_coinciding_viewer_mark_is_kept_and_unknown_records_stay_last(export_sidecar, recording):
    foreign_content = struct.pack(">QIQIQI", 50 * 90_000, 2, 7, 5, 3, 2)
    get_default_sidecar_path("cuts", recording).write_bytes(foreign_content)
    assert export_sidecar("cuts").read_bytes() == struct.pack(">QI", 1_278_000, 2) + foreign_content
    assert export_sidecar("cuts", []).read_bytes() == foreign_content


def test_stale_marks_that_enigma2_restores_are_removed_again(export_sidecar):
    path = export_sidecar("cuts")
    stale_content = path.read_bytes()
    export_sidecar("cuts", [make_marker(1, 30)])
    path.write_bytes(stale_content + struct.pack(">QI", 9_000_000, 3))
    expected = struct.pack(">QIQI", 2_700_000, 2, 9_000_000, 3)
    assert export_sidecar("cuts", [make_marker(1, 30)]).read_bytes() == expected


def test_marks_are_recognised_after_a_rename_and_after_a_replacement(export_sidecar, recording):
    path = export_sidecar("cuts")
    renamed_recording = recording.rename(recording.with_name("final.ts"))
    renamed_path = path.copy(get_default_sidecar_path("cuts", renamed_recording))
    export_sidecar("cuts", [make_marker(1, 30)], recording=renamed_recording)
    assert renamed_path.read_bytes() == struct.pack(">QI", 2_700_000, 2)
    recording.write_bytes(b"a film")
    assert not export_sidecar("cuts", []).exists()
