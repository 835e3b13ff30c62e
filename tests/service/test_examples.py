"""The C examples, which link only libzmq and msgpack."""

import subprocess

import numpy as np
import pytest

from benchmarks.harness.daemon import TIMEOUT_S
from highlightd import paths
from highlightd.protocol import Announcement
from highlightd.selection import filter_by_score
from tests.support.feed_audio import analyze_match_pcm, generate_match_pcm
from tests.support.match_recordings import write_finished_recording
from tests.support.requirements import PROJECT_DIR, require_program


def compile_example(name, output_directory):
    pkg_config = [require_program("pkg-config"), "--cflags", "--libs", "libzmq", "msgpack"]
    flags = ["-Wall", "-Wextra", "-Werror", *subprocess.check_output(pkg_config, text=True).split()]
    source_path, program_path = PROJECT_DIR / "examples" / f"{name}.c", output_directory / name
    subprocess.run([require_program("cc"), source_path, *flags, "-o", program_path], check=True)
    return program_path


def test_next_highlight_prints_the_target_or_the_reason(shared_daemon, case_directory, tmp_path):
    program_path = compile_example("next_highlight", tmp_path)
    path = write_finished_recording(case_directory / "match.ts")
    second_highlight = filter_by_score(shared_daemon.wait_until_done(path).markers)[1]

    def run_example(recording_path, position_s):
        endpoint = paths.build_ipc_endpoint(shared_daemon.runtime_dir, paths.REQUEST_SOCKET_NAME)
        command = [program_path, endpoint, recording_path, str(position_s)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
        return result.returncode, result.stdout, result.stderr

    assert run_example(path, 40) == (0, f"{second_highlight.start:.2f}\n", "")
    assert run_example(path, 95) == (0, "none\n", "Nothing ahead\n")
    status, _, errors = run_example(case_directory / "other.ts", 0)
    assert (status, "unknown recording" in errors) == (1, True)
    path = write_finished_recording(case_directory / "film.ts", b"not media")
    shared_daemon.wait_for_recording(path, lambda result: result.recording)
    shared_daemon.client.send_announcement(Announcement(event="end", path=path, sport="skip"))
    shared_daemon.wait_for_recording(path, lambda result: result.recording.state == "skipped")
    assert run_example(path, 0) == (0, "none\n", "This recording was not analysed\n")


def test_feed_and_skip_prints_the_highlights_on_its_own_clock(shared_daemon, tmp_path):
    endpoints = [
        paths.build_ipc_endpoint(shared_daemon.runtime_dir, name)
        for name in (paths.FEED_SOCKET_NAME, paths.REQUEST_SOCKET_NAME)
    ]
    command = [compile_example("feed_and_skip", tmp_path), *endpoints, "from-c", "3600"]
    stereo_48k = np.repeat(generate_match_pcm(), 3 * 2).tobytes()
    output = subprocess.check_output(command, input=stereo_48k, timeout=TIMEOUT_S)
    expected_starts_s = [3600 + marker.start for marker in analyze_match_pcm().markers]
    assert [float(line) for line in output.split()] == pytest.approx(expected_starts_s, abs=0.5)
