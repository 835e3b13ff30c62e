"""The ahead-of-time module: results, argument checks, processor selection, and staleness."""

import gc
import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

from highlightd_kernels import compiled
from highlightd_kernels.registry import discover_entry_points
from tests.deploy import builds, calls
from tests.support.requirements import require_program, skip_missing

SAMPLE_KERNELS = """
from highlightd_kernels.registry import entry_point
from highlightd_kernels.sample_constants import FACTOR

@entry_point("f8(f8, f8)")
def compute_scaled_ratio(numerator, denominator):
    return FACTOR * numerator / denominator

@entry_point("void(i8[::1], i8[::1])")
def run_long_loop(source, target):
    for _ in range(100_000_000):
        target[0] = source[0] * 3 + 1
"""
# The main thread can observe an intermediate value only if the kernel releases the GIL.
GIL_RELEASE_SCRIPT = """
import threading
import numpy as np
from highlightd_kernels.loader import kernels

counter, seen = np.zeros(1, np.int64), set()
thread = threading.Thread(target=kernels.run_long_loop, args=(counter, counter))
thread.start()
while thread.is_alive() and len(seen) < 3:
    seen.add(int(counter[0]))
print(kernels.mode, len(seen))
"""


@pytest.fixture
def module(aot_venv):
    directory = builds.find_site_packages(aot_venv) / "highlightd_kernels"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "SOURCE_DIR", directory)
        patch.setenv("HIGHLIGHTD_COMPILED_DIR", str(directory))
        return compiled.load_module()


def test_every_entry_point_is_compiled(module):
    assert {name for name in dir(module) if not name.startswith("_")} == {*discover_entry_points(), "cpu"}


def test_compiled_results_equal_jit_results(aot_venv, calls_file, jit_results):
    replayed = builds.replay_calls([aot_venv / "bin/python"], calls_file)
    # The baseline x86-64 has no fused multiply-add, so its floats round differently.
    names = builds.list_fixed_point_entry_points() if replayed["cpu"] == "x86-64" else jit_results["outcomes"]
    builds.assert_identical(replayed, jit_results, names)


def generate_invalid_arrays(array):
    """Yield replacements for `array` whose type, layout or writability the kernel does not support."""
    read_only = array.copy()
    read_only.flags.writeable = False
    yield from (read_only, array[None], array.tolist(), None, 1)
    yield from (np.zeros(array.shape, dtype) for dtype in "?bBhHiIqQefd" if np.dtype(dtype) != array.dtype)
    if array.shape[-1] > 1 and array.size:
        yield array[..., ::-1]
    if array.itemsize > 1 and array.size:
        yield array.astype(array.dtype.newbyteorder())
        yield np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)


def assert_rejects_invalid_arguments(function, arguments):
    attempts = [arguments[:-1], [*arguments, 0]]
    for index, valid in enumerate(arguments):
        for invalid in generate_invalid_arrays(valid) if isinstance(valid, np.ndarray) else ("1", None):
            attempts.append([*arguments[:index], invalid, *arguments[index + 1 :]])
    for attempt in attempts:
        with pytest.raises(TypeError):
            function(*attempt)


def test_invalid_arguments_are_rejected_without_leaking_references(module, calls_file):
    recorded = calls.loads(calls_file.read_bytes())
    del recorded[calls.NETWORK]
    assert recorded
    for name, (arguments, *_) in recorded.items():
        function, before = getattr(module, name), calls.dumps(arguments)
        arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
        references = list(map(sys.getrefcount, arrays))
        assert_rejects_invalid_arguments(function, arguments)
        assert calls.dumps(arguments) == before
        function(*arguments)
        gc.collect()
        assert list(map(sys.getrefcount, arrays)) == references


def build_emulated_python_command(model, venv):
    if platform.machine() != "x86_64":
        skip_missing("an x86-64 machine")
    return [require_program("qemu-x86_64"), "-cpu", model, venv / "bin/python"]


@pytest.mark.parametrize(
    ("model", "variant"),
    [
        ("core2duo", "x86-64"),
        ("Haswell,-fma", "x86-64"),
        ("Haswell,-xsave", "x86-64"),
        ("Haswell", "x86-64-v3"),
    ],
)
def test_variant_is_selected_by_processor_features(aot_venv, model, variant):
    query = "from highlightd_kernels.loader import kernels; print(kernels.cpu)"
    assert builds.run_command(*build_emulated_python_command(model, aot_venv), "-c", query).split() == [
        variant.encode()
    ]


