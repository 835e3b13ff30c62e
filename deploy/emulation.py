"""Run a package's contents under qemu, with no chroot, binfmt or root."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from deploy.apt_archive import AptArchive
from deploy.architectures import TARGET_SUITE
from deploy.build_support import PYTHON, run_command

CORTEX_A53 = ("qemu-aarch64", "-cpu", "cortex-a53")
_CPU_INFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd03
CPU revision\t: 4

"""


def unpack_with_dependencies(package: Path, directory: Path) -> Path:
    """Return a root directory that holds `package` and its declared dependencies from Debian 12."""
    root = directory / "root"
    architecture = run_command("dpkg-deb", "--field", package, "Architecture").strip()
    archive = AptArchive(TARGET_SUITE, architecture, directory / "apt")
    depends = re.findall(r"(?:^|, )([^ ,]+)", run_command("dpkg-deb", "--field", package, "Depends").strip())
    for dependency in archive.unpack_packages(
        archive.resolve_dependencies(depends), directory / "debian"
    ).values():
        shutil.copytree(dependency.root, root, symlinks=True, dirs_exist_ok=True)
    run_command("dpkg-deb", "--extract", package, root)
    if architecture.startswith("arm"):
        # qemu searches `root` first. LiteRT crashes on ARM if it reads an x86 machine's file.
        (root / "proc").mkdir(exist_ok=True)
        (root / "proc/cpuinfo").write_text("".join(map(_CPU_INFO.format, range(os.cpu_count() or 1))))
    return root


def create_emulated_python(root: Path, qemu: Sequence[str] = CORTEX_A53) -> Path:
    """Write a script that runs the package's Python. It is also `sys.executable`, so the worker is emulated too."""
    script = (root / PYTHON).with_name("emulated-python")
    # A BLAS kernel that was chosen for this machine may not run on the emulated one.
    command = [*qemu, "-U", "OPENBLAS_CORETYPE", "-L", root, "-0", script, root / PYTHON]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return script
