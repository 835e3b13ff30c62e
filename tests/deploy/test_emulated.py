"""The packages' contents under qemu: each on an old processor of its kind."""

import re

import pytest

from benchmarks.harness.broadcast import SimulatedRecorder
from benchmarks.harness.daemon import DaemonProcess
from deploy.build_support import PREFIX, SITE_PACKAGES
from deploy.emulation import create_emulated_python, unpack_with_dependencies
from highlightd.settings import METHODS
from tests.deploy import builds
from tests.support.requirements import require_program

pytestmark = pytest.mark.soak
EMULATORS = {
    "arm64": ("qemu-aarch64", "cortex-a53", "cortex-a53"),
    "amd64": ("qemu-x86_64", "Nehalem", "x86-64"),
    "armhf": ("qemu-arm", "cortex-a9", "armv7-neon"),
}
"""For each architecture: the emulator, its model, and the variant of the kernels that must be chosen."""
# sounddevice itself would load PortAudio, which the package only suggests.
IMPORT_EVERYTHING = """
import importlib, pkgutil, _sounddevice, highlightd, tqdm
names = [module.name for module in pkgutil.walk_packages(highlightd.__path__, "highlightd.")]
print(len([importlib.import_module(name) for name in names if ".training." not in name and "__" not in name]))
"""
LIST_LOADED_LIBRARIES = """
import sqlite3, ssl, av, soxr, zmq
from highlightd.detect.detector import warm_up_detectors
from highlightd.models import load_models

warm_up_detectors(load_models())
print(sqlite3.sqlite_version, *{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
"""


@pytest.fixture(scope="module")
def get_root(build_once, get_package):
    def unpack(architecture):
        package = get_package(architecture)
        return (
            build_once(f"{architecture}-root", lambda directory: unpack_with_dependencies(package, directory))
            / "root"
        )

    return unpack


@pytest.fixture(scope="module", params=EMULATORS)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def python(get_root, architecture):
    qemu, model, _ = EMULATORS[architecture]
    return [create_emulated_python(get_root(architecture), [require_program(qemu), "-cpu", model]), "-I"]


def test_fixed_point_results_are_bit_identical(python, architecture, calls_file, jit_results):
    replayed = builds.replay_calls(python, calls_file)
    assert replayed["cpu"] == EMULATORS[architecture][2]
    builds.assert_identical(replayed, jit_results, builds.list_fixed_point_entry_points())
    builds.assert_network_agrees(replayed, jit_results)


@pytest.mark.parametrize("method", METHODS)
def test_markers_agree(python, jit_venv, match, method):
    builds.assert_markers_agree(
        builds.run_analysis([*python, "-m", "highlightd"], match, "--method", method)["markers"],
        builds.run_analysis([jit_venv / "bin/highlightd"], match, "--method", method)["markers"],
    )


def test_the_daemon_marks_a_growing_recording(python, match, tmp_path):
    with DaemonProcess(tmp_path, program=[*python, "-m", "highlightd"]) as daemon:
        path = daemon.watch_dir / "match.ts"
        with SimulatedRecorder(match, path, duration_s=builds.DURATION_S, speed=10) as recorder:
            recorder.join()
        actual = daemon.wait_for_recording(
            path, lambda actual: actual.recording.duration > builds.DURATION_S - 1
        )
        assert daemon.client.get_status().kernels == "aot"
    builds.assert_marks_the_goals(
        [{"start": m.start, "end": m.end, "score": m.score} for m in actual.markers]
    )


def test_the_arm_kernels_use_neon(get_root):
    (module,) = (get_root("arm64") / SITE_PACKAGES / "highlightd_kernels").glob("*.so")
    code = builds.run_command(require_program("aarch64-linux-gnu-objdump"), "--disassemble", module).decode()
    assert len(re.findall(r"\bfmla\s+v\d+\.4s", code)) > 50
    assert len(re.findall(r"\b(?:smlal|smull|mla)2?\s+v\d+\.(?:4s|2d)", code)) > 10


def test_every_library_is_bundled_and_sqlite_has_no_wal_race(python):
    sqlite_version, *libraries = builds.run_command(*python, "-c", LIST_LOADED_LIBRARIES).decode().split()
    assert tuple(map(int, sqlite_version.split("."))) >= (3, 51, 3)
    assert any(path.endswith("/libc.so.6") for path in libraries)
    assert [path for path in libraries if f"/{PREFIX}/" not in path] == []


def test_every_module_finds_its_imports(python):
    assert int(builds.run_command(*python, "-c", IMPORT_EVERYTHING)) > 100
