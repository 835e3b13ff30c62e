"""Compile the kernels ahead of time, so that highlightd starts faster and needs less memory."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from pathlib import Path

from highlightd_kernels import compiled
from highlightd_kernels.aot import KernelBuildError
from highlightd_kernels.aot.platforms import PLATFORMS


def build_module(
    platform_name: str, include_dirs: list[Path], output_directory: Path, build_directory: Path
) -> Path:
    """Build the module for `platform_name`, delete that platform's stale modules, and return the new path."""
    if platform_name not in PLATFORMS:
        raise KernelBuildError(
            f"unsupported platform {platform_name}; expected one of {', '.join(PLATFORMS)}"
        )
    platform = PLATFORMS[platform_name]
    module_path = output_directory / compiled.get_module_filename(platform_name)
    is_native = platform_name == compiled.get_host_platform()
    compiler = shlex.split((os.environ.get("CC") or "cc") if is_native else f"{platform_name}-gcc")
    if not shutil.which(compiler[0]):
        raise KernelBuildError(f"the C compiler {compiler[0]} is not installed")
    if not any((directory / "Python.h").exists() for directory in include_dirs):
        raise KernelBuildError(
            f"Python.h is not in {include_dirs[0]}; install Python's headers (python3.14-dev)"
        )
    output_directory.mkdir(parents=True, exist_ok=True)
    if not os.access(output_directory, os.W_OK):
        raise KernelBuildError(f"the output directory {output_directory} is not writable by this user")

    # numba reads these on import. Its unoptimised code must never be written to the cache that JIT uses.
    os.environ.update(NUMBA_OPT="0", NUMBA_CACHE_DIR=str(build_directory), NUMBA_DISABLE_JIT="0")
    warnings.filterwarnings("ignore", ".*Cannot cache compiled function")
    from highlightd_kernels.aot.binding import generate_c_source
    from highlightd_kernels.aot.lowering import emit_object_code, lower_entry_points

    kernels = lower_entry_points()
    (build_directory / "binding.c").write_text(generate_c_source(kernels, platform.processors))
    objects = []
    for kernel in kernels:
        for processor in platform.processors:
            objects.append(f"{kernel.get_symbol(processor)}.o")
            (build_directory / objects[-1]).write_bytes(emit_object_code(kernel, platform.triple, processor))

    def link_module(*arguments: str) -> None:
        command = [*compiler, "-shared", "-fPIC", "-O2", "-s", "-o", "module.so", *arguments, *objects, "-lm"]
        if status := subprocess.run(command, cwd=build_directory).returncode:
            raise KernelBuildError(f"the C compiler {compiler[0]} failed with exit status {status}")

    # Link without the binding first, so that a call into numba's runtime fails at build time, not at run time.
    link_module("-Wl,--no-undefined")
    link_module(
        *(f"-I{directory.absolute()}" for directory in (Path(__file__).parent, *include_dirs)), "binding.c"
    )
    # A running daemon may have the earlier file mapped, so it is replaced and never overwritten.
    Path(shutil.copy(build_directory / "module.so", module_path.with_suffix(".part"))).replace(module_path)
    for stale_module in compiled.find_stale_modules(output_directory, platform_name):
        stale_module.unlink()
    return module_path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m highlightd_kernels.aot", description=__doc__)
    parser.add_argument("--platform", choices=PLATFORMS, default=compiled.get_host_platform())
    parser.add_argument("--include", type=Path, action="append", help="the platform's Python headers")
    parser.add_argument(
        "--output", type=Path, default=compiled.get_module_directory(), help="default: %(default)s"
    )
    arguments = parser.parse_args()
    include_dirs = arguments.include or [Path(sysconfig.get_path("include"))]
    try:
        with tempfile.TemporaryDirectory() as build_directory:
            print(build_module(arguments.platform, include_dirs, arguments.output, Path(build_directory)))
    except (KernelBuildError, OSError) as error:
        sys.exit(f"cannot compile the kernels: {error}")


if __name__ == "__main__":
    main()
