from contextlib import closing

import pytest

from tests.support.simulated_discovery import SimulatedDiscovery


@pytest.fixture
def system(tmp_path):
    """A started SimulatedDiscovery."""
    with closing(SimulatedDiscovery(tmp_path)) as simulated:
        yield simulated.start()
