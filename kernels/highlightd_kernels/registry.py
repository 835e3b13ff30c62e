"""Decorators that declare kernels for both JIT and ahead-of-time compilation, and entry-point discovery."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from highlightd_kernels.compiled import SOURCE_DIR, compute_source_checksum, list_source_files

type Floats = NDArray[np.float32]
type Integers = NDArray[np.integer[Any]]


class EntryPoint(NamedTuple):
    """A kernel that Python calls: its numba dispatcher and its only signature."""

    dispatcher: Any
    signature: str


# Without numba's runtime (NRT), a kernel cannot allocate, and passing an array needs no reference counting.
_NUMBA_OPTIONS = {"error_model": "numpy", "nogil": True, "_nrt": False, "cache": True}
# These import the registry to consume entry points, so discovery does not import them.
_CONSUMER_MODULES = ("aot", "loader")
_ENTRY_POINTS: dict[str, EntryPoint] = {}
_SOURCE_CHECKSUM = compute_source_checksum()


def _create_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = njit(**_NUMBA_OPTIONS, **options)(function)
    # numba's cache checks only the function's own file, so it would miss changes to callees and constants.
    dispatcher._cache._cache_file._source_stamp = _SOURCE_CHECKSUM
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """Declare a function that only other kernels call."""
    return _create_dispatcher(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Declare a small kernel that is inlined into each caller."""
    return _create_dispatcher(function, forceinline=True)


def entry_point(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """Declare a kernel that Python calls as `kernels.NAME`, with exactly the numba `signature`."""

    def register_entry_point(function: Callable[..., Any]) -> Any:
        name = function.__name__
        if name in _ENTRY_POINTS:
            first_module = _ENTRY_POINTS[name].dispatcher.py_func.__module__
            raise ValueError(
                f"entry point {name} is declared in both {first_module} and {function.__module__}"
            )
        _ENTRY_POINTS[name] = EntryPoint(kernel(function), signature)
        # Other kernels call a separate dispatcher; otherwise their types would depend on the load order.
        return kernel(function)

    return register_entry_point


@cache
def discover_entry_points() -> dict[str, EntryPoint]:
    """Import the kernel modules at every depth of the package, and return the entry points by name."""
    for path in list_source_files():
        parts = path.relative_to(SOURCE_DIR).with_suffix("").parts
        if parts[0] not in _CONSUMER_MODULES:
            import_module(".".join([__package__, *parts]).removesuffix(".__init__"))
    return _ENTRY_POINTS
