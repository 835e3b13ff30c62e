"""Add the pinned wheels, highlightd and its compiled kernels to a package."""

import os
import sys
from importlib.metadata import distributions
from pathlib import Path

from deploy.architectures import Architecture
from deploy.build_support import PROJECT, run_command

NEWEST_GLIBC_MINOR = 36
PIP_INSTALL = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target")
UNUSED_FILES = (
    "bin",
    "*.dist-info/direct_url.json",
    "*.dist-info/RECORD",
    "*/**/*.pxd",
    "*/**/*.pyi",
    "numpy/**/tests",
    "numpy/**/*.a",
    "numpy/_core/include",
    "numpy/f2py",
    "numpy/random/_examples",
    # LiteRT loads this if it is there, but only its accelerators need it.
    "ai_edge_litert/libLiteRt.so",
    "ai_edge_litert/aot",
    "ai_edge_litert/tools",
    "ai_edge_litert/vendors",
    "ai_edge_litert/*Accelerator.so",
)


def read_pins() -> dict[str, str]:
    """Return the version of each library in requirements.txt."""
    lines = (PROJECT / "deploy/requirements.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def add_wheels(architecture: Architecture, source: Path, site_packages: Path) -> list[str]:
    """Install the pinned wheels and the project in `source`. Return the name and version of each."""
    requirements = [
        f"{name}=={version}"
        for name, version in read_pins().items()
        if name not in architecture.debian_replacements
    ]
    tags = [f"manylinux_2_{minor}" for minor in range(NEWEST_GLIBC_MINOR, 16, -1)] + ["manylinux2014"]
    platforms = [f"--platform={tag}_{architecture.wheel_machine}" for tag in tags]
    run_command(*PIP_INSTALL, site_packages, *platforms, "--only-binary=:all:", *requirements)
    # `add_kernels` compiles them for the target, which need not be this machine.
    run_command(*PIP_INSTALL, site_packages, source, env=os.environ | {"HIGHLIGHTD_COMPILE_KERNELS": "0"})
    return sorted(f"{each.name} {each.version}" for each in distributions(path=[str(site_packages)]))


def add_kernels(
    architecture: Architecture, source: Path, include_directories: list[Path], site_packages: Path
) -> None:
    run_command(
        *(sys.executable, "-P", "-m", "highlightd_kernels.aot", f"--platform={architecture.platform}"),
        *(f"--include={each}" for each in include_directories),
        f"--output={site_packages / 'highlightd_kernels'}",
        env=os.environ | {"PYTHONPATH": str(source / "kernels"), "PYTHONDONTWRITEBYTECODE": "1"},
    )
