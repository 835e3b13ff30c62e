"""The contracts of `MarkerSource` and `PlayerStateStore`, for the daemon's backend and the local one."""

import pytest

from benchmarks.harness.daemon import DaemonProcess
from highlightd.client import Client
from highlightd.playback.backends.daemon import DaemonMarkerSource
from highlightd.playback.backends.local import LocalAnalysisOptions, LocalMarkerSource, select_backend
from highlightd.playback.errors import UnknownRecordingError
from highlightd.playback.settings import PlaybackSettings, fetch_playback_settings
from highlightd.selection import filter_by_score
from highlightd.settings import AnalysisSettings
from highlightd.viewer_schema import DigestState, JumpState, PlayerState
from tests.support.playback_fixtures import install_match

CONFIG = """
[playback]
mpv = "{directory}/mpv.sock"
paths = {{ "smb://nas/tv" = "{directory}" }}
threshold = 0.3
lead_in_s = 4
every_point = true
digest_minutes = 7
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    directory = tmp_path_factory.mktemp("daemon")
    with DaemonProcess(directory, config=CONFIG.format(directory=directory)) as process:
        yield process


@pytest.fixture(scope="module")
def match(daemon):
    return daemon.wait_until_done(install_match(daemon.watch_dir / "match.ts"))


@pytest.fixture(scope="module", params=[DaemonMarkerSource, LocalMarkerSource])
def backend(request, daemon, match):
    options = LocalAnalysisOptions(AnalysisSettings(), None, is_required=request.param is LocalMarkerSource)
    backend = select_backend(match.recording.path, daemon.client, options, follow=False)
    assert isinstance(backend.marker_source, request.param)
    return backend


def test_marker_source_returns_the_analysis_result(backend, match):
    result = backend.marker_source.get_markers(match.recording.path)
    assert result.markers == match.markers
    assert (result.recording.state, result.recording.live) == ("done", False)
    assert backend.marker_source.list_recordings() == [result.recording]


def test_marker_source_rejects_an_unknown_path(backend, daemon, tmp_path):
    for directory in (daemon.watch_dir, tmp_path):
        with pytest.raises(UnknownRecordingError, match=r"missing\.ts"):
            backend.marker_source.get_markers(directory / "missing.ts")


def test_state_store_merges_changes_per_player(backend):
    store = backend.state_store
    fields = {
        "jump": JumpState(1, 10.0, 2, 1000.0, [4.0], in_progress=True),
        "resolved_pvr_item": ("pvr://recordings/1.pvr", b"/tv/F\xfcrth.ts"),
    }
    digest = DigestState(1, 1000.0, 4.0, {"top": 3})
    store.update_state("first", digest=digest, **fields)
    assert store.load_state("first") == PlayerState(digest=digest, **fields)
    store.update_state("first", digest=None, threshold=0.2)
    assert store.load_state("first") == PlayerState(threshold=0.2, **fields)
    assert store.load_state("second") == PlayerState()


def test_local_analysis_applies_the_daemons_corrections(daemon, match):
    path, marker = match.recording.path, filter_by_score(match.markers)[0]
    daemon.client.reject_highlight(path, marker_id=marker.id)
    options = LocalAnalysisOptions(AnalysisSettings(), None, is_required=True)
    backend = select_backend(path, daemon.client, options, follow=False)
    daemon.client.undo_correction(path)
    assert (
        filter_by_score(backend.marker_source.get_markers(path).markers) == filter_by_score(match.markers)[1:]
    )


def test_local_backend_is_selected_without_a_daemon(match, tmp_path):
    options = LocalAnalysisOptions(AnalysisSettings(), None, is_required=False)
    with Client(tmp_path) as client:
        backend = select_backend(match.recording.path, client, options, follow=False)
    assert isinstance(backend.marker_source, LocalMarkerSource)


def test_fetched_playback_settings_equal_the_configuration(daemon):
    assert fetch_playback_settings(daemon.client) == PlaybackSettings(
        mpv=f"{daemon.directory}/mpv.sock",
        paths={"smb://nas/tv": str(daemon.directory)},
        threshold=0.3,
        lead_in_s=4,
        every_point=True,
        digest_minutes=7,
    )
