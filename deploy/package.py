"""Assemble one architecture's .deb."""

import hashlib
import shutil
import sys
from pathlib import Path
from string import Template

from deploy.apt_archive import AptArchive, UnpackedPackage
from deploy.architectures import RUNTIME_SUITE, Architecture
from deploy.build_support import (
    DOCUMENTS,
    PREFIX,
    PROJECT,
    PYTHON_NAME,
    SITE_PACKAGES,
    copy_project,
    install_file,
    remove_matches,
    run_command,
)
from deploy.interpreter import INTERPRETER_PACKAGES, add_interpreter
from deploy.python_libraries import UNUSED_FILES, add_kernels, add_wheels
from deploy.shared_libraries import add_shared_libraries
from highlightd import __version__

FILES = PROJECT / "deploy/files"
CONFIGURATION = Path("etc/highlightd/highlightd.toml")
HEADERS_PACKAGE = f"lib{PYTHON_NAME}-dev"


def build_package(architecture: Architecture, output_directory: Path, build_directory: Path) -> Path:
    """Return the path of the new package."""
    root, source = build_directory / "root", copy_project(build_directory / "source")
    archive = AptArchive(RUNTIME_SUITE, architecture.name, build_directory / "apt")
    names = archive.resolve_dependencies(
        [*INTERPRETER_PACKAGES, "libstdc++6", "libatomic1", *architecture.debian_replacements.values()]
    )
    packages = archive.unpack_packages([*names, HEADERS_PACKAGE], build_directory / "debian")
    # pyconfig.h includes <PLATFORM/python3.X/pyconfig.h>, hence the parent directory.
    headers = packages.pop(HEADERS_PACKAGE).root / "usr/include" / PYTHON_NAME

    contents = add_wheels(architecture, source, root / SITE_PACKAGES)
    used = add_interpreter(architecture, packages, root)
    remove_matches(root / SITE_PACKAGES, *UNUSED_FILES)
    add_kernels(architecture, source, [headers, headers.parent], root / SITE_PACKAGES)
    used |= add_shared_libraries(packages, architecture.dlopen_libraries, root)
    # The service cannot write bytecode, and an unchecked hash is valid whatever the system's clock says.
    run_command(
        *(sys.executable, "-m", "compileall", "-q", "-f", "--invalidation-mode=unchecked-hash"),
        *("-s", root, "-p", "/", root / PREFIX),
    )

    install_file(FILES / "highlightd", root / "usr/bin/highlightd", 0o755)
    install_file(PROJECT / "systemd/highlightd.service", root / "lib/systemd/system/highlightd.service")
    install_file(PROJECT / "systemd/highlightd.toml", root / CONFIGURATION)
    _add_documents(root, contents, used)
    _add_control_files(root, architecture)
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    package = output_directory / f"highlightd_{__version__}_{architecture.name}.deb"
    run_command("dpkg-deb", "--root-owner-group", "-Zzstd", "-z10", "--build", root, package)
    return package


def _add_documents(root: Path, wheels: list[str], debian_packages: set[UnpackedPackage]) -> None:
    install_file(FILES / "copyright", root / DOCUMENTS / "copyright")
    install_file(PROJECT / "README.md", root / DOCUMENTS / "README.md")
    shutil.copytree(PROJECT / "docs", root / DOCUMENTS / "docs")
    contents = wheels + sorted(f"{package.name} {package.version}" for package in debian_packages)
    (root / DOCUMENTS / "contents").write_text("".join(f"{line}\n" for line in contents))
    for package in debian_packages:
        # The directory may be a link to that of another package from the same source.
        owner = (package.root / "usr/share/doc" / package.name).resolve().name
        licence = package.root.with_name(owner) / "usr/share/doc" / owner / "copyright"
        install_file(licence, root / DOCUMENTS / "licences" / package.name)


def _add_control_files(root: Path, architecture: Architecture) -> None:
    files = sorted(path for path in root.rglob("*") if path.is_file(follow_symlinks=False))
    directory = root / "DEBIAN"
    for script in ("preinst", "postinst", "prerm", "postrm"):
        install_file(FILES / script, directory / script, 0o755)
    size_kib = sum(-(-path.stat().st_size // 1024) for path in files)
    control = Template((FILES / "control").read_text())
    (directory / "control").write_text(
        control.substitute(architecture=architecture.name, version=__version__, size_kib=size_kib)
    )
    (directory / "conffiles").write_text(f"/{CONFIGURATION}\n")
    sums = (f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n" for path in files)
    (directory / "md5sums").write_text("".join(sums))
