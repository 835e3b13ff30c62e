"""Automatic exports and the `export` command, with a daemon process."""

import json
import os
import struct
import subprocess

import pytest

from benchmarks.harness.broadcast import run_ffmpeg
from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, DaemonProcess, wait_until
from tests.exports.sidecar_samples import COMSKIP_WITH_ADVERT
from tests.support.playback_fixtures import (
    GOAL_TIMES_S,
    get_highlight_starts_s,
    get_match_file,
    install_match,
    run_without_daemon,
)


def parse_scene_markers_s(edl_text):
    return [float(line.split()[1]) for line in edl_text.splitlines() if line.endswith("\t2")]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = '[export]\nformats = ["edl", "sm", "cuts", "vdr"]'
    with DaemonProcess(tmp_path_factory.mktemp("daemon"), config=config) as process:
        yield process


def test_daemon_exports_while_recording_and_restores_overwritten_sidecars(daemon):
    content, path = get_match_file().read_bytes(), daemon.watch_dir / "live.ts"
    edl_path, sm_path, cuts_path = map(path.with_suffix, (".edl", ".sm", ".ts.cuts"))
    path.write_bytes(content[: len(content) // 3])
    wait_until(
        lambda: edl_path.exists() and len(parse_scene_markers_s(edl_path.read_text())) == 1,
        lambda: daemon.log,
    )
    with path.open("ab") as file:
        file.write(content[len(content) // 3 :])
    result = daemon.wait_for_recording(
        path, lambda result: result.recording.state == "done" and result.recording.duration > 125
    )
    expected_s = pytest.approx(get_highlight_starts_s(result), abs=0.001)
    wait_until(
        lambda: parse_scene_markers_s(edl_path.read_text()) == expected_s and cuts_path.stat().st_size == 36
    )
    assert not sm_path.exists()

    sm_path.write_text("0 120 2\n")
    cuts_path.write_bytes(struct.pack(">QI", 90, 3))
    path.with_suffix(".txt").write_bytes(COMSKIP_WITH_ADVERT)
    wait_until(
        lambda: parse_scene_markers_s(sm_path.read_text()) == expected_s and cuts_path.stat().st_size == 48
    )
    assert sm_path.read_text().startswith("0 120 2\n")
    assert not edl_path.exists()
    wait_until(lambda: daemon.log.count("would hide") == 1)


def test_exports_follow_corrections_renames_and_skips(daemon):
    def wait_for_marker_count(path, expected_count):
        edl_path = path.with_suffix(".edl")
        wait_until(
            lambda: (
                len(parse_scene_markers_s(edl_path.read_text()) if edl_path.exists() else [])
                == expected_count
            ),
            lambda: daemon.log,
        )

    path = install_match(daemon.watch_dir / "corrected.ts")
    starts_s = get_highlight_starts_s(daemon.wait_until_done(path))
    wait_for_marker_count(path, len(starts_s))
    daemon.client.reject_highlight(path, starts_s[0] + 1)
    wait_for_marker_count(path, len(starts_s) - 1)
    daemon.client.mark_highlight(path, 5.0)

    assert daemon.run_cli("export", path, "--format", "labels").returncode == 0
    labels = path.with_suffix(".csv").read_text()
    assert [row.split(",")[::3] for row in labels.splitlines()[1:4]] == [
        ["highlight", "viewer"],
        ["ordinary", "viewer"],
        ["highlight", "detector"],
    ]
    report = json.loads(subprocess.check_output([*HIGHLIGHTD_COMMAND, "evaluate", path, "--json"]))
    assert (
        report["broadcast"].items() >= {"found": len(starts_s) - 1, "of": len(starts_s), "false": 1}.items()
    )
    local_labels = daemon.run_cli("export", path, "--format", "labels", "--sport", "soccer", "-o", "-").stdout
    assert local_labels.count(",viewer,") == 2

    renamed_path = path.rename(path.with_name("renamed.ts"))
    wait_for_marker_count(renamed_path, len(starts_s))
    wait_for_marker_count(path, 0)
    daemon.run_cli("announce", "end", renamed_path, "--genre", "Movie")
    wait_for_marker_count(renamed_path, 0)


def test_export_output_is_identical_with_and_without_the_daemon(daemon, tmp_path):
    path = install_match(daemon.watch_dir / os.fsdecode(b"F\xfcrth; [CHAPTER].ts"))
    starts_s = get_highlight_starts_s(daemon.wait_until_done(path))
    edl_text = daemon.run_cli("export", path, "--format", "edl", "--lead-in", "2", "-o", "-").stdout
    assert parse_scene_markers_s(edl_text) == pytest.approx([start_s - 2 for start_s in starts_s], abs=0.001)

    copy_path = install_match(tmp_path / path.name)
    result = run_without_daemon(tmp_path, "export", copy_path, "--format", "edl", "--lead-in", "2")
    assert (result.returncode, result.stderr) == (0, "")
    assert copy_path.with_suffix(".edl").read_text() == edl_text

    result = daemon.run_cli("export", path, "--format", "reel", "--top", "1", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert 0.05 < (tmp_path / f"{path.stem}-highlights.ts").stat().st_size / path.stat().st_size < 0.4


@pytest.mark.parametrize(
    ("arguments", "expected_cause"),
    [
        (["missing.ts", "--format", "edl"], "No such file"),
        (["notes.ts", "--format", "webvtt"], "cannot read"),
        (["notes.ts", "--format", "vdr"], ".rec directory"),
        (["notes.ts", "--format", "reel", "-o", "notes.ts"], "never replaces"),
        (["notes.ts", "--format", "reel", "-o", "-"], "must end in"),
        (["feed:tv", "--format", "reel"], "not stored"),
        (["feed:tv", "--format", "labels"], "pass --output"),
    ],
)
def test_invalid_export_prints_one_error_line_and_writes_nothing(tmp_path, arguments, expected_cause):
    (tmp_path / "notes.ts").write_text("not a recording")
    result = run_without_daemon(tmp_path, "export", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert expected_cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.ts"]


def test_export_analyses_a_file_that_the_daemon_has_not_analysed_yet(daemon):
    path = daemon.watch_dir / "copied.mp4"
    run_ffmpeg("-i", get_match_file(), "-vn", "-c", "copy", "-f", "mp4", path.with_suffix(".part"))
    daemon.run_cli("announce", "start", path)  # Keeps it live, and the daemon does not read a live MP4 file.
    path.with_suffix(".part").rename(path)
    daemon.wait_for_recording(path, lambda result: result.recording.state == "analysing")
    edl_text = daemon.run_cli("export", path, "--format", "edl", "-o", "-").stdout
    assert len(parse_scene_markers_s(edl_text)) == len(GOAL_TIMES_S)
    assert "not finished" in daemon.run_cli("markers", path, "--json").stderr
