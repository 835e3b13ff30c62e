"""WebVTT chapters, read back by ffprobe."""

from highlightd.exports.formats.registry import get_default_sidecar_path
from tests.exports.sidecar_samples import FOREIGN_CONTENT, run_ffprobe
from tests.support.fake_catalog import make_marker


def test_ffprobe_reads_the_cues(export_sidecar, recording):
    get_default_sidecar_path("webvtt", recording).write_bytes(FOREIGN_CONTENT["webvtt"])
    path = export_sidecar("webvtt", [make_marker(1, 14.2), make_marker(2, 3700)])
    cues = run_ffprobe(path, "-show_packets")["packets"]
    timings = [(float(cue["pts_time"]), float(cue["duration_time"])) for cue in cues]
    assert timings == [(14.2, 6), (30, 10), (3700, 6)]
