import pytest

from tests.service.catalog.state_directory import StateDirectory


@pytest.fixture
def state(tmp_path):
    state_directory = StateDirectory(tmp_path)
    yield state_directory
    state_directory.close()
