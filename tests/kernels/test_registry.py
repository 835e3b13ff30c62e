"""Entry-point discovery and the source checksum, on a copy of the loader with nested sample kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from highlightd_kernels import compiled

SAMPLE_KERNEL = """
from highlightd_kernels.outer.inner.constants import FACTOR
from highlightd_kernels.registry import entry_point

@entry_point("f8(f8)")
def scale_value(value):
    return FACTOR * value
"""
CALL_KERNEL = "from highlightd_kernels.loader import kernels; print(kernels.mode, kernels.scale_value(1.0))"


@pytest.fixture
def package_directory(tmp_path):
    directory = tmp_path / "highlightd_kernels"
    (directory / "outer/inner").mkdir(parents=True)
    for name in ("__init__.py", "compiled.py", "loader.py", "registry.py"):
        shutil.copy(compiled.SOURCE_DIR / name, directory)
    (directory / "outer/__init__.py").touch()
    (directory / "outer/inner/__init__.py").touch()
    (directory / "outer/inner/sample.py").write_text(SAMPLE_KERNEL)
    (directory / "outer/inner/constants.py").write_text("FACTOR = 2")
    return directory


def run_script(package_directory, script):
    return subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=package_directory.parent,
        env=os.environ | {"HIGHLIGHTD_COMPILED_DIR": str(package_directory)},
        capture_output=True,
        text=True,
    )


def test_nested_kernel_is_discovered_and_recompiled_when_a_nested_constant_changes(package_directory):
    result = run_script(package_directory, CALL_KERNEL)
    assert (result.stdout, result.stderr) == ("jit 2.0\n", "")
    (package_directory / "outer/inner/constants.py").write_text("FACTOR = 3")
    assert run_script(package_directory, CALL_KERNEL).stdout == "jit 3.0\n"


def test_checksum_covers_nested_files(package_directory, monkeypatch):
    monkeypatch.setattr(compiled, "SOURCE_DIR", package_directory)
    original_checksum = compiled.compute_source_checksum()
    (package_directory / "outer/inner/constants.py").write_text("FACTOR = 3")
    assert compiled.compute_source_checksum() != original_checksum


def test_duplicate_entry_point_name_is_rejected(package_directory):
    (package_directory / "duplicate.py").write_text(SAMPLE_KERNEL)
    assert "entry point scale_value is declared in both" in run_script(package_directory, CALL_KERNEL).stderr


def test_unknown_kernel_error_lists_the_entry_points(package_directory):
    result = run_script(package_directory, CALL_KERNEL.replace("scale_value", "missing"))
    assert "unknown kernel 'missing'; expected one of scale_value" in result.stderr


@pytest.mark.parametrize(
    ("platform", "is_stale"), [(compiled.get_host_platform(), True), ("other-cpu", False)]
)
def test_only_a_stale_module_for_this_platform_logs_a_warning(package_directory, platform, is_stale):
    filename = f"_compiled.{platform}.00000000.so"
    (package_directory / filename).touch()
    result = run_script(package_directory, CALL_KERNEL)
    assert result.stdout == "jit 2.0\n"
    assert (filename in result.stderr) == is_stale
