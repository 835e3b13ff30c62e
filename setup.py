"""The step of the wheel's build that compiles the kernels. pyproject.toml declares everything else."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS_ROOT = Path(__file__).absolute().parent / "kernels"


class BuildKernels(build_ext):
    """Compiles the kernels into the wheel. If that is impossible, the wheel uses JIT."""

    def run(self) -> None:
        # An editable install's kernels would be stale after each edit; `make kernels` compiles them.
        if self.editable_mode or os.environ.get("HIGHLIGHTD_COMPILE_KERNELS") == "0":
            return
        output_directory = Path(self.build_lib, "highlightd_kernels").absolute()
        command = [sys.executable, "-B", "-m", "highlightd_kernels.aot", f"--output={output_directory}"]
        if subprocess.run(command, cwd=KERNELS_ROOT).returncode:
            self.warn("the kernels were not compiled, so they will be compiled on first use (JIT)")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


# Declaring an extension makes setuptools run `build_ext`, and tag the wheel with its platform.
setup(ext_modules=[Extension("highlightd_kernels._compiled", [])], cmdclass={"build_ext": BuildKernels})
