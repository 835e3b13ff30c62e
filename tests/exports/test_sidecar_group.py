"""Which recording owns a sidecar, and when highlightd's entries are withdrawn from it."""

import pytest
from msgspec.structs import replace

from highlightd.exports.request import ExportRequest
from highlightd.exports.sidecar_group import SidecarGroup
from highlightd.exports.sidecar_writer import get_fingerprint
from highlightd.protocol import Recording
from tests.exports.sidecar_samples import COMSKIP_WITH_ADVERT
from tests.support.fake_catalog import make_marker


@pytest.fixture
def group():
    return SidecarGroup()


@pytest.fixture
def match(recording):
    return Recording(id=1, path=recording, state="done", duration=100.0)


@pytest.fixture
def synchronize(group, tmp_path):
    """Run enough passes to settle. A recording's one highlight starts at ten times its id."""

    def build_request(path, owner):
        return ExportRequest(path, [make_marker(1, owner.id * 10)] if owner else [], [], tmp_path / "state")

    def run_passes(*recordings, formats=("sm", "edl", "cuts")):
        for _ in range(3):
            group.synchronize_sidecars(recordings, formats, build_request, retry_errors=False)

    return run_passes


def read_marker_times_s(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [float(line.split()[1]) for line in lines if line.endswith("\t2")]


def test_shared_sidecar_belongs_to_the_first_usable_recording(synchronize, group, match):
    remux = replace(match, id=2, path=match.path.copy(match.path.with_suffix(".mkv")))
    edl_path = match.path.with_suffix(".edl")
    synchronize(remux, match)
    fingerprint = get_fingerprint(edl_path)
    synchronize(match, replace(remux, revision=1))
    assert (read_marker_times_s(edl_path), get_fingerprint(edl_path)) == ([10], fingerprint)
    assert not group.needs_recheck
    assert len(list(edl_path.parent.glob("*.cuts"))) == 2
    synchronize(replace(match, state="skipped"), remux)
    assert read_marker_times_s(edl_path) == [20]


@pytest.mark.parametrize("change", ["skipped", "deleted", "replaced"])
def test_only_own_entries_are_withdrawn(synchronize, group, match, change):
    edl_path = match.path.with_suffix(".edl")
    edl_path.write_text("60 90 3\n")
    synchronize(match)
    assert read_marker_times_s(edl_path) == [10]
    if change == "skipped":
        synchronize(replace(match, state="skipped"))
    else:
        match.path.unlink()
        group.former_paths = (match.path,)
        if change == "replaced":
            match.path.write_bytes(b"a film")
        synchronize(*[replace(match, id=2, state="skipped")] * (change == "replaced"))
    assert edl_path.read_text() == "60 90 3\n"
    assert (list(edl_path.parent.glob("*.cuts")), group.former_paths) == ([], ())


def test_sidecars_are_kept_while_their_recording_awaits_reanalysis(synchronize, match):
    synchronize(match)
    synchronize(replace(match, id=2, state="waiting", duration=0.0))
    assert read_marker_times_s(match.path.with_suffix(".edl")) == [10]


def test_export_waits_for_an_open_writer_and_falls_back_to_sm(synchronize, match):
    edl_path, sm_path = map(match.path.with_suffix, (".edl", ".sm"))
    with edl_path.open("w") as comskip_file:
        synchronize(match)
        assert read_marker_times_s(sm_path) == [10]
        comskip_file.write("60 90 3\n")
    synchronize(match)
    assert (edl_path.read_text(), sm_path.exists()) == ("60 90 3\n9.013\t10.000\t2\n", False)


@pytest.mark.parametrize("comskip_suffixes", [(), (".edl",), (".txt",), (".txt", ".edl")], ids=str)
@pytest.mark.parametrize("formats", [("sm", "edl"), ("sm",)], ids=str)
def test_tvheadend_reads_each_marker_once(synchronize, match, comskip_suffixes, formats):
    for suffix in comskip_suffixes:
        match.path.with_suffix(suffix).write_bytes(COMSKIP_WITH_ADVERT if suffix == ".txt" else b"2 98 3\n")
    synchronize(match, formats=formats)
    read_suffixes = [".sm"] if ".txt" in comskip_suffixes else [".sm", ".edl"]
    assert [
        time_s for suffix in read_suffixes for time_s in read_marker_times_s(match.path.with_suffix(suffix))
    ] == [10]
