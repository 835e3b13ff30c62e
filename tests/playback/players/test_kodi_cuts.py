import pytest

from tests.playback.helpers import approx_position, perform_actions
from tests.support.fake_catalog import make_marker


@pytest.fixture
def recording_with_cuts(catalog, recording_path, tmp_path):
    path = tmp_path / "match.ts"
    path.symlink_to(recording_path)
    path.with_suffix(".edl").write_bytes(b"\xef\xbb\xbf## adverts\r\n\r\n0:20 0:00:40.0 0\r\n95\t100\t3\r\n")
    catalog.add_recording(path, [make_marker(1, 10), make_marker(2, 45), make_marker(3, 70)])
    return path


@pytest.mark.parametrize("fixture_name", ["kodi", pytest.param("real_kodi", marks=pytest.mark.soak)])
def test_clock_excludes_edl_cuts(catalog, recording_with_cuts, request, fixture_name):
    kodi = request.getfixturevalue(fixture_name)
    kodi.length_s = 100
    kodi.open(recording_with_cuts)
    kodi.seek(30)
    assert perform_actions(catalog, kodi, "next") == [70]
    assert kodi.get_position_s() == approx_position(50)


def test_cuts_written_after_playback_started_are_ignored(catalog, recording_with_cuts, kodi):
    kodi.length_s = 120
    kodi.open(recording_with_cuts)
    kodi.seek(30)
    assert perform_actions(catalog, kodi, "next") == [45]
    assert kodi.get_position_s() == approx_position(45)
