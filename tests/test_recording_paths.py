"""The part files of VDR and Enigma2 recordings."""

import os
from pathlib import Path

import pytest

from highlightd.recording_paths import (
    format_part_name,
    get_part_number,
    get_part_path,
    get_recording_path,
    is_vdr_directory,
    list_part_numbers,
    list_part_paths,
    list_parts,
    parse_part_name,
)

with_each_path_type = pytest.mark.parametrize("to_path", [Path, os.fsencode], ids=["Path", "bytes"])


@pytest.mark.parametrize("part_number", [0, 1, 99_999])
def test_part_name_round_trips(part_number):
    name = format_part_name(part_number)
    assert parse_part_name(name) == parse_part_name(name.encode()) == part_number


@pytest.mark.parametrize(
    "name", ["0001.ts", "000001.ts", "00001.ts\n", "00001.TS", "001.vdr", "\u0661" * 5 + ".ts"]
)
def test_other_names_are_not_parts(name):
    assert parse_part_name(name) is None


@with_each_path_type
def test_part_maps_to_its_directory_and_back(to_path):
    directory, part_path = to_path("/caf\udce9/a.rec"), to_path("/caf\udce9/a.rec/00002.ts")
    assert is_vdr_directory(directory)
    assert not is_vdr_directory(part_path)
    assert get_part_number(part_path) == 2
    assert get_recording_path(part_path) == directory
    assert get_part_path(directory, 2) == part_path


@with_each_path_type
@pytest.mark.parametrize("path", ["/a/00001.ts", "00001.ts", "/a.rec", "/a.rec/index", "/a.rec/b/00001.ts"])
def test_other_paths_are_their_own_recording(to_path, path):
    assert get_part_number(to_path(path)) is None
    assert get_recording_path(to_path(path)) == to_path(path)


def test_parts_are_listed_in_order(tmp_path):
    for name in ("00010.ts", "index", "00002.ts", "other.ts"):
        (tmp_path / name).touch()
    assert list_part_numbers(tmp_path) == list_part_numbers(bytes(tmp_path)) == [2, 10]
    assert list_part_paths(tmp_path) == [tmp_path / "00002.ts", tmp_path / "00010.ts"]


def test_path_without_parts_is_its_only_file(tmp_path):
    (tmp_path / "a.ts").touch()
    for path in (tmp_path, tmp_path / "a.ts", tmp_path / "missing.rec"):
        assert list_part_paths(path) == [path]


@with_each_path_type
@pytest.mark.parametrize("name", ["/caf\udce9/a.ts", "A.TS"])
def test_continuation_maps_to_its_first_file_and_back(to_path, name):
    first_path, third_path = to_path(name), to_path(f"{name}.002")
    assert (get_part_number(first_path), get_part_number(third_path)) == (None, 3)
    assert get_recording_path(third_path) == get_part_path(first_path, 1) == first_path
    assert get_part_path(first_path, 3) == third_path


@pytest.mark.parametrize("name", ["a.ts.000", "a.ts.01", "a.ts.0001", "a.mkv.001", "a.ts.cuts", "a/.ts.001"])
def test_other_suffixes_are_not_continuations(name):
    assert get_recording_path(Path(name)) == Path(name)


def test_continuations_are_listed_up_to_the_first_missing_number(tmp_path):
    for name in ("a.ts", "a.ts.001", "a.ts.002", "a.ts.004", "b.ts.003"):
        (tmp_path / name).touch()
    expected = {1: tmp_path / "a.ts", 2: tmp_path / "a.ts.001", 3: tmp_path / "a.ts.002"}
    assert list_parts(tmp_path / "a.ts") == expected
