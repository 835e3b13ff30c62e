"""Reading and merging the sidecars of a recording."""

import os

import pytest

from highlightd.once_logger import OnceLogger
from highlightd.service.metadata import reader
from highlightd.service.metadata.reader import read_metadata
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from tests.service.metadata.samples import EIT, ENIGMA2_META


@pytest.fixture(autouse=True)
def unused_sidecar_logger(monkeypatch):
    monkeypatch.setattr(reader, "_sidecar_logger", OnceLogger("sidecar errors"))


def test_enigma2_sidecars_and_file_name_are_merged(tmp_path):
    stem = tmp_path / "20260719 1200 - BBC 2 - Golf"
    stem.with_suffix(".eit").write_bytes(EIT)
    stem.with_suffix(".ts.meta").write_text(ENIGMA2_META.replace("BBC Two", ""))
    os.mkfifo(stem.with_suffix(".nfo"))
    expected = RecordingMetadata("The Open", "BBC 2", 1784458800, (0x44, 0xB3), subtitle="Day four")
    assert read_metadata(bytes(stem) + b".ts") == expected


@pytest.mark.parametrize("stem", ["Final", "x" * 252], ids=["short name", "longest name"])
def test_absent_sidecars_are_not_logged(tmp_path, caplog, stem):
    read_metadata(bytes(tmp_path / f"{stem}.ts"))
    assert caplog.messages == []


def test_malformed_and_unreadable_sidecars_are_ignored_and_logged_once(tmp_path, caplog):
    (tmp_path / "Final.nfo").write_text("<movie><title>Unclosed")
    (tmp_path / "Final.ts.meta").mkdir()
    for _ in range(3):
        assert read_metadata(bytes(tmp_path / "Final.ts")) == RecordingMetadata("Final")
    malformed_message, unreadable_message = caplog.messages
    assert "Final.nfo: invalid XML" in malformed_message
    assert "Final.ts.meta" in unreadable_message
