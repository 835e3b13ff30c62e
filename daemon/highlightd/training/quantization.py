"""Quantise an ensemble of SoundNets to one int8 TensorFlow Lite model that averages their logits."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from highlightd.detect.cues.networks import INPUT_SHAPE, StreamingNetwork
from highlightd.training.network import (
    CONTEXT_STEPS,
    CONVOLUTIONS,
    EMBEDDING_UNITS,
    HIDDEN_UNITS,
    NetworkExample,
    SoundNet,
    sample_batch,
)
from highlightd.training.tflite_builder import OPERATORS, GraphBuilder, QuantizedTensor
from highlightd_kernels.classifiers.fusion_layout import CONTRASTS
from highlightd_kernels.layout import NETWORK_STEPS_PER_UNIT

MAX_LOGIT = 8.0
CALIBRATION_SEQUENCE_COUNT = 200
MEMORY_SIZE = CONTEXT_STEPS * EMBEDDING_UNITS
"""The width of each network's slice of the memory tensor, which holds its previous embeddings."""


def _get_parameters(layer: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
    return layer.weight.detach().numpy(), layer.bias.detach().numpy()


def _calibrate_ranges(
    networks: Sequence[SoundNet], examples: Sequence[NetworkExample], rng: Generator
) -> np.ndarray:
    """Return the saturation level of each hidden layer's output, with shape (network, layer)."""
    batch = sample_batch(examples, rng, CALIBRATION_SEQUENCE_COUNT)
    with torch.no_grad():
        quantiles = [
            [np.quantile(output.numpy(), 0.9999) for output in network(batch.frames, batch.contrasts)[:-1]]
            for network in networks
        ]
    max_outputs = np.maximum(np.array(quantiles), 1e-3)
    # Concatenated tensors need one scale: the embeddings share the memory, the context layers the output layer.
    max_outputs[:, -2:] = max_outputs[:, -2:].max(axis=0)
    return np.asarray(max_outputs)


def _add_embedding_layers(
    graph: GraphBuilder,
    network: SoundNet,
    frames: QuantizedTensor,
    contrasts: QuantizedTensor,
    max_outputs: np.ndarray,
) -> QuantizedTensor:
    """Add the layers of `network` up to its embedding, and return that tensor."""
    *convolution_maxima, contrast_max, embedding_max, _ = max_outputs
    # The last convolution and the contrast layer are concatenated, so they need one scale.
    convolution_maxima[-1] = contrast_max = max(convolution_maxima[-1], contrast_max)
    hidden = frames
    for layer, (kernel_size, stride), max_output in zip(
        network.convolutions, CONVOLUTIONS, convolution_maxima, strict=True
    ):
        weights, bias = _get_parameters(layer)
        hidden = graph.add_convolution(
            hidden, weights.reshape(HIDDEN_UNITS, kernel_size, -1), bias, stride, max_output
        )
    weights, bias = _get_parameters(network.contrast_layer)
    contrast_output = graph.add_convolution(contrasts, weights[:, None], bias, 1, contrast_max)
    pooled = [
        graph.add_global_pooling(hidden, code) for code in (OPERATORS.AVERAGE_POOL_2D, OPERATORS.MAX_POOL_2D)
    ]
    features = graph.add_concatenation(*pooled, contrast_output)
    return graph.add_dense_layer(features, *_get_parameters(network.embedding_layer), embedding_max)


def quantize_networks[Model: StreamingNetwork](
    model_class: type[Model], networks: Sequence[SoundNet], examples: Sequence[NetworkExample], rng: Generator
) -> Model:
    """Build a streaming model, (frames, contrasts, memory) -> (logits, next memory), calibrated on `examples`.

    It keeps the leading outputs that `model_class` names. Any others only serve training.
    """
    max_outputs = _calibrate_ranges(networks, examples, rng)
    graph = GraphBuilder()
    frames = graph.add_activation(INPUT_SHAPE, 1 / NETWORK_STEPS_PER_UNIT, 0)
    contrasts = graph.add_activation((1, 1, 1, len(CONTRASTS)), 1 / NETWORK_STEPS_PER_UNIT, 0)
    embeddings = [
        _add_embedding_layers(graph, network, frames, contrasts, network_maxima)
        for network, network_maxima in zip(networks, max_outputs, strict=True)
    ]
    memory = graph.add_activation(
        (1, len(networks) * MEMORY_SIZE), embeddings[0].scale, embeddings[0].zero_point
    )
    context_outputs, next_memory_slices = [], []
    for index, (network, embedding) in enumerate(zip(networks, embeddings, strict=True)):
        context = graph.add_concatenation(
            graph.add_slice(memory, index * MEMORY_SIZE, MEMORY_SIZE), embedding
        )
        context_outputs.append(
            graph.add_dense_layer(context, *_get_parameters(network.context_layer), max_outputs[0, -1])
        )
        next_memory_slices.append(graph.add_slice(context, EMBEDDING_UNITS, MEMORY_SIZE))
    weights, biases = zip(*(_get_parameters(network.output_layer) for network in networks), strict=True)
    mean_weights, mean_bias = np.hstack(weights) / len(networks), np.mean(biases, axis=0)
    outputs = slice(len(model_class.output_names))
    logits = graph.add_dense_layer(
        graph.add_concatenation(*context_outputs),
        mean_weights[outputs],
        mean_bias[outputs],
        MAX_LOGIT,
        relu=False,
    )
    next_memory = graph.add_concatenation(*next_memory_slices)
    return model_class.parse(graph.serialize_model([frames, contrasts, memory], [logits, next_memory]))
