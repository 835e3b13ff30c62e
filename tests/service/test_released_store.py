"""A state directory written by release 0.1.0 (store schema 1, with its export ledger) opens without loss.

The fixture is that release's own output for four generated matches. Never regenerate it: a schema change adds a
migration, and a fixture of its own once it is released.
"""

import json
import shutil
import struct
from pathlib import Path

import msgspec
import pytest

from benchmarks.harness.daemon import DaemonProcess
from highlightd.exports.formats import enigma2
from highlightd.exports.request import ExportRequest
from tests.support.requirements import PROJECT_DIR

FIXTURE_DIR = PROJECT_DIR / "tests/fixtures/store_schema_1"
EXPECTED = json.loads((FIXTURE_DIR / "expected.json").read_text())
# This directory is absent, like an unmounted disk, so no result can come from a new analysis.
RECORDINGS_DIRECTORY = Path("/srv/released-store/recordings")
STORED_FIELDS = ("id", "path", "title", "channel", "start_time", "sport", "duration", "revision")


def convert_to_json(value):
    return json.loads(json.dumps(msgspec.to_builtins(value, enc_hook=str)))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    shutil.copytree(FIXTURE_DIR / "state", directory / "state")
    with DaemonProcess(directory, "--watch", RECORDINGS_DIRECTORY) as daemon:
        yield daemon.client


def test_every_recording_is_listed(client):
    assert len(EXPECTED) == 4
    expected_ids = {expected["recording"]["id"] for expected in EXPECTED}
    assert {recording.id for recording in client.list_recordings()} == expected_ids


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["recording"]["sport"])
def test_announcements_markers_and_series_are_kept(client, expected):
    path = expected["recording"]["path"]
    actual = convert_to_json(client.markers(path))
    for field in STORED_FIELDS:
        assert actual["recording"][field] == expected["recording"][field]
    if not expected["recording"]["live"]:
        assert actual["recording"]["state"] == expected["recording"]["state"]
    assert actual["markers"] == expected["markers"]
    assert client.get_curve(path) == expected["curve"]
    assert convert_to_json(client.get_anchors(path)) == expected["anchors"]


def test_the_export_ledger_distinguishes_exported_marks_from_viewer_marks(tmp_path):
    state_directory = shutil.copytree(FIXTURE_DIR / "state", tmp_path / "state")
    cuts = (FIXTURE_DIR / "final.ts.cuts").read_bytes()
    viewer_mark = struct.pack(">QI", 70 * 90_000, 2)
    assert len(cuts) == 3 * len(viewer_mark)
    assert (
        enigma2.merge_highlights(
            cuts, ExportRequest(RECORDINGS_DIRECTORY / "final.ts", [], [], state_directory)
        )
        == viewer_mark
    )
