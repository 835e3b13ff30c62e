from functools import partial

import pytest

from benchmarks.harness.daemon import DaemonProcess
from benchmarks.harness.http_client import HttpClient
from benchmarks.harness.kodi import find_free_port
from highlightd.web.link import read_link
from tests.addons.helpers import SHARE_URL, TOKEN
from tests.support.playback_fixtures import get_highlight_starts_s, install_match


@pytest.fixture(scope="package")
def daemon(tmp_path_factory):
    """A daemon with a token-protected HTTP interface, which has analysed `match.ts`."""
    directory = tmp_path_factory.mktemp("addons").resolve()
    (directory / "token").write_text(TOKEN)
    config = f"""
        [http]
        port = {find_free_port()}
        token_file = "{directory / "token"}"
        [playback]
        paths = {{ "{SHARE_URL}" = "{directory / "recordings"}" }}
    """
    process = DaemonProcess(directory, config=config)
    path = install_match(process.watch_dir / "match.ts")
    with process:
        process.wait_until_done(path)
        yield process


@pytest.fixture
def http(daemon):
    with HttpClient(read_link(daemon.runtime_dir)) as client:
        client.open_response = partial(client.open_response, Authorization=f"Bearer {TOKEN}")
        yield client


@pytest.fixture
def match_path(daemon):
    """The analysed match. Its corrections are undone after the test."""
    path = daemon.watch_dir / "match.ts"
    yield path
    for _ in daemon.client.get_corrections(path):
        daemon.client.undo_correction(path)


@pytest.fixture
def starts_s(daemon, match_path):
    return get_highlight_starts_s(daemon.client.markers(match_path))
