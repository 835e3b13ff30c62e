"""Make a package independent of the system's shared libraries.

The bundled Python needs a newer C library than Debian 12 has. The package therefore carries that library, its
dynamic loader, and every other shared library that a bundled binary links against. Libraries of the system, such as
PortAudio and NSS modules, still load, because the C library is backward compatible.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from deploy.apt_archive import UnpackedPackage
from deploy.build_support import PREFIX, PYTHON, SHARED_LIBRARIES, install_file, run_command
from highlightd.errors import HighlightdError

FIRST_SAFE_SQLITE = "3.51.3"
"""Earlier versions can corrupt a WAL database when one connection checkpoints while another commits."""


def add_shared_libraries(
    packages: Mapping[str, UnpackedPackage], dlopen_libraries: Iterable[str], root: Path
) -> set[UnpackedPackage]:
    """Copy the required libraries from `packages` into `root`, and return the packages that were used."""
    _check_sqlite_version(packages["libsqlite3-0"].version)
    available = {
        path.name: (path, package)
        for package in packages.values()
        for path in package.root.glob("usr/lib/*-linux-*/**/*.so.*")
    }
    binaries = [root / PYTHON, *(path for path in (root / PREFIX).rglob("*.so*") if path.is_file())]
    bundled = {path.name for path in binaries}
    # The parts of the C library share private symbols, so none may come from the system's version.
    required = {name for name, (_, package) in available.items() if package.name == "libc6"}
    required.update(dlopen_libraries, *map(_list_needed_libraries, binaries))
    used = set()
    while missing := required - bundled:
        name = missing.pop()
        if name not in available:
            raise HighlightdError(f"a bundled binary needs {name}, which no downloaded package provides")
        path, package = available[name]
        install_file(path, root / SHARED_LIBRARIES / name, 0o755)
        bundled.add(name)
        used.add(package)
        required.update(_list_needed_libraries(path))
    _redirect_loader(root, binaries[1:])
    return used


def _check_sqlite_version(version: str) -> None:
    upstream_version = version.partition("-")[0]
    if [*map(int, upstream_version.split("."))] < [*map(int, FIRST_SAFE_SQLITE.split("."))]:
        raise HighlightdError(f"the mirror has SQLite {version}; expected {FIRST_SAFE_SQLITE} or later")


def _list_needed_libraries(binary: Path) -> list[str]:
    return run_command("patchelf", "--print-needed", binary).split()


def _redirect_loader(root: Path, libraries: Iterable[Path]) -> None:
    """Point the interpreter at the bundled loader and libraries.

    Libraries inherit the executable's RPATH. Child processes, such as mpv, do not, unlike LD_LIBRARY_PATH.
    """
    loader_name = Path(run_command("patchelf", "--print-interpreter", root / PYTHON).strip()).name
    run_command("patchelf", "--set-interpreter", "/" / SHARED_LIBRARIES / loader_name, root / PYTHON)
    run_command("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", root / PYTHON)
    for library in libraries:
        # A RUNPATH would turn that inheritance off.
        if "(RUNPATH)" in run_command("readelf", "--dynamic", library):
            search_path = run_command("patchelf", "--print-rpath", library).strip()
            run_command("patchelf", "--force-rpath", "--set-rpath", search_path, library)
