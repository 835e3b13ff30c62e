import pytest

from benchmarks.harness.browser import PHONE_CONTEXT_OPTIONS, launch_chromium
from benchmarks.harness.daemon import DaemonProcess, wait_until
from benchmarks.harness.http_client import HttpClient
from benchmarks.harness.large_catalog import seed_known_recordings
from benchmarks.harness.mpv import MpvProcess
from highlightd.web.link import read_link
from tests.support.kodi import FakeKodi
from tests.support.playback_fixtures import install_match

TITLE = "<img src=x onerror=alert(1)> & 'United'"
SEEDED_MATCH_COUNT = 124
FILM_COUNT = 100


@pytest.fixture(scope="package")
def mpv_process():
    with MpvProcess() as player:
        yield player


@pytest.fixture(scope="package")
def fake_kodi():
    with FakeKodi() as player:
        yield player


@pytest.fixture(scope="package")
def daemon(tmp_path_factory, mpv_process, fake_kodi):
    """A daemon that serves HTTP, and whose newest recordings are skipped films."""
    config = f"""
        [http]
        port = 0
        [playback.players.study]
        mpv = "{mpv_process.socket_path}"
        [playback.players.lounge]
        kodi = "{fake_kodi.settings["kodi"]}"
        [[rules]]
        match = "Film *"
        sport = "skip"
    """
    process = DaemonProcess(tmp_path_factory.mktemp("daemon"), config=config)
    seed_known_recordings(process, SEEDED_MATCH_COUNT)
    for index in range(FILM_COUNT):
        path = process.watch_dir / f"Film {index}.ts"
        path.write_text(f"film {index}")
    with process:
        yield process


@pytest.fixture(scope="package")
def service_url(daemon):
    return read_link(daemon.runtime_dir)


@pytest.fixture(scope="package")
def match(daemon):
    return daemon.wait_until_done(install_match(daemon.watch_dir / f"{TITLE}.ts"))


@pytest.fixture
def mpv(mpv_process, match):
    mpv_process.set_paused(True)
    mpv_process.open(match.recording.path)
    yield mpv_process
    mpv_process.send_command("stop")
    wait_until(lambda: mpv_process.get_property("idle-active"), "mpv to stop")


@pytest.fixture
def kodi(fake_kodi, match):
    fake_kodi.set_paused(True)
    fake_kodi.open(match.recording.path)
    yield fake_kodi
    fake_kodi.item = None


@pytest.fixture(scope="package")
def browser():
    with launch_chromium() as instance:
        yield instance


@pytest.fixture
def page(browser):
    with browser.new_context(**PHONE_CONTEXT_OPTIONS) as context:
        errors = []
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("dialog", errors.append)
        yield page
        assert errors == []


@pytest.fixture
def http(service_url):
    with HttpClient(service_url) as client:
        yield client
