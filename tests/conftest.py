import os

import pytest
from hypothesis import settings

from benchmarks.harness.programs import MissingProgramError
from tests.support.requirements import skip_missing

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tests start hundreds of Python processes; without bytecode each would compile its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def skip_on_missing_program():
    """Wrap a hook, so that a program that the harness cannot find is treated as by `require_program`."""
    try:
        return (yield)
    except MissingProgramError as error:
        skip_missing(f"the program {error.name}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from skip_on_missing_program())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from skip_on_missing_program())


@pytest.fixture(scope="session")
def models():
    from highlightd.models import load_models

    return load_models()
