import tomllib

from packaging.requirements import Requirement

from deploy.python_libraries import read_pins
from tests.support.requirements import PROJECT_DIR


def test_the_packages_pin_every_dependency_but_numba():
    project = tomllib.loads((PROJECT_DIR / "pyproject.toml").read_text())["project"]
    required = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    assert required.keys() - read_pins().keys() == {"numba"}
    assert all(version in required[name] for name, version in read_pins().items() if name in required)
