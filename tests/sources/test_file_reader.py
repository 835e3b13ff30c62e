"""Multi-part recordings, renames and transient I/O errors."""

import errno
import os

import numpy as np
import pytest

from benchmarks.harness.broadcast import split_into_odd_chunks
from highlightd.sources.recording import open_recording
from tests.sources.signals import create_recording
from tests.sources.source_output import (
    SourceOutput,
    assert_same_after_resume,
    read_recording,
    reopen_from_checkpoint,
)


@pytest.fixture
def base_path(tmp_path):
    return create_recording(tmp_path / "base.ts")


def test_vdr_directory_is_read_as_one_recording_while_parts_are_added(tmp_path):
    path = create_recording(tmp_path / "complete.ts", 30, (6, 27))
    data, expected = path.read_bytes(), read_recording(path)
    (directory := tmp_path / "2027-01-02.20.15.1-0.rec").mkdir()
    output, source = SourceOutput(), open_recording(directory, growing=True)
    assert source.read() is None
    part_bytes = 188 * 2000
    for part_number, start in enumerate(range(0, len(data), part_bytes), 1):
        with (directory / f"{part_number:05}.ts").open("wb", buffering=0) as file:
            for chunk in split_into_odd_chunks(data[start : start + part_bytes], 50_000):
                output.read_available(source)
                file.write(chunk)
        if part_number == 1:
            directory = directory.rename(tmp_path / "renamed.rec")
    assert np.array_equal(output.read_to_end(source).samples, expected.samples)
    assert output.anchors[-1].part == part_number > 2
    assert [(anchor.part - 1) * part_bytes + anchor.byte_offset for anchor in output.anchors] == [
        anchor.byte_offset for anchor in expected.anchors
    ]

    source = open_recording(directory)
    first_blocks = SourceOutput([source.read() for _ in range(5)])
    assert 0.8 < source.progress < 1
    assert_same_after_resume(first_blocks.read_to_end(reopen_from_checkpoint(source, directory)), output)


def test_enigma2_parts_are_read_as_one_recording_while_they_are_added(base_path):
    data, expected, path = base_path.read_bytes(), read_recording(base_path), base_path.with_name("match.ts")
    part_bytes = len(data) // 3 + 1
    path.touch()
    output, source = SourceOutput(), open_recording(path, growing=True)
    for index, suffix in enumerate(["", ".001", ".002"]):
        path.with_name(path.name + suffix).write_bytes(data[index * part_bytes :][:part_bytes])
        output.read_available(source)
        source = reopen_from_checkpoint(source, path, growing=True)
    assert len(output.read_to_end(source).samples) == len(expected.samples)
    assert {anchor.part for anchor in output.anchors} == {1, 2, 3}
    assert np.array_equal(read_recording(path).samples, expected.samples)


def test_reading_survives_writer_stall_and_directory_rename(base_path, tmp_path):
    data, directory = base_path.read_bytes(), tmp_path / "share"
    directory.mkdir()
    with (directory / "match.ts").open("wb", buffering=0) as file:
        source = open_recording(directory / "match.ts", growing=True)
        assert source.read() is None
        file.write(data[:100_001])
        output = SourceOutput().read_available(source)
        assert [source.read() for _ in range(20)] == [None] * 20
        assert not source.is_exhausted
        directory.rename(tmp_path / "renamed")
        file.write(data[100_001:200_000])
        output.read_available(source)
        (tmp_path / "renamed").rename(directory)
        file.write(data[200_000:])
    assert np.array_equal(output.read_to_end(source).samples, read_recording(base_path).samples)
    assert not output.faults


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_transient_io_error_is_reported_and_retried(tmp_path, name, monkeypatch):
    def raise_io_error(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    source = open_recording(path := create_recording(tmp_path / name, 20), growing=True)
    output = SourceOutput([source.read()])
    with monkeypatch.context() as patch:
        patch.setattr(os, "preadv", raise_io_error)
        assert "Input/output error" in output.read_available(source).faults
    assert np.array_equal(
        output.read_available(source).read_to_end(source).samples, read_recording(path).samples
    )
    assert not output.faults
