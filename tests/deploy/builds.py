"""Install the project outside the checkout, and compare the results of two builds."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from highlightd.markers import DEFAULT_THRESHOLD
from highlightd_kernels.registry import discover_entry_points
from tests.deploy import calls

DURATION_S, GOALS_S = 70, (20, 50)
# Each of these variables would override the code of the build under test.
CLEARED_VARIABLES = dict.fromkeys(("HIGHLIGHTD_COMPILED_DIR", "OPENBLAS_CORETYPE", "PYTHONPATH"), "")


def run_command(*command, cwd="/", env=None, **options):
    """Run `command` outside the checkout, and return its standard output."""
    environment = {name: value for name, value in os.environ.items() if name not in CLEARED_VARIABLES} | (
        env or {}
    )
    result = subprocess.run(list(map(str, command)), capture_output=True, cwd=cwd, env=environment, **options)
    assert result.returncode == 0, (
        f"{command} exited with {result.returncode}: {result.stderr.decode()[-3000:]}"
    )
    return result.stdout


def install_into_venv(requirement, directory, env=None):
    """Install `requirement` into a virtual environment that shares this one's libraries."""
    run_command(sys.executable, "-m", "venv", "--without-pip", directory)
    (find_site_packages(directory) / "shared_libraries.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run_command(directory / "bin/python", "-m", "pip", "install", *offline, requirement, env=env)


def find_site_packages(directory):
    return next(directory.glob("lib/python*/site-packages"))


def run_analysis(program, recording, *options, **process_options):
    return json.loads(
        run_command(*program, "analyze", recording, "--json", "--threshold=0", *options, **process_options)
    )


def replay_calls(python, calls_file):
    return calls.loads(run_command(*python, "-P", Path(calls.__file__), "replay", calls_file))


def assert_marks_the_goals(markers):
    strong = [marker for marker in markers if marker["score"] >= DEFAULT_THRESHOLD]
    for goal_s in GOALS_S:
        assert any(marker["start"] <= goal_s + 2 <= marker["end"] for marker in strong), (goal_s, markers)


def assert_markers_agree(actual, expected):
    """Processors round floats differently, which can move a score a little, and a limit by one step."""
    assert expected
    assert len(actual) == len(expected)
    for marker, reference in zip(actual, expected, strict=True):
        assert marker["score"] == pytest.approx(reference["score"], abs=0.02)
        for field in ("start", "peak", "end"):
            assert marker[field] == pytest.approx(reference[field], abs=0.5)


def assert_identical(actual, expected, names):
    different = [
        name
        for name in names
        if calls.dumps(actual["outcomes"][name]) != calls.dumps(expected["outcomes"][name])
    ]
    assert not different


def assert_network_agrees(actual, expected):
    """LiteRT gives the same bits everywhere; the C library on armhf rounds differently, by an int8 step or two."""
    if actual["runtime"] == expected["runtime"]:
        assert_identical(actual, expected, [calls.NETWORK])
    for actual_call, expected_call in zip(
        *(each["outcomes"][calls.NETWORK] for each in (actual, expected)), strict=True
    ):
        assert actual_call[0] == pytest.approx(expected_call[0], abs=0.05)


def list_fixed_point_entry_points():
    """Return the entry points that take and return only integers."""
    names = []
    for name, (_, signature) in discover_entry_points().items():
        if not any(float_type in signature for float_type in ("f4", "f8", "float")):
            names.append(name)
    for classifier in ("svm", "gmm", "hmm"):
        assert any(classifier in name for name in names)
    return names
