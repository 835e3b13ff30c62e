"""FFmetadata chapters, read back by ffprobe and mpv."""

import pytest

from benchmarks.harness.mpv import MpvProcess
from highlightd.exports.formats.registry import get_default_sidecar_path
from tests.exports.sidecar_samples import FOREIGN_CONTENT, run_ffprobe
from tests.support.fake_catalog import make_marker


def test_ffprobe_and_mpv_read_the_chapters(export_sidecar, recording, playable_recording):
    path = get_default_sidecar_path("ffmetadata", recording)
    path.write_bytes(FOREIGN_CONTENT["ffmetadata"].replace(b"\r", b""))
    export_sidecar("ffmetadata", [make_marker(1, 14.2), make_marker(2, 50, length_s=20), make_marker(3, 60)])
    chapters = run_ffprobe(path, "-show_chapters")["chapters"]
    spans = [(float(chapter["start_time"]), float(chapter["end_time"])) for chapter in chapters]
    assert spans == [(14.2, 20.2), (30, 40), (50, 60), (60, 66)]
    with MpvProcess(f"--chapters-file={path}") as mpv:
        mpv.open(playable_recording)
        chapters = mpv.get_property("chapter-list")
    starts_s = [chapter["time"] for chapter in chapters if chapter["title"] == "Highlight"]
    assert starts_s == pytest.approx([14.2, 50, 60])
