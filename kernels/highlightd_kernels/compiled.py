"""Locates and loads the extension module that was compiled ahead of time. Imports neither numba nor numpy."""

import os
import sysconfig
import zlib
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

SOURCE_DIR = Path(__file__).parent
MODULE_NAME = "_compiled"


def list_source_files() -> list[Path]:
    """Return the package's Python files at every depth, sorted."""
    return sorted(SOURCE_DIR.rglob("*.py"))


def compute_source_checksum() -> str:
    """Return the CRC-32 of all source files, since kernels inline code and constants from other modules."""
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in list_source_files())):08x}"


def get_host_platform() -> str:
    """Return the interpreter's multiarch tuple, such as `x86_64-linux-gnu`."""
    return str(sysconfig.get_config_var("MULTIARCH"))


def get_module_directory() -> Path:
    """Return $HIGHLIGHTD_COMPILED_DIR, or the package directory if it is unset or empty."""
    return Path(os.environ.get("HIGHLIGHTD_COMPILED_DIR") or SOURCE_DIR)


def get_module_filename(platform: str) -> str:
    """Return the file name of the module that is built for `platform` from the current source."""
    return f"{MODULE_NAME}.{platform}.{compute_source_checksum()}.so"


def find_stale_modules(directory: Path, platform: str) -> list[Path]:
    """Return the modules in `directory` that were built for `platform` from different source."""
    paths = sorted(directory.glob(f"{MODULE_NAME}.{platform}.*.so"))
    return [path for path in paths if path.name != get_module_filename(platform)]


def load_module() -> ModuleType | None:
    """Load the module built for this platform from the current source, or return None if there is none."""
    path = get_module_directory().absolute() / get_module_filename(get_host_platform())
    if not path.exists():
        return None
    loader = ExtensionFileLoader(MODULE_NAME, str(path))
    module = module_from_spec(ModuleSpec(MODULE_NAME, loader, origin=str(path)))
    loader.exec_module(module)
    return module
