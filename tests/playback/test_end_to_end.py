"""End to end: a growing recording, the daemon, a remote control key and a player."""

import json

import pytest

from benchmarks.harness.broadcast import SimulatedRecorder
from benchmarks.harness.daemon import DaemonProcess, wait_until
from benchmarks.harness.remotes import FakeLircd
from tests.support.playback_fixtures import MATCH_DURATION_S, get_highlight_starts_s, get_match_file


def test_lirc_key_seeks_to_a_marker_of_a_growing_recording(any_player, tmp_path):
    ((player_key, address),) = any_player.settings.items()
    data, remainder_path = get_match_file().read_bytes(), tmp_path / "rest"
    initial_bytes, appended_until = (int(len(data) * time_s / MATCH_DURATION_S) for time_s in (12, 85))
    remainder_path.write_bytes(data[appended_until:])
    with FakeLircd() as lircd:
        config = f"[playback]\n{player_key} = {json.dumps(address)}\n[remote]\nlirc = {json.dumps(str(lircd.path))}"
        with DaemonProcess(tmp_path, config=config, limits={"idle_s": 120}) as daemon:
            path = daemon.watch_dir / "match.ts"
            path.write_bytes(data[:initial_bytes])
            any_player.open(path)
            with path.open("ab") as file:
                file.write(data[initial_bytes:appended_until])
            with SimulatedRecorder(
                remainder_path, path, duration_s=MATCH_DURATION_S - 85, speed=0.2
            ) as recorder:
                result = daemon.wait_for_recording(path, lambda result: result.recording.duration >= 84)
                first_s, second_s = get_highlight_starts_s(result)
                for key, expected_s in [("BLUE", first_s), ("BLUE", second_s), ("YELLOW", first_s)]:
                    lircd.press_key(f"KEY_{key}", repeats=2)
                    target = pytest.approx(expected_s, abs=0.6)
                    wait_until(
                        lambda target=target: any_player.get_position_s() == target, lambda: daemon.log
                    )
                # A command without flags uses the daemon's [playback] table and the same undo stack.
                assert daemon.run_cli("back").stdout == "Back\n"
                wait_until(lambda: any_player.get_position_s() == pytest.approx(second_s, abs=0.6))
                assert recorder.is_alive()
                assert daemon.client.markers(path).recording.live
            assert daemon.stop() == 0
