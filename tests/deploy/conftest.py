import fcntl
import os
import shutil
import sys

import pytest

from benchmarks.harness import broadcast
from deploy.build_support import copy_project
from highlightd.demo.match import generate_match
from tests.deploy import builds, calls
from tests.support.requirements import PROJECT_DIR, require_program


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """`build_once(name, populate)` returns a directory that `populate` wrote, shared by xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get_directory(name, populate):
        directory, done = shared / name, shared / f"{name}.done"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(directory, ignore_errors=True)
                directory.mkdir()
                populate(directory)
                done.touch()
        return directory

    return get_directory


@pytest.fixture(scope="session")
def match(build_once):
    samples = generate_match(builds.DURATION_S, builds.GOALS_S)
    return (
        build_once("match", lambda directory: broadcast.encode_recording(samples, directory / "match.ts"))
        / "match.ts"
    )


@pytest.fixture(scope="session")
def source(build_once):
    return build_once("source", copy_project)


@pytest.fixture(scope="session")
def jit_venv(build_once, source):
    """A `pip install` from a git URL on a machine without a C compiler."""

    def populate(directory):
        repository = shutil.copytree(source, directory / "repository")
        shutil.copy(PROJECT_DIR / ".gitignore", repository)
        git = [
            require_program("git"),
            "-C",
            repository,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
        ]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Test"]):
            builds.run_command(*git, *command)
        builds.install_into_venv(f"git+{repository.as_uri()}", directory / "venv", env={"CC": "missing-cc"})
        shutil.rmtree(repository)

    return build_once("from-git", populate) / "venv"


@pytest.fixture(scope="session")
def aot_venv(build_once, source):
    """A wheel, whose build compiles the kernels, installed."""
    require_program("cc")

    def populate(directory):
        copy = shutil.copytree(source, directory / "source")
        builds.run_command(sys.executable, "-m", "build", "--no-isolation", "--outdir", directory, copy)
        shutil.rmtree(copy)
        builds.install_into_venv(next(directory.glob("*.whl")), directory / "venv")

    return build_once("from-wheel", populate) / "venv"


@pytest.fixture(scope="session")
def calls_file(build_once, jit_venv, match):
    def populate(directory):
        # With no PATH, there is no compiler to be found.
        record = [jit_venv / "bin/python", "-P", calls.__file__, "record", match, directory / "calls"]
        builds.run_command(*record, env={"PATH": ""})

    return build_once("calls", populate) / "calls"


@pytest.fixture(scope="session")
def jit_results(jit_venv, calls_file):
    replayed = builds.replay_calls([jit_venv / "bin/python"], calls_file)
    assert (replayed["cpu"], replayed["runtime"]) == ("host", "ai_edge_litert")
    return replayed


@pytest.fixture(scope="session")
def get_package(build_once):
    def build(architecture):
        for program in ("apt-get", "patchelf"):
            require_program(program)
        command = [sys.executable, "-m", "deploy", architecture, "--output"]

        def populate(directory):
            builds.run_command(*command, directory, cwd=PROJECT_DIR, env={"TMPDIR": str(directory)})

        return next(build_once(architecture, populate).glob("*.deb"))

    return build
