"""The package's directory layout, and the file and process operations that all build steps use."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from highlightd.errors import HighlightdError

PROJECT = Path(__file__).resolve().parents[1]
PYTHON_NAME = "python" + (PROJECT / ".python-version").read_text().strip()
PREFIX = Path("usr/lib/highlightd")
PYTHON = PREFIX / "bin" / PYTHON_NAME
SHARED_LIBRARIES = PREFIX / "lib"
STANDARD_LIBRARY = SHARED_LIBRARIES / PYTHON_NAME
SITE_PACKAGES = SHARED_LIBRARIES / "python3/dist-packages"
DOCUMENTS = Path("usr/share/doc/highlightd")


def run_command(*command: object, **options: Any) -> str:
    """Return the command's standard output. If it fails, raise HighlightdError with all its output."""
    arguments = list(map(str, command))
    result = subprocess.run(arguments, capture_output=True, text=True, errors="replace", **options)
    if result.returncode:
        raise HighlightdError(f"{' '.join(arguments)} failed:\n{result.stdout}{result.stderr}")
    return str(result.stdout)


def remove_matches(directory: Path, *patterns: str) -> None:
    """Delete the files and directories below `directory` that match a glob pattern."""
    for path in [path for pattern in patterns for path in directory.glob(pattern)]:
        if path.is_dir(follow_symlinks=False):
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def install_file(source: Path, target: Path, mode: int = 0o644) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)


def copy_project(target: Path) -> Path:
    """Copy the wheel's sources, without build products, so that a build writes nothing to the checkout."""
    build_products = shutil.ignore_patterns("__pycache__", "*.so", "*.egg-info")
    for name in ("daemon", "kernels"):
        shutil.copytree(PROJECT / name, target / name, ignore=build_products)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(PROJECT / name, target)
    return target
