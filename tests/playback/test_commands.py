"""The playback commands, run as subprocesses against a real daemon."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from benchmarks.harness.broadcast import SimulatedRecorder
from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, TIMEOUT_S, DaemonProcess, wait_until
from benchmarks.harness.mpv import HEADLESS_OPTIONS, MpvObserver
from highlightd.recording_paths import get_recording_path
from highlightd.selection import filter_by_score
from tests.support.playback_fixtures import (
    MATCH_DURATION_S,
    get_highlight_starts_s,
    get_match_file,
    install_match,
    run_without_daemon,
)
from tests.support.requirements import require_program


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with DaemonProcess(tmp_path_factory.mktemp("daemon")) as process:
        yield process


@pytest.fixture(scope="module")
def match(daemon):
    return daemon.wait_until_done(install_match(daemon.watch_dir / "match.ts"))


def build_mpv_options(*extra_options):
    require_program("mpv")
    return [f"--mpv-option={option}" for option in (*HEADLESS_OPTIONS, "--load-scripts=no", *extra_options)]


def test_next_and_previous_print_the_target_without_a_player(daemon, match):
    def query_target(command, at_s, *extra_options):
        result = daemon.run_cli(command, match.recording.path, "--at", str(at_s), "--json", *extra_options)
        return json.loads(result.stdout)

    first_s, second_s, third_s = get_highlight_starts_s(match)
    assert query_target("next", 0) == {"position": first_s}
    assert query_target("next", first_s) == {"position": second_s}
    assert query_target("next", third_s) == {"position": None}
    assert query_target("next", 0, "--lead-in", "2") == {"position": pytest.approx(first_s - 2)}
    assert query_target("previous", second_s + 5) == {"position": second_s}
    assert query_target("previous", 0) == {"position": None}


def test_next_imports_no_heavy_module_and_prints_no_spoiler(daemon, match, player):
    player.open(match.recording.path)
    command = [sys.executable, "-X", "importtime", "-m", "highlightd", "next", *player.flags]
    result = subprocess.run([*command, "--runtime-dir", daemon.runtime_dir], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "zmq" in imported
    assert not imported & {"numpy", "numba", "av", "asyncio", "ssl", "http"}
    assert result.stdout == "Next highlight\n"
    assert player.get_position_s() == pytest.approx(get_highlight_starts_s(match)[0], abs=0.6)


def test_separate_commands_share_criteria_and_digest_state(daemon, match, kodi):
    kodi.open("smb://nas/tv/match.ts")
    flags = [*kodi.flags, "--map", f"smb://nas/tv={daemon.watch_dir}"]
    assert daemon.run_cli("press", "earlier", *flags).stdout == "Lead-in +5 s\n"
    result = daemon.run_cli("next", "--json", *flags)
    assert json.loads(result.stdout) == {"position": pytest.approx(get_highlight_starts_s(match)[0] - 5)}
    with ThreadPoolExecutor() as pool:
        digest_command = pool.submit(daemon.run_cli, "press", "digest", *flags)
        wait_until(lambda: "Digest on" in kodi.notices)
        assert daemon.run_cli("press", "digest", *flags).stdout == "Digest off\n"
        assert digest_command.result().returncode == 0


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["next"], "no player is set"),
        (["next", "match.ts"], "FILE and --at"),
        (["next", "/missing.ts", "--at", "0"], "unknown recording"),
        (["back", "--mpv", "missing.sock"], "cannot reach mpv"),
        (["previous", "--kodi", "http://127.0.0.1:1/"], "HOST:PORT"),
        (["play", "missing.ts"], "No such file"),
        (["next", "--player", "attic"], "unknown player 'attic'"),
    ],
)
def test_user_error_prints_one_line(daemon, arguments, expected_message):
    result = daemon.run_cli(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert expected_message in result.stderr


def test_missing_daemon_is_reported_on_screen(kodi, tmp_path):
    kodi.open("/match.ts")
    assert "no daemon" in run_without_daemon(tmp_path, "next", *kodi.flags).stderr
    assert kodi.notices == ["highlightd is not running"]


def parse_seek_targets_s(log_path):
    """Return the seek targets in an mpv log. Consecutive retries of one seek count once."""
    lines = [line for line in log_path.read_text().splitlines() if "Run command: seek" in line]
    return [float(target) for target, _ in groupby(line.split('target="')[1].split('"')[0] for line in lines)]


@pytest.mark.parametrize("use_daemon", [True, False], ids=["daemon", "local"])
def test_play_seeks_to_each_highlight_and_exits(daemon, match, tmp_path, use_daemon):
    log_path = tmp_path / "mpv.log"
    goals = filter_by_score(match.markers)
    minutes = (sum(goal.end - goal.start for goal in goals) + 0.5) / 60
    arguments = ["play", match.recording.path, "--minutes", str(minutes)]
    arguments += build_mpv_options("--speed=8", f"--log-file={log_path}")
    result = daemon.run_cli(*arguments) if use_daemon else run_without_daemon(tmp_path, *arguments)
    assert result.returncode == 0, result.stderr
    assert parse_seek_targets_s(log_path) == pytest.approx(get_highlight_starts_s(match), abs=0.01)


def test_play_shares_a_budget_between_recordings_in_one_mpv(daemon, match, tmp_path):
    log_path = tmp_path / "mpv.log"
    last = filter_by_score(match.markers)[-1]
    paths = [match.recording.path, install_match(tmp_path / "unwatched.ts")]
    minutes = (2 * (last.end - last.start) + 0.5) / 60
    options = build_mpv_options("--speed=8", f"--log-file={log_path}")
    result = daemon.run_cli("play", *paths, "--minutes", str(minutes), *options)
    assert result.returncode == 0, result.stderr
    commands = re.findall(r'Run command: (?:loadfile|seek),.*?(?:url|target)="(.*?)"', log_path.read_text())
    start = f"{last.start:f}"
    assert [argument for argument, _ in groupby(commands)] == [str(paths[0]), start, str(paths[1]), start]


def test_play_follows_a_growing_file_without_a_daemon(match, tmp_path):
    data, path, remainder_path = get_match_file().read_bytes(), tmp_path / "live.ts", tmp_path / "rest"
    initial_bytes = int(len(data) * 60 / MATCH_DURATION_S)
    path.write_bytes(data[:initial_bytes])
    remainder_path.write_bytes(data[initial_bytes:])
    mpv = MpvObserver(tmp_path / "s")
    command = [
        *HIGHLIGHTD_COMMAND,
        "play",
        "live.ts",
        "--threshold",
        "0.5",
        "--mpv",
        "s",
        "--runtime-dir",
        "none",
    ]
    with (
        SimulatedRecorder(remainder_path, path, duration_s=MATCH_DURATION_S - 60, speed=0.1),
        subprocess.Popen([*command, *build_mpv_options("--speed=0.1")], cwd=tmp_path) as play,
    ):
        try:
            first = filter_by_score(match.markers)[0]
            wait_until(lambda: (mpv.get_property("time-pos") or 0) >= first.start, timeout_s=5 * TIMEOUT_S)
            mpv.send_command("keypress", "END")
            mpv.send_command("keypress", "END")
            mpv.send_command("seek", first.end + 1, "absolute+exact")
            wait_until(lambda: (mpv.get_property("time-pos") or 0) > 52)
            assert mpv.get_property("time-pos") < MATCH_DURATION_S * os.path.getsize(path) / len(data)
            mpv.send_command("quit")
            assert play.wait(TIMEOUT_S) == 0
        finally:
            play.terminate()


@pytest.mark.parametrize(
    ("directory_name", "part_names"),
    [("2026-05-01.20.00.1-0.rec", ["00001.ts", "00002.ts"]), ("movie", ["split.ts", "split.ts.001"])],
    ids=["vdr", "enigma2"],
)
def test_play_concatenates_parts_in_a_running_mpv(daemon, match, mpv, directory_name, part_names):
    directory = daemon.watch_dir / ".incoming"
    directory.mkdir()
    data = get_match_file().read_bytes()
    split_offset = len(data) // 376 * 188
    (directory / part_names[0]).write_bytes(data[:split_offset])
    (directory / part_names[1]).write_bytes(data[split_offset:])
    directory = directory.rename(daemon.watch_dir / directory_name)
    path = get_recording_path(directory / part_names[1])
    last = filter_by_score(daemon.wait_until_done(path).markers)[-1]
    budget_minutes = (last.end - last.start + 0.5) / 60  # Only the last highlight fits.
    mpv.send_command("set_property", "speed", 10)
    result = daemon.run_cli("play", path, "--minutes", str(budget_minutes), *mpv.flags)
    assert result.returncode == 0, result.stderr
    assert mpv.get_position_s() >= last.end
    wait_until(lambda: mpv.notices == ["End of digest"])


@pytest.mark.parametrize("command", [["next", "--at", "0"], ["markers"]], ids=["next", "markers"])
def test_unreadable_file_is_an_error_rather_than_an_empty_result(daemon, command):
    path = daemon.watch_dir / f"notes-{command[0]}.ts"
    path.write_text("not a recording")
    daemon.wait_for_recording(path, lambda result: result.recording.state == "failed")
    result = daemon.run_cli(*command, path, "--json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "cannot read" in result.stderr
