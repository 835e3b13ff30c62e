"""Announcements, and the user data that follows a recording, against a real daemon."""

import pytest

from benchmarks.harness.broadcast import run_ffmpeg
from benchmarks.harness.daemon import DaemonProcess
from highlightd.markers import sort_by_start
from tests.support.match_recordings import (
    MATCH_DURATION_S,
    analyze_recording,
    generate_match_bytes,
    wait_until_fully_analysed,
    write_finished_recording,
)


def test_film_is_skipped_until_a_sport_is_announced(shared_daemon, case_directory):
    (case_directory / "film.nfo").write_text("<movie><title>Tin Cup</title><genre>Comedy</genre></movie>")
    path = write_finished_recording(case_directory / "film.ts")
    assert not shared_daemon.wait_for_recording(
        path, lambda result: result.recording.state == "skipped"
    ).markers
    assert "not sport" in shared_daemon.run_cli("markers", path).stderr
    assert shared_daemon.run_cli("announce", "end", path, "--sport", "soccer").returncode == 0
    expected = analyze_recording(path, sport="soccer")
    assert shared_daemon.wait_until_done(path).markers == sort_by_start(expected.markers)


@pytest.mark.parametrize("with_path", [True, False])
def test_start_may_be_announced_before_the_file_exists(shared_daemon, case_directory, with_path):
    path = case_directory / f"Centre-Court-{with_path}.2026-07-12.ts"
    options = ["--title", f"Centre Court: {with_path}", "--channel", "Two", "--start-time", "1783861200"]
    shared_daemon.run_cli(
        "announce", "start", *([path] if with_path else []), *options, "--genre", "Tennis", check=True
    )
    with path.open("wb", buffering=0) as file:
        file.write(generate_match_bytes())
        recording = shared_daemon.wait_for_recording(path, lambda result: result.recording.live).recording
        assert (recording.channel, recording.start_time, recording.sport) == ("Two", 1783861200, "tennis")
        shared_daemon.run_cli("announce", "end", path, check=True)
        assert not wait_until_fully_analysed(shared_daemon, path).recording.live
    recordings = shared_daemon.client.list_recordings(title=f"centre court: {with_path}")
    assert [recording.path for recording in recordings] == [path]


def test_user_data_survives_a_touch_a_trim_a_remux_and_a_move_while_stopped(tmp_path):
    def copy_audio(source_path, target_path, *options):
        run_ffmpeg("-i", source_path, "-c", "copy", *options, target_path)
        source_path.unlink()
        return target_path

    def assert_user_data_kept(path, trimmed_s):
        recording = daemon.wait_for_recording(
            path,
            lambda result: (
                result.recording.duration == pytest.approx(MATCH_DURATION_S - trimmed_s, abs=1)
                and result.recording.state == "done"
                and daemon.client.get_corrections(path)
            ),
        ).recording
        assert (recording.title, recording.channel, recording.sport) == ("Final", "One", "soccer")
        assert recording.start_time == start_time
        [mark] = daemon.client.get_corrections(path)
        assert mark.peak == pytest.approx(50 - trimmed_s, abs=0.5)

    (tmp_path / "archive").mkdir()
    with DaemonProcess(tmp_path, "--watch", tmp_path / "archive") as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        daemon.run_cli(
            "announce", "end", path, "--title=Final", "--channel=One", "--sport=soccer", check=True
        )
        start_time = daemon.wait_until_done(path).recording.start_time
        assert start_time == pytest.approx(path.stat().st_mtime - MATCH_DURATION_S, abs=2)
        daemon.client.mark_highlight(path, 50)
        path.touch()
        assert_user_data_kept(path, 0)
        copy_audio(path, tmp_path / "trimmed.ts", "-ss", "20").rename(path)
        assert_user_data_kept(path, 20)
        path = copy_audio(path, path.with_suffix(".mkv"))
        assert_user_data_kept(path, 20)
        daemon.stop()
        for cache_path in daemon.state_dir.glob("store.db*"):
            cache_path.unlink()
        moved_path = write_finished_recording(tmp_path / "archive" / "renamed.mkv", path.read_bytes())
        write_finished_recording(path, generate_match_bytes(seed=1))
        daemon.start()
        assert_user_data_kept(moved_path, 20)
        assert daemon.wait_until_done(path).recording.title == "match"
        assert not daemon.client.get_corrections(path)


def test_announce_names_the_reason_for_an_unusable_path(shared_daemon, case_directory):
    result = shared_daemon.run_cli("announce", "end", case_directory / "absent.ts")
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert f"there is no recording at {case_directory}/absent.ts" in line
