"""TensorFlow Lite through its C library, for 32-bit ARM, where LiteRT has no wheel.

`CApiInterpreter` has the methods of LiteRT's `Interpreter` that highlightd calls, for int8 tensors.
"""

import ctypes
import weakref
from ctypes import c_char_p, c_float, c_int32, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

LIBRARY_NAME = "libtensorflow-lite.so.2.14.1"
INT8_TYPE = 9
"""`kTfLiteInt8`."""


class _QuantizationParameters(ctypes.Structure):
    _fields_ = (("scale", c_float), ("zero_point", c_int32))


# The result type and argument types of each function, without its prefix `TfLite`.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "ModelCreate": (c_void_p, c_char_p, c_size_t),
    "ModelDelete": (None, c_void_p),
    "InterpreterCreate": (c_void_p, c_void_p, c_void_p),
    "InterpreterDelete": (None, c_void_p),
    "InterpreterAllocateTensors": (c_int32, c_void_p),
    "InterpreterInvoke": (c_int32, c_void_p),
    "InterpreterGetInputTensorCount": (c_int32, c_void_p),
    "InterpreterGetOutputTensorCount": (c_int32, c_void_p),
    "InterpreterGetInputTensor": (c_void_p, c_void_p, c_int32),
    "InterpreterGetOutputTensor": (c_void_p, c_void_p, c_int32),
    "TensorType": (c_int32, c_void_p),
    "TensorNumDims": (c_int32, c_void_p),
    "TensorDim": (c_int32, c_void_p, c_int32),
    "TensorData": (c_void_p, c_void_p),
    "TensorQuantizationParams": (_QuantizationParameters, c_void_p),
}


def _load_library() -> ctypes.CDLL:
    library = ctypes.CDLL(LIBRARY_NAME)
    for name, (result_type, *argument_types) in _SIGNATURES.items():
        function = getattr(library, f"TfLite{name}")
        function.restype, function.argtypes = result_type, argument_types
    return library


class CApiInterpreter:
    """Raises ValueError if `content` is not a model with int8 inputs and outputs."""

    def __init__(self, content: bytes) -> None:
        library = self._library = _load_library()
        self._content = content  # The library does not copy it.
        if not (model := library.TfLiteModelCreate(content, len(content))):
            raise ValueError("expected a TensorFlow Lite model")
        self._handle = library.TfLiteInterpreterCreate(model, None)
        library.TfLiteModelDelete(model)
        weakref.finalize(self, library.TfLiteInterpreterDelete, self._handle)
        if not self._handle or library.TfLiteInterpreterAllocateTensors(self._handle):
            raise ValueError(f"{LIBRARY_NAME} cannot run the model")
        self._arrays: list[NDArray[np.int8]] = []
        self._inputs, self._outputs = self._map_tensors("Input"), self._map_tensors("Output")

    def get_input_details(self) -> list[dict[str, Any]]:
        return self._inputs

    def get_output_details(self) -> list[dict[str, Any]]:
        return self._outputs

    def set_tensor(self, index: int, values: NDArray[np.int8]) -> None:
        self._arrays[index][...] = values

    def get_tensor(self, index: int) -> NDArray[np.int8]:
        return self._arrays[index].copy()

    def invoke(self) -> None:
        if status := self._library.TfLiteInterpreterInvoke(self._handle):
            raise RuntimeError(f"TfLiteInterpreterInvoke returned {status}; expected 0")

    def _map_tensors(self, direction: str) -> list[dict[str, Any]]:
        """Append a view of each input or output tensor to `_arrays`, and return their details."""
        library, details = self._library, []
        for number in range(getattr(library, f"TfLiteInterpreterGet{direction}TensorCount")(self._handle)):
            tensor = getattr(library, f"TfLiteInterpreterGet{direction}Tensor")(self._handle, number)
            if (tensor_type := library.TfLiteTensorType(tensor)) != INT8_TYPE:
                raise ValueError(f"a tensor has type {tensor_type}; expected int8 ({INT8_TYPE})")
            shape = tuple(
                library.TfLiteTensorDim(tensor, axis) for axis in range(library.TfLiteTensorNumDims(tensor))
            )
            data = ctypes.cast(library.TfLiteTensorData(tensor), ctypes.POINTER(ctypes.c_int8))
            parameters = library.TfLiteTensorQuantizationParams(tensor)
            quantization = (parameters.scale, parameters.zero_point)
            details.append({"index": len(self._arrays), "shape": shape, "quantization": quantization})
            self._arrays.append(np.ctypeslib.as_array(data, shape))
        return details
