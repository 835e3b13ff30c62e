"""A daemon without hooks follows the programme guide of a growing recording."""

from itertools import batched

from benchmarks.harness.daemon import DaemonProcess
from tests.service.metadata.tables import build_eit, build_event, packetize
from tests.support.playback_fixtures import GOAL_TIMES_S, get_highlight_starts_s, get_match_file

START_TIME = 1_799_400_600


def insert_guide(packets, event):
    guide = b"".join(packetize(pid, b"\x00" + section) for pid, section in build_eit(1, event, event))
    return b"".join(guide + b"".join(batch) for batch in batched(packets, 200, strict=False))


def test_match_is_analysed_although_its_start_padding_was_skipped_as_news(tmp_path):
    content = get_match_file().read_bytes()
    packets = [content[offset : offset + 188] for offset in range(0, len(content), 188)]
    padding_count = len(packets) // 10
    with DaemonProcess(tmp_path) as daemon:
        path = daemon.watch_dir / "1001.ts"
        with path.open("wb", buffering=0) as file:
            file.write(insert_guide(packets[:padding_count], build_event("News", 0x21, START_TIME - 1800)))
            daemon.wait_for_recording(path, lambda result: result.recording.state == "skipped")
            file.write(insert_guide(packets[padding_count:], build_event("Final", 0x43, START_TIME)))
            result = daemon.wait_for_recording(path, lambda result: result.recording.duration > 120)
    recording = result.recording
    assert (recording.title, recording.sport, recording.start_time) == ("Final", "soccer", START_TIME)
    assert len(get_highlight_starts_s(result)) == len(GOAL_TIMES_S)
