"""Seeking in real mpv: timestamp discontinuities, distant key frames and part files."""

import pytest

from benchmarks.harness.mpv import MpvProcess
from highlightd.playback.controller import PlaybackController
from highlightd.playback.errors import ActionRejectedError
from highlightd.playback.settings import PlaybackSettings
from tests.playback.helpers import approx_position, perform_actions
from tests.playback.players.conftest import add_concatenated_recording
from tests.support.fake_catalog import generate_tone, make_marker, mux_mono_recording, read_anchors
from tests.support.playback_fixtures import require_current_mpv


@pytest.mark.parametrize(
    ("first_offset_s", "second_offset_s", "start_s"),
    [(100, 170, 90), (100, 2000, 60), (2000, 100, 60), (100, 110, 60), (140, 100, 60)],
    ids=["gap", "far-forward", "far-back", "overlapping", "before-the-start"],
)
def test_seek_is_correct_after_a_timestamp_discontinuity(
    catalog, mpv, segments, tmp_path, first_offset_s, second_offset_s, start_s
):
    markers = [make_marker(1, 20), make_marker(2, start_s), make_marker(3, start_s + 10)]
    path = add_concatenated_recording(catalog, tmp_path, segments, first_offset_s, second_offset_s, markers)
    mpv.open(path)
    for expected_s, size_fraction in [(20, 20 / 80), (start_s, 60 / 80), (start_s + 10, 70 / 80)]:
        assert perform_actions(catalog, mpv, "next") == [expected_s]
        mpv.get_position_s()
        assert mpv.get_property("stream-pos") / path.stat().st_size == pytest.approx(
            size_fraction, abs=1.5 / 80
        )
    assert perform_actions(catalog, mpv, "next", "previous") == [None, start_s]


@pytest.mark.parametrize("key_frame_interval", [60, 250])
def test_seek_is_exact_between_distant_key_frames(catalog, mpv, tmp_path, key_frame_interval):
    encoding = ["-c:v", "libx264", "-preset", "ultrafast", "-g", key_frame_interval]
    path = mux_mono_recording(generate_tone(60), tmp_path / "match.ts", options=encoding)
    catalog.add_recording(
        path, [make_marker(1, 21.8), make_marker(2, 41.0)], anchors=read_anchors(path), duration=60
    )
    mpv.open(path)
    for start_s in (21.8, 41.0):
        assert perform_actions(catalog, mpv, "next") == [start_s]
        assert mpv.get_position_s() == pytest.approx(start_s, abs=0.3)
    mpv.open(path)
    assert mpv.get_property("hr-seek-demuxer-offset") == 0


def test_clock_is_relative_to_the_open_vdr_part(catalog, mpv, segments, tmp_path):
    directory = tmp_path / "2026-05-01.20.00.1-0.rec"
    directory.mkdir()
    (directory / "00001.ts").write_bytes(segments[100])
    (directory / "00002.ts").write_bytes(segments[140])
    catalog.add_recording(
        directory, [make_marker(1, 20), make_marker(2, 60)], anchors=read_anchors(directory)
    )
    mpv.open(directory / "00002.ts")
    assert perform_actions(catalog, mpv, "next") == [60]
    assert mpv.get_position_s() == approx_position(20)
    with pytest.raises(ActionRejectedError, match="only one file"):
        perform_actions(catalog, mpv, "previous")


@pytest.mark.soak
@pytest.mark.parametrize("options", [[], ["--aid=no"]], ids=["audio", "no-audio"])
def test_current_mpv_advances_after_timestamps_jump_before_the_start(catalog, segments, tmp_path, options):
    markers = [make_marker(1, 20), make_marker(2, 50), make_marker(3, 70)]
    path = add_concatenated_recording(catalog, tmp_path, segments, 140, 100, markers)
    with MpvProcess(*options, program=require_current_mpv()) as mpv:
        mpv.open(path)
        assert perform_actions(catalog, mpv, "next", "next") == [20, 50]
        assert mpv.get_position_s() == 0
        assert perform_actions(catalog, mpv, "next", "next", "previous") == [70, None, 50]


@pytest.fixture
def enigma2_path(catalog, segments, tmp_path, request):
    path = tmp_path / "match.ts"
    path.write_bytes(segments[getattr(request, "param", 100)])
    path.with_name("match.ts.001").write_bytes(segments[140])
    catalog.add_recording(
        path, [make_marker(1, 20), make_marker(2, 60)], anchors=read_anchors(path), duration=80
    )
    return path


@pytest.mark.parametrize("enigma2_path", [100, 2000], indirect=True, ids=["continuous", "backward-jump"])
def test_enigma2_parts_play_as_one_recording(catalog, mpv, enigma2_path):
    controller = PlaybackController(catalog.backend, PlaybackSettings(**mpv.settings))
    controller.open_recording(enigma2_path)
    controller.set_paused(True)
    for action, expected_s in [("next", 20), ("next", 60), ("previous", 20)]:
        assert controller.perform_action(action).position_s == expected_s
        mpv.get_position_s()
        size_fraction = mpv.get_property("stream-pos") / mpv.get_property("file-size")
        assert size_fraction == pytest.approx(expected_s / 80, abs=2 / 80)


@pytest.mark.parametrize(
    ("name", "target_s", "refused_action"), [("match.ts", 20, "next"), ("match.ts.001", 60, "previous")]
)
def test_one_enigma2_part_allows_only_its_own_highlights(
    catalog, mpv, enigma2_path, name, target_s, refused_action
):
    mpv.open(enigma2_path.with_name(name))
    assert perform_actions(catalog, mpv, "next") == [target_s]
    assert mpv.get_position_s() == approx_position(20)
    with pytest.raises(ActionRejectedError, match="only one file"):
        perform_actions(catalog, mpv, refused_action)
