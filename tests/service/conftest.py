import pytest

from benchmarks.harness.daemon import DaemonProcess


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    """One daemon for the tests that neither stop it nor inject faults. Each writes to its `case_directory`."""
    with DaemonProcess(tmp_path_factory.mktemp("shared-daemon")) as daemon:
        yield daemon


@pytest.fixture
def case_directory(shared_daemon):
    """A new subdirectory of the shared daemon's watched directory."""
    path = shared_daemon.watch_dir / f"case-{len(list(shared_daemon.watch_dir.iterdir()))}"
    path.mkdir()
    return path
