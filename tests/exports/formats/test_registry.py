"""Guarantees that every mergeable sidecar format provides."""

import os
import stat
import struct

import pytest

from highlightd.anchors import Anchor
from highlightd.errors import HighlightdError
from highlightd.exports.formats.registry import get_default_sidecar_path
from highlightd.exports.sidecar_writer import get_fingerprint
from tests.exports.sidecar_samples import FOREIGN_CONTENT
from tests.support.fake_catalog import make_marker

for_each_format = pytest.mark.parametrize("format_name", FOREIGN_CONTENT)


@for_each_format
def test_foreign_entries_are_preserved_byte_for_byte(export_sidecar, recording, format_name):
    path = get_default_sidecar_path(format_name, recording)
    path.write_bytes(FOREIGN_CONTENT[format_name])
    path.chmod(0o640)
    merged_content = export_sidecar(format_name).read_bytes()
    assert len(merged_content) > len(FOREIGN_CONTENT[format_name])
    assert export_sidecar(format_name, [make_marker(1, 20)]).read_bytes() != merged_content
    assert export_sidecar(format_name).read_bytes() == merged_content
    assert export_sidecar(format_name, []).read_bytes() == FOREIGN_CONTENT[format_name]
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert sorted(recording.parent.iterdir()) == sorted([recording, path])


@for_each_format
def test_unchanged_export_writes_nothing_and_empty_export_deletes_the_file(export_sidecar, format_name):
    fingerprint = get_fingerprint(export_sidecar(format_name))
    assert get_fingerprint(export_sidecar(format_name)) == fingerprint
    assert not export_sidecar(format_name, []).exists()


@for_each_format
@pytest.mark.parametrize("target_type", ["symlink", "hardlink", "output", "other-recording", "fifo"])
def test_recording_is_never_overwritten(export_sidecar, recording, format_name, target_type):
    content, path = recording.read_bytes(), get_default_sidecar_path(format_name, recording)
    match target_type:
        case "symlink":
            path.symlink_to(recording)
        case "hardlink":
            path.hardlink_to(recording)
        case "output":
            path = recording
        case "other-recording":
            path.write_bytes(content)
        case "fifo":
            os.mkfifo(path)
    fingerprint = get_fingerprint(path)
    with pytest.raises(HighlightdError):
        export_sidecar(format_name, path=path)
    assert (recording.read_bytes(), get_fingerprint(path)) == (content, fingerprint)


def test_each_format_uses_its_players_clock(export_sidecar):
    gap_then_jump = [
        Anchor(0, 0, 0),
        Anchor(5, 5, 9),
        Anchor(35, 35, 9),
        Anchor(40, 40, 20),
        Anchor(40, 900, 20),
    ]
    highlights = [make_marker(1, 50)]
    assert export_sidecar("edl", highlights, anchors=gap_then_jump).read_text().split()[1] == "910.000"
    cuts_path = export_sidecar("cuts", highlights, anchors=gap_then_jump)
    assert cuts_path.read_bytes() == struct.pack(">QI", 1_800_000, 2)