def test_kernels_run_without_avx(aot_venv, calls_file, jit_results):
    replayed = builds.replay_calls(build_emulated_python_command("Nehalem", aot_venv), calls_file)
    assert replayed["cpu"] == "x86-64"
    builds.assert_identical(replayed, jit_results, builds.list_fixed_point_entry_points())
    builds.assert_network_agrees(replayed, jit_results)


@pytest.fixture
def sample_package(tmp_path):
    """A copy of the loader and the compiler, with two small kernels that compile quickly."""
    directory = tmp_path / "highlightd_kernels"
    shutil.copytree(compiled.SOURCE_DIR / "aot", directory / "aot")
    for name in ("__init__.py", "compiled.py", "loader.py", "registry.py"):
        shutil.copy(compiled.SOURCE_DIR / name, directory)
    (directory / "sample.py").write_text(SAMPLE_KERNELS)
    (directory / "sample_constants.py").write_text("FACTOR = 2")
    return directory


def run_python_with_package(package, *arguments):
    return builds.run_command(sys.executable, "-B", *arguments, cwd=package.parent).decode().split()


def test_stale_module_is_ignored_with_a_warning(sample_package):
    query = [
        "-c",
        "from highlightd_kernels.loader import kernels; print(kernels.mode, kernels.compute_scaled_ratio(1.0, 1.0))",
    ]
    assert run_python_with_package(sample_package, *query) == ["jit", "2.0"]
    run_python_with_package(sample_package, "-m", "highlightd_kernels.aot")
    assert run_python_with_package(sample_package, *query) == ["aot", "2.0"]
    (sample_package / "sample_constants.py").write_text("FACTOR = 3")
    assert run_python_with_package(sample_package, *query) == ["jit", "3.0"]
    (stale_module,) = sample_package.glob("_compiled*")
    result = subprocess.run(
        [sys.executable, "-B", *query],
        cwd=sample_package.parent,
        env=os.environ | builds.CLEARED_VARIABLES,
        capture_output=True,
        text=True,
    )
    assert result.stderr.count("stale compiled kernels") == 1
    assert stale_module.name in result.stderr


def test_current_module_loads_without_logging_or_numba(sample_package):
    run_python_with_package(sample_package, "-m", "highlightd_kernels.aot")
    script = (
        "import sys; from highlightd_kernels.loader import kernels; kernels.load_all(); "
        "print(kernels.mode, *{'logging', 'numba'} & set(sys.modules))"
    )
    assert run_python_with_package(sample_package, "-S", "-c", script) == ["aot"]


def test_compiled_kernels_divide_as_numpy_does_and_release_the_gil(sample_package):
    run_python_with_package(sample_package, "-m", "highlightd_kernels.aot")
    query = "from highlightd_kernels.loader import kernels; print(kernels.mode, kernels.compute_scaled_ratio(1.0, 0.0))"
    assert run_python_with_package(sample_package, "-c", query) == ["aot", "inf"]
    assert run_python_with_package(sample_package, "-c", GIL_RELEASE_SCRIPT) == ["aot", "3"]


@pytest.mark.parametrize(
    ("kernel", "environment", "cause"),
    [
        ("", {"CC": "no-such-compiler"}, "no-such-compiler is not installed"),
        ('@entry_point("void(f4[:])")\ndef write_strided(values):\n    values[0] = 1', {}, "contiguous"),
        (
            "import numpy\nTABLE = numpy.ones(9)[::2]\n"
            '@entry_point("f8(i8)")\ndef read_table(index):\n    return TABLE[index]',
            {},
            "read_table uses a table",
        ),
    ],
    ids=["no compiler", "strided argument", "table by address"],
)
def test_failed_build_reports_the_cause_and_leaves_no_files(sample_package, kernel, environment, cause):
    (sample_package / "sample.py").write_text(
        f"from highlightd_kernels.registry import entry_point\n{kernel}\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "highlightd_kernels.aot"],
        cwd=sample_package.parent,
        env=os.environ | builds.CLEARED_VARIABLES | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(sample_package.glob("_compiled*"))
