"""A wheel and a git URL both run outside the checkout, the first compiled ahead of time and the second not."""

import pytest

from benchmarks.harness.daemon import DaemonProcess, wait_until
from highlightd.protocol import MarkerChanged
from highlightd.settings import METHODS
from tests.deploy import builds

PRINT_KERNEL_MODE = """
import sys
from highlightd import models
from highlightd.detect.detector import warm_up_detectors
from highlightd_kernels.loader import kernels

warm_up_detectors(models.load_models())
kernels.load_all()
has_llvm = "numba" in sys.modules or "llvmlite" in sys.modules
print(kernels.mode, has_llvm, models.BUNDLED_MODELS_DIRECTORY.is_relative_to(sys.prefix))
"""


@pytest.mark.usefixtures("calls_file")
@pytest.mark.parametrize("method", METHODS)
def test_compiled_kernels_give_the_markers_of_jit(aot_venv, jit_venv, match, method):
    ahead, just_in_time = (
        builds.run_analysis([venv / "bin/highlightd"], match, "--method", method, env={"PATH": ""})
        for venv in (aot_venv, jit_venv)
    )
    builds.assert_markers_agree(ahead["markers"], just_in_time["markers"])
    assert ahead["curve"]["values"] == pytest.approx(just_in_time["curve"]["values"], abs=0.02)


def test_compiled_kernels_load_no_llvm(aot_venv):
    assert builds.run_command(aot_venv / "bin/python", "-c", PRINT_KERNEL_MODE).split() == [
        b"aot",
        b"False",
        b"True",
    ]


@pytest.mark.usefixtures("calls_file")
def test_an_install_without_a_compiler_compiles_once(jit_venv):
    python = jit_venv / "bin/python"
    assert builds.run_command(python, "-c", PRINT_KERNEL_MODE).split() == [b"jit", b"True", b"True"]
    cache_log = builds.run_command(python, "-c", PRINT_KERNEL_MODE, env={"NUMBA_DEBUG_CACHE": "1"})
    assert b"data loaded" in cache_log
    assert b"data saved" not in cache_log


@pytest.mark.usefixtures("calls_file")
@pytest.mark.parametrize("kernels", ["aot", "jit"])
def test_the_installed_daemon_publishes_markers_while_a_recording_grows(request, kernels, match, tmp_path):
    program = [request.getfixturevalue(f"{kernels}_venv") / "bin/highlightd"]
    data = match.read_bytes()
    with (
        DaemonProcess(
            tmp_path, program=program, environment=builds.CLEARED_VARIABLES, limits={"idle_s": 600}
        ) as daemon,
        daemon.client.subscribe() as subscription,
        (path := daemon.watch_dir / "match.ts").open("wb", buffering=0) as file,
    ):
        file.write(data[: len(data) // 2])
        wait_until(lambda: any(isinstance(message, MarkerChanged) for message in subscription.poll(0.1)))
        assert daemon.client.markers(path).recording.live
        file.write(data[len(data) // 2 :])
        daemon.run_cli("announce", "end", path, check=True)
        served = daemon.wait_until_done(path).markers
        assert daemon.client.get_status().kernels == kernels
    analysed = builds.run_analysis(daemon.program, match)["markers"]
    builds.assert_marks_the_goals(analysed)
    assert [marker.start for marker in served] == [marker["start"] for marker in analysed]


def test_every_data_file_is_installed(aot_venv, jit_venv, source):
    files = [path.relative_to(root) for root in source.iterdir() for path in root.rglob("*.*")]
    assert any(path.suffix == ".tflite" for path in files)
    for venv in (aot_venv, jit_venv):
        assert [path for path in files if not (builds.find_site_packages(venv) / path).exists()] == []
