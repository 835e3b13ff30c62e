"""Preallocated files, and files that are written out of order."""

import os
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness.broadcast import split_into_odd_chunks
from highlightd.sources import written_bytes
from highlightd.sources.file_reader import RecordingFileReader
from highlightd.sources.recording import open_recording
from highlightd_kernels.loader import kernels
from tests.sources.signals import approx_positions, create_recording, write_concatenated
from tests.sources.source_output import SourceOutput, read_recording

FORMATS = {
    "a.ts": {"codec": "mp2"},
    "a.mkv": {"codec": "ac3"},
    "a.mp4": {"codec": "aac", "options": ["-movflags", "frag_keyframe+empty_moov"]},
    "a.wav": {"codec": "pcm_s16le", "video": False, "rate_hz": 16_000},
}


@pytest.fixture(scope="module", params=FORMATS)
def recording(request, tmp_path_factory):
    path = create_recording(tmp_path_factory.mktemp("source") / request.param, **FORMATS[request.param])
    return path, read_recording(path)


def preallocate_file(path, size, *, is_sparse):
    path.write_bytes(b"" if is_sparse else bytes(size))
    os.truncate(path, size)
    return path.open("r+b", buffering=0)


@pytest.mark.parametrize("is_sparse", [True, False], ids=["holes", "zeros"])
def test_preallocated_file_is_followed_while_it_is_filled(recording, tmp_path, is_sparse):
    source_path, expected = recording
    data, path, output = source_path.read_bytes(), tmp_path / source_path.name, SourceOutput()
    with preallocate_file(path, 3 * len(data), is_sparse=is_sparse) as file:
        source = open_recording(path, growing=True)
        for chunk in split_into_odd_chunks(data, 9_000):
            output.read_available(source)
            file.write(chunk)
        assert output.read_available(source).duration_s > 9
        if is_sparse:  # some recorders release the unused space, and others do not
            file.truncate()
    assert np.array_equal(output.read_to_end(source).samples, expected.samples)
    assert not output.faults


@pytest.mark.parametrize("is_sparse", [True, False], ids=["holes", "zeros"])
def test_file_written_out_of_order_gives_the_samples_of_the_complete_file(recording, tmp_path, is_sparse):
    source_path, expected = recording
    data, path, output = source_path.read_bytes(), tmp_path / source_path.name, SourceOutput()
    offsets = list(range(0, len(data), 16_384))
    random.Random(0).shuffle(offsets)
    with preallocate_file(path, len(data), is_sparse=is_sparse) as file:
        source = open_recording(path, growing=True)
        for offset in offsets:
            os.pwrite(file.fileno(), data[offset : offset + 16_384], offset)
            output.read_available(source)
    assert output.duration_s > 9
    assert np.array_equal(output.read_to_end(source).samples, expected.samples)
    assert not output.faults


@pytest.mark.parametrize("growing", [True, False])
def test_unused_tail_of_10_gb_is_not_read(recording, tmp_path, monkeypatch, growing):
    source_path, expected = recording
    path = write_concatenated(tmp_path / source_path.name, source_path, bytes(3_000_000))
    os.truncate(path, 10**10)
    byte_counts, read_into = [], RecordingFileReader.read_into
    monkeypatch.setattr(
        RecordingFileReader,
        "read_into",
        lambda *arguments: byte_counts.append(read_into(*arguments)) or byte_counts[-1],
    )
    source = open_recording(path, growing=growing)
    output = SourceOutput().read_available(source).read_to_end(source)
    assert np.array_equal(output.samples, expected.samples)
    assert not output.faults
    assert sum(byte_counts) < 10**8


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_read_returns_within_a_long_range_without_audio(tmp_path, monkeypatch, name):
    monkeypatch.setattr("highlightd.sources.recording._MAX_READ_TIME_S", 0.0)
    path = create_recording(tmp_path / name, 1, (0,), options=["-live", 1] * (name == "a.mkv"))
    os.truncate(path, 10**10)
    with path.open("ab") as file:
        file.write(b"end")
    source = open_recording(path)
    blocks = [source.read() for _ in range(3 if name == "a.mkv" else 200)]
    assert None not in blocks and not source.is_exhausted
    source.close()


def test_zeros_that_an_appending_writer_leaves_are_skipped_after_a_timeout(tmp_path, monkeypatch):
    data = create_recording(tmp_path / "complete.ts").read_bytes()
    path = write_concatenated(tmp_path / "live.ts", data[:94_000], bytes(18_800), data[112_800:150_000])
    source = open_recording(path, growing=True)
    output = SourceOutput().read_available(source)
    with path.open("ab") as file:
        file.write(data[150_000:])
    assert output.read_available(source).duration_s < 4
    source.close()

    policy = written_bytes.TRANSPORT_STREAM_POLICY._replace(timeout_s=0.0)
    monkeypatch.setattr(written_bytes, "TRANSPORT_STREAM_POLICY", policy)
    source = open_recording(path, growing=True)
    output = SourceOutput().read_available(source).read_available(source)
    assert output.duration_s < 4  # the file has not grown yet
    with path.open("ab") as file:
        file.write(b"\x47")
    assert output.read_available(source).bursts_s == approx_positions(6)
    source.close()


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0, 0, 1]), max_size=40).map(bytes), st.integers(1, 8))
def test_kernel_finds_the_first_long_or_trailing_run(data, min_length):
    expected = data.find(bytes(min_length)) if bytes(min_length) in data else len(data.rstrip(b"\0"))
    assert kernels.find_zero_run(np.array(list(data), np.uint8), min_length) == expected
