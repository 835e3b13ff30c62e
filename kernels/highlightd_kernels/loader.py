"""Loads entry points from the ahead-of-time (AOT) module if it is current, and otherwise with numba's JIT."""

import threading
from functools import cached_property
from types import ModuleType
from typing import Any

from highlightd_kernels import compiled

_compilation_lock = threading.Lock()


class KernelLoader:
    """Exposes each entry point as an attribute, loaded on first access."""

    @cached_property
    def _compiled_module(self) -> ModuleType | None:
        module = compiled.load_module()
        if module is None:
            _log_stale_modules()
        return module

    @property
    def mode(self) -> str:
        """`aot` or `jit`."""
        return "aot" if self._compiled_module else "jit"

    @property
    def cpu(self) -> str:
        """The processor variant in use; `host` under JIT."""
        return self._compiled_module.cpu if self._compiled_module else "host"

    def load_all(self) -> None:
        """Load every entry point, so that no later call waits for JIT compilation."""
        if not self._compiled_module:
            from highlightd_kernels.registry import discover_entry_points

            for name in discover_entry_points():
                getattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        module = self._compiled_module
        function = getattr(module, name) if module else _compile_entry_point(name)
        setattr(self, name, function)
        return function


def _log_stale_modules() -> None:
    directory, platform = compiled.get_module_directory(), compiled.get_host_platform()
    if stale_modules := compiled.find_stale_modules(directory, platform):
        import logging  # Deferred, so that a process with a current module does not pay for the import.

        logging.getLogger(__name__).warning(
            "ignoring the stale compiled kernels in %s (found %s; expected %s) and using JIT, which starts more "
            "slowly and uses more memory; rebuild them with `python -m highlightd_kernels.aot`",
            directory,
            ", ".join(path.name for path in stale_modules),
            compiled.get_module_filename(platform),
        )


def _compile_entry_point(name: str) -> Any:
    # Deferred, because the registry imports numba.
    from highlightd_kernels.registry import discover_entry_points

    entry_points = discover_entry_points()
    if name not in entry_points:
        raise AttributeError(f"unknown kernel {name!r}; expected one of {', '.join(sorted(entry_points))}")
    dispatcher, signature = entry_points[name]
    with _compilation_lock:  # Several threads can make the first call of one kernel.
        if not dispatcher.signatures:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
    return dispatcher


kernels = KernelLoader()
