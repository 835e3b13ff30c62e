"""Add Debian's build of Python, and the Python modules that come from Debian, to a package."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from deploy.apt_archive import UnpackedPackage
from deploy.architectures import Architecture
from deploy.build_support import (
    PYTHON,
    PYTHON_NAME,
    SITE_PACKAGES,
    STANDARD_LIBRARY,
    install_file,
    remove_matches,
)

INTERPRETER_PACKAGES = (f"{PYTHON_NAME}-minimal", f"lib{PYTHON_NAME}-minimal", f"lib{PYTHON_NAME}-stdlib")
UNUSED_EXTENSIONS = ("_curses", "_dbm", "_test", "_xx", "_ctypes_test", "readline", "xx")


def add_interpreter(
    architecture: Architecture, packages: Mapping[str, UnpackedPackage], root: Path
) -> set[UnpackedPackage]:
    """Return the packages that were used."""
    used = {packages[name] for name in (*INTERPRETER_PACKAGES, *architecture.debian_replacements.values())}
    install_file(packages[INTERPRETER_PACKAGES[0]].root / "usr/bin" / PYTHON_NAME, root / PYTHON, 0o755)
    directories = {f"usr/lib/{PYTHON_NAME}": STANDARD_LIBRARY, "usr/lib/python3/dist-packages": SITE_PACKAGES}
    for package in used:
        for source, target in directories.items():
            if (package.root / source).exists():
                shutil.copytree(package.root / source, root / target, symlinks=True, dirs_exist_ok=True)
    remove_matches(root / STANDARD_LIBRARY, "sitecustomize.py", "EXTERNALLY-MANAGED", "test", "pydoc_data")
    remove_matches(root / STANDARD_LIBRARY / "lib-dynload", *(f"{name}*" for name in UNUSED_EXTENSIONS))
    # Debian builds each extension module for several versions of Python.
    for module in list((root / SITE_PACKAGES).rglob("*.cpython-*.so")):
        if f".{sys.implementation.cache_tag}-" not in module.name:
            module.unlink()
    return used
