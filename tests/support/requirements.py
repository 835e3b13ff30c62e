"""Skips tests whose external requirements are missing. CI provides all of them, so there a test fails instead."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

PROJECT_DIR = Path(__file__).resolve().parents[2]
SHARED_DIR = Path(os.environ.get("HIGHLIGHTD_SHARED", PROJECT_DIR.parent / "shared"))


def skip_missing(requirement):
    """Skip the current test, or fail it if $CI is set."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {requirement}")
    pytest.skip(f"needs {requirement}")


def require_program(name):
    """Return the path of the executable `name`."""
    return shutil.which(name) or skip_missing(f"the program {name}")


def require_corpus():
    """Return the directory of the audio corpus."""
    directory = SHARED_DIR / "corpus"
    return directory if directory.is_dir() else skip_missing("the audio corpus (set HIGHLIGHTD_SHARED)")


def require_package(name):
    """Import and return the Python package `name`."""
    return import_module(name) if find_spec(name) else skip_missing(f"the Python package {name}")
