import pytest

from benchmarks.harness.daemon import DaemonProcess


@pytest.fixture(scope="package")
def feed_daemon(tmp_path_factory):
    """One daemon for this package. A feed ends only when its sender says so, even on a loaded machine."""
    config = "[[rules]]\nmatch = 'Shopping*'\nsport = 'skip'"
    with DaemonProcess(
        tmp_path_factory.mktemp("feed-daemon"), config=config, limits={"idle_s": 300}
    ) as daemon:
        yield daemon
