"""Build an int8 TensorFlow Lite graph with the LiteRT schema, without TensorFlow.

Quantisation follows the TensorFlow Lite 8-bit specification: real = scale * (int8 - zero_point); weights are
symmetric; a bias is int32, with the product of the input's and the weights' scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

OPERATORS, OPTIONS = schema.BuiltinOperator, schema.BuiltinOptions
RELU, LINEAR = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.NONE


@dataclass(frozen=True)
class QuantizedTensor:
    """An int8 activation tensor. `index` is its position in the subgraph's tensor list."""

    index: int
    shape: tuple[int, ...]
    scale: float
    zero_point: int


def _set_fields(table: Any, **fields: Any) -> Any:
    vars(table).update(fields)
    return table


class GraphBuilder:
    """Accumulates tensors and operators. Each public `add_` method returns its output tensor."""

    def __init__(self) -> None:
        self._graph = _set_fields(schema.SubGraphT(), tensors=[], operators=[])
        self._model = _set_fields(
            schema.ModelT(), version=3, buffers=[schema.BufferT()], operatorCodes=[], subgraphs=[self._graph]
        )

    def _add_tensor(
        self, shape: Sequence[int], scales: np.ndarray, zero_point: int, data: np.ndarray | None = None
    ) -> int:
        quantization = _set_fields(
            schema.QuantizationParametersT(), scale=scales.tolist(), zeroPoint=[zero_point] * len(scales)
        )
        is_int32 = data is not None and data.dtype == np.int32
        tensor = _set_fields(schema.TensorT(), shape=list(shape), quantization=quantization, buffer=0)
        tensor.type = schema.TensorType.INT32 if is_int32 else schema.TensorType.INT8
        tensor.name = f"tensor{len(self._graph.tensors)}"
        if data is not None:
            tensor.buffer = len(self._model.buffers)
            self._model.buffers.append(
                _set_fields(schema.BufferT(), data=np.frombuffer(data.tobytes(), np.uint8))
            )
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def _add_operator(
        self,
        operator_code: int,
        input_indices: list[int],
        output: QuantizedTensor,
        options_type: int = 0,
        options: Any = None,
    ) -> QuantizedTensor:
        # The schema requires a code below 127 in both fields.
        self._model.operatorCodes.append(
            _set_fields(
                schema.OperatorCodeT(),
                builtinCode=operator_code,
                deprecatedBuiltinCode=operator_code,
                version=1,
            )
        )
        self._graph.operators.append(
            _set_fields(
                schema.OperatorT(),
                opcodeIndex=len(self._model.operatorCodes) - 1,
                inputs=input_indices,
                outputs=[output.index],
                builtinOptionsType=options_type,
                builtinOptions=options,
            )
        )
        return output

    def _add_parameters(
        self, source: QuantizedTensor, weights: np.ndarray, bias: np.ndarray, *, per_channel: bool
    ) -> list[int]:
        """Quantise `weights` and `bias`, and return the tensor indices of the source, weights and bias."""
        max_magnitudes = np.maximum(np.abs(weights).reshape(len(weights), -1).max(axis=1), 1e-4)
        scales = (max_magnitudes if per_channel else max_magnitudes.max(keepdims=True)) / 127
        quantized_weights = np.rint(weights / scales.reshape(-1, *[1] * (weights.ndim - 1))).astype(np.int8)
        quantized_bias = np.rint(bias / (scales * source.scale)).astype(np.int32)
        return [
            source.index,
            self._add_tensor(weights.shape, scales, 0, quantized_weights),
            self._add_tensor(bias.shape, scales * source.scale, 0, quantized_bias),
        ]

    def add_activation(self, shape: tuple[int, ...], scale: float, zero_point: int) -> QuantizedTensor:
        """Add a tensor without constant data: a graph input or an operator's output."""
        index = self._add_tensor(shape, np.array([scale]), zero_point)
        return QuantizedTensor(index, shape, scale, zero_point)

    def add_convolution(
        self, source: QuantizedTensor, weights: np.ndarray, bias: np.ndarray, stride: int, max_output: float
    ) -> QuantizedTensor:
        """Convolve along time, then apply ReLU, saturating at `max_output`. `weights` is (unit, tap, channel)."""
        length = (source.shape[2] - weights.shape[1]) // stride + 1
        options = _set_fields(
            schema.Conv2DOptionsT(),
            padding=schema.Padding.VALID,
            strideH=1,
            strideW=stride,
            fusedActivationFunction=RELU,
        )
        input_indices = self._add_parameters(source, weights[:, None], bias, per_channel=True)
        output = self.add_activation((1, 1, length, len(weights)), max_output / 255, -128)
        return self._add_operator(OPERATORS.CONV_2D, input_indices, output, OPTIONS.Conv2DOptions, options)

    def add_global_pooling(self, source: QuantizedTensor, operator_code: int) -> QuantizedTensor:
        """Pool over the entire time axis with AVERAGE_POOL_2D or MAX_POOL_2D."""
        options = _set_fields(schema.Pool2DOptionsT(), padding=schema.Padding.VALID, strideH=1, strideW=1)
        options.filterHeight, options.filterWidth = 1, source.shape[2]
        output = self.add_activation((1, 1, 1, source.shape[3]), source.scale, source.zero_point)
        return self._add_operator(operator_code, [source.index], output, OPTIONS.Pool2DOptions, options)

    def add_concatenation(self, *sources: QuantizedTensor) -> QuantizedTensor:
        """Concatenate along the last axis. All `sources` must have the same scale and zero point."""
        first = sources[0]
        if len(sources) == 1:
            return first
        options = _set_fields(schema.ConcatenationOptionsT(), axis=len(first.shape) - 1)
        width = sum(source.shape[-1] for source in sources)
        output = self.add_activation((*first.shape[:-1], width), first.scale, first.zero_point)
        input_indices = [source.index for source in sources]
        return self._add_operator(
            OPERATORS.CONCATENATION, input_indices, output, OPTIONS.ConcatenationOptions, options
        )

    def add_slice(self, source: QuantizedTensor, start: int, column_count: int) -> QuantizedTensor:
        """Take `column_count` columns from column `start` of a tensor with shape (1, width)."""
        bound_indices = [
            self._add_tensor((2,), np.zeros(0), 0, np.array(bound, np.int32))
            for bound in ((0, start), (1, column_count))
        ]
        output = self.add_activation((1, column_count), source.scale, source.zero_point)
        return self._add_operator(OPERATORS.SLICE, [source.index, *bound_indices], output)

    def add_dense_layer(
        self,
        source: QuantizedTensor,
        weights: np.ndarray,
        bias: np.ndarray,
        max_output: float,
        *,
        relu: bool = True,
    ) -> QuantizedTensor:
        """Add a fully connected layer whose output magnitude saturates at `max_output`."""
        options = _set_fields(
            schema.FullyConnectedOptionsT(), fusedActivationFunction=RELU if relu else LINEAR
        )
        input_indices = self._add_parameters(source, weights, bias, per_channel=False)
        scale, zero_point = (max_output / 255, -128) if relu else (max_output / 127, 0)
        output = self.add_activation((1, len(weights)), scale, zero_point)
        return self._add_operator(
            OPERATORS.FULLY_CONNECTED, input_indices, output, OPTIONS.FullyConnectedOptions, options
        )

    def serialize_model(self, inputs: Sequence[QuantizedTensor], outputs: Sequence[QuantizedTensor]) -> bytes:
        """Return the contents of a `.tflite` file with the given graph inputs and outputs."""
        self._graph.inputs = [tensor.index for tensor in inputs]
        self._graph.outputs = [tensor.index for tensor in outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
