import pytest

from benchmarks.harness.kodi import RealKodi
from benchmarks.harness.mpv import MpvProcess
from tests.support.fake_catalog import FakeCatalog, generate_tone, mux_mono_recording
from tests.support.jellyfin import FakeJellyfin
from tests.support.kodi import FakeKodi


@pytest.fixture(scope="session")
def recording_path(tmp_path_factory):
    """A two-minute recording of a constant tone. Each test supplies its own markers."""
    return mux_mono_recording(generate_tone(120), tmp_path_factory.mktemp("recording") / "match.ts")


@pytest.fixture
def catalog():
    return FakeCatalog()


@pytest.fixture
def mpv():
    with MpvProcess() as player:
        yield player


@pytest.fixture
def kodi():
    with FakeKodi() as player:
        yield player


@pytest.fixture
def jellyfin(tmp_path):
    with FakeJellyfin(tmp_path) as server:
        yield server


@pytest.fixture
def real_kodi():
    with RealKodi() as player:
        yield player


@pytest.fixture(params=["mpv", "kodi"])
def player(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mpv", "kodi", pytest.param("real_kodi", marks=pytest.mark.soak)])
def any_player(request):
    return request.getfixturevalue(request.param)
