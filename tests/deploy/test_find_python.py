"""`find-python`, which `make` and the README's install command use."""

import shutil
import subprocess
import sys

import pytest

from tests.support.requirements import PROJECT_DIR


@pytest.fixture
def bin_directory(tmp_path):
    """A PATH on which `python3` is another version."""
    for name in ("cat", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / "python3").symlink_to(shutil.which("false"))
    return tmp_path


def find_python(bin_directory, **variables):
    environment = {"PATH": str(bin_directory), "HOME": str(bin_directory), **variables}
    return subprocess.run([PROJECT_DIR / "find-python"], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("location", ["python3.14", ".pyenv/versions/3.14.2/bin/python3"])
def test_the_required_version_is_found_whatever_python3_is(bin_directory, location):
    (interpreter := bin_directory / location).parent.mkdir(parents=True, exist_ok=True)
    interpreter.symlink_to(sys.executable)
    assert find_python(bin_directory).stdout == f"{interpreter}\n"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({}, "uv python install 3.14"), ({"PYTHON": "python3"}, "PYTHON=python3 is not")],
)
def test_a_missing_interpreter_is_explained_in_one_line(bin_directory, variables, expected):
    result = find_python(bin_directory, **variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert expected in result.stderr
