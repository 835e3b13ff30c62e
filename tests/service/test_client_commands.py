"""The commands that connect to a daemon: status, markers, events, announce and demo."""

import importlib.metadata
import json
import os
import re
import subprocess

import pytest

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, STARTUP_TIMEOUT_S, DaemonProcess
from highlightd.selection import filter_by_score
from tests.support.match_recordings import (
    GOAL_TIMES_S,
    assert_goals_marked,
    generate_match_bytes,
    write_finished_recording,
)

PACKET_BYTES = 188


def run_highlightd(*arguments, **options):
    command = [*HIGHLIGHTD_COMMAND, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=STARTUP_TIMEOUT_S, **options)


def test_status_reports_the_installed_version(tmp_path):
    version = importlib.metadata.version("highlightd")
    assert run_highlightd("--version", check=True).stdout == f"highlightd {version}\n"
    with DaemonProcess(tmp_path) as daemon:
        assert f"version {version}" in daemon.run_cli("status").stdout
        assert json.loads(daemon.run_cli("status", "--json").stdout)["version"] == version


def test_file_name_with_control_characters_is_served_and_sanitized(shared_daemon, case_directory):
    name = os.fsdecode(b"-Fu\xdfball \x1b[2J'; $(x)\n.ts")
    highlights = filter_by_score(
        shared_daemon.wait_until_done(write_finished_recording(case_directory / name)).markers
    )
    result = shared_daemon.run_cli(
        "markers", f"../{case_directory.name}/{name}", "--json", cwd=case_directory
    )
    printed_markers = json.loads(result.stdout)["markers"]
    assert [marker["id"] for marker in printed_markers] == [marker.id for marker in highlights]
    assert len(printed_markers) == len(GOAL_TIMES_S)
    status = json.loads(shared_daemon.run_cli("status", "--json").stdout)
    assert str(case_directory / name) in [recording["path"] for recording in status["recordings"]]
    assert "-Fu\ufffdball \ufffd[2J'; $(x) .ts" in shared_daemon.run_cli("status", "--all").stdout
    assert "\x1b" not in shared_daemon.log


def test_status_shows_source_faults(shared_daemon, case_directory):
    data = generate_match_bytes()
    gap_offset = len(data) // PACKET_BYTES // 2 * PACKET_BYTES
    data_with_gap = data[:gap_offset] + data[gap_offset + 400 * PACKET_BYTES :]
    result = shared_daemon.wait_until_done(write_finished_recording(case_directory / "gap.ts", data_with_gap))
    assert_goals_marked(result.markers)
    assert f"! {result.recording.errors[0]}" in shared_daemon.run_cli("status").stdout


def test_events_prints_human_readable_lines(shared_daemon, case_directory):
    path = write_finished_recording(case_directory / "match.ts")
    shared_daemon.wait_until_done(path)
    command = [*HIGHLIGHTD_COMMAND, "events", "--all", "--runtime-dir", shared_daemon.runtime_dir]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
        lines = list(iter(subscriber.stdout.readline, f"{path}: done\n"))
        subscriber.terminate()
    assert re.match(rf"{path}: marker \d+ closed, 0:0", lines[-1])


@pytest.mark.parametrize("command", [["status"], ["markers", "x.ts"], ["announce", "end", "x.ts"]])
def test_command_without_a_daemon_prints_a_one_line_error(tmp_path, command):
    result = run_highlightd(*command, "--runtime-dir", tmp_path / "absent")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "no daemon is running" in result.stderr


def test_demo_requires_no_external_program():
    result = run_highlightd("demo", env=os.environ | {"PATH": ""}, check=True)
    assert "simulated" in result.stdout
    assert (result.stdout.count("a highlight from"), result.stdout.count("skip to")) == (3, 3)


@pytest.mark.soak
def test_demo_plays_a_given_recording(tmp_path):
    path = write_finished_recording(tmp_path / "custom.ts", generate_match_bytes(45.0, (25.0,)))
    result = run_highlightd("demo", path, check=True)
    assert (result.stdout.count("skip to"), "simulated" in result.stdout) == (1, False)
    result = run_highlightd("demo", tmp_path / "absent.ts")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
