"""Loading of the TensorFlow Lite runtime."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any


def create_interpreter(content: bytes) -> Any:
    """Return a single-threaded interpreter, with tensors allocated, for the flatbuffer `content`."""
    if not find_spec("ai_edge_litert"):
        from highlightd.detect.tflite_c_api import CApiInterpreter

        return CApiInterpreter(content)
    from ai_edge_litert.interpreter import Interpreter

    # LiteRT logs its XNNPACK delegate from C++, with no option to disable that. It raises its errors.
    with _suppress_stderr():
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    return interpreter


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Redirect file descriptor 2 to the null device."""
    saved_descriptor = os.dup(2)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_descriptor, 2)
        os.close(saved_descriptor)
