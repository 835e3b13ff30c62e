"""VDR marks, verified with VDR's own indexer and cutter."""

import struct
import subprocess

import pytest

from highlightd.errors import HighlightdError
from tests.support.fake_catalog import generate_tone, mux_mono_recording, read_anchors
from tests.support.requirements import require_program


def run_vdr(video_directory, *arguments):
    directory_options = [f"--{name}={video_directory}" for name in ("video", "config", "cachedir")]
    command = [require_program("vdr"), *directory_options, "--log=0", *arguments]
    subprocess.run(command, check=True, capture_output=True)


@pytest.fixture
def vdr_recording(tmp_path):
    """Two parts with a 10 s reception gap between them, so that frame counts and timestamps differ."""
    directory = tmp_path / "video" / "Match" / "2026-05-01.20.00.1-0.rec"
    directory.mkdir(parents=True)
    for part_name, duration_s, offset_s in [("00001.ts", 30, 0), ("00002.ts", 40, 40)]:
        mux_mono_recording(generate_tone(duration_s), directory / part_name, offset_s=offset_s)
    (directory / "info").write_text("T Match\nF 25\n")
    run_vdr(directory.parents[1], f"--genindex={directory}")
    return directory


def test_cutter_keeps_exactly_the_highlights(export_sidecar, vdr_recording):
    marks_path = export_sidecar("vdr", recording=vdr_recording, anchors=read_anchors(vdr_recording))
    assert marks_path == vdr_recording / "marks"
    run_vdr(vdr_recording.parents[1], f"--edit={vdr_recording}")
    (edited_recording,) = vdr_recording.parents[1].glob("%Match/*.rec")
    frame_count = (edited_recording / "index").stat().st_size // struct.calcsize("<Q")
    assert frame_count / 25 == pytest.approx(12, abs=2)
    mark_times_s = [
        int(line[2:4]) * 60 + int(line[5:7]) + int(line[8:10]) / 25
        for line in marks_path.read_text().splitlines()
    ]
    assert mark_times_s == pytest.approx([14.2, 20.2, 40, 46], abs=0.9)


@pytest.mark.parametrize(
    "edit_marks",
    [lambda text: text + "0:01:00.00\n", lambda text: "0:00:01.00" + text[10:]],
    ids=["added", "moved"],
)
def test_marks_edited_by_the_viewer_are_not_modified(export_sidecar, vdr_recording, edit_marks):
    marks_path = export_sidecar("vdr", recording=vdr_recording, anchors=read_anchors(vdr_recording))
    marks_path.write_text(edited_text := edit_marks(marks_path.read_text()))
    with pytest.raises(HighlightdError, match="viewer's or markad's"):
        export_sidecar("vdr", [], recording=vdr_recording)
    assert marks_path.read_text() == edited_text
