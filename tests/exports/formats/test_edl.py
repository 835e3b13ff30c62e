"""EDL scene markers, their interaction with comskip, and their use in Kodi."""

import shutil

import pytest

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import RealKodi
from highlightd.errors import HighlightdError
from tests.exports.sidecar_samples import COMSKIP_HEADER, COMSKIP_WITH_ADVERT
from tests.support.fake_catalog import make_marker


def test_entries_are_scene_markers_that_end_at_each_highlight_start(export_sidecar):
    text = export_sidecar(
        "edl", [make_marker(1, 0), make_marker(2, 14.2), make_marker(3, 36_000)]
    ).read_text()
    assert text == "0.000\t0.987\t2\n13.213\t14.200\t2\n35999.013\t36000.000\t2\n"


def test_edl_never_hides_comskips_advert_list(export_sidecar, recording):
    comskip_path = recording.with_suffix(".txt")
    comskip_path.write_bytes(COMSKIP_HEADER)
    path = export_sidecar("edl")
    assert path.exists()
    comskip_path.write_bytes(COMSKIP_WITH_ADVERT)
    with pytest.raises(HighlightdError, match="would hide"):
        export_sidecar("edl")
    assert not path.exists()
    path.write_bytes(b"2.00\t98.36\t3")
    assert export_sidecar("edl").read_text().splitlines()[::2] == ["2.00\t98.36\t3", "49.013\t50.000\t2"]


@pytest.mark.soak
def test_kodi_seeks_to_the_scene_markers(export_sidecar, recording, playable_recording):
    shutil.copy(playable_recording, recording)
    recording.with_suffix(".edl").write_text("70\t75\t3\n")
    export_sidecar("edl")
    with RealKodi() as kodi:
        kodi.open(recording)
        for start_s in (14.2, 50):
            kodi.call("Input.ExecuteAction", action="nextscene")
            wait_until(lambda start_s=start_s: abs(kodi.get_position_s() - start_s) < 0.6)
