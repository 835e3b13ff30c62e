"""Define and train a floating-point network. A sequence is SEQUENCE_STEPS consecutive steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from highlightd.detect.numeric import FloatArray
from highlightd_kernels.classifiers.fusion_layout import CONTRASTS
from highlightd_kernels.layout import MEL_BANDS, NETWORK_CHANNELS, NETWORK_STEPS_PER_UNIT

CONVOLUTIONS = ((4, 2), (3, 2), (3, 1))
"""The kernel size and stride of each convolutional layer."""
HIDDEN_UNITS = 72
CONTRAST_UNITS = 32
EMBEDDING_UNITS = 48
CONTEXT_STEPS = 7
"""The number of previous steps whose embeddings the context layer receives."""
BATCH_SIZE = 24
SEQUENCE_STEPS = 20


@dataclass(frozen=True, eq=False)
class NetworkExample:
    """A continuous stretch of audio. Each array has a row per step."""

    channels: NDArray[np.int8]
    """Shape (step, frame, channel)."""
    contrasts: FloatArray
    targets: FloatArray
    """Shape (step, output), from 0 to 1."""
    weights: FloatArray
    """The loss weight of each target."""


class SoundNet(nn.Module):
    """Convolutions over a step's frames, an embedding per step, and a dense layer over recent embeddings."""

    def __init__(self, output_count: int) -> None:
        super().__init__()
        input_channels = (NETWORK_CHANNELS, HIDDEN_UNITS, HIDDEN_UNITS)
        # Each convolution is a linear layer over unfolded frames, which trains faster on a CPU.
        self.convolutions = nn.ModuleList(
            nn.Linear(kernel_size * channel_count, HIDDEN_UNITS)
            for (kernel_size, _), channel_count in zip(CONVOLUTIONS, input_channels, strict=True)
        )
        self.contrast_layer = nn.Linear(len(CONTRASTS), CONTRAST_UNITS)
        self.embedding_layer = nn.Linear(2 * HIDDEN_UNITS + CONTRAST_UNITS, EMBEDDING_UNITS)
        self.context_layer = nn.Linear((CONTEXT_STEPS + 1) * EMBEDDING_UNITS, HIDDEN_UNITS)
        self.output_layer = nn.Linear(HIDDEN_UNITS, output_count)
        for layer in (*self.convolutions, self.contrast_layer, self.embedding_layer, self.context_layer):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, frames: Tensor, contrasts: Tensor) -> list[Tensor]:
        """Return every layer's output; the last is the logits, with shape (sequence, step, class).

        `frames` has shape (sequence, step, frame, channel), and `contrasts` (sequence, step, contrast).
        """
        sequence_count, step_count = frames.shape[:2]
        hidden, convolution_outputs = frames.flatten(0, 1), []
        for layer, (kernel_size, stride) in zip(self.convolutions, CONVOLUTIONS, strict=True):
            length = hidden.shape[1] - kernel_size + 1
            unfolded = torch.cat([hidden[:, tap : tap + length : stride] for tap in range(kernel_size)], 2)
            hidden = layer(unfolded).relu()
            convolution_outputs.append(hidden)
        contrast_output = self.contrast_layer(contrasts.flatten(0, 1)).relu()
        pooled = torch.cat([hidden.mean(1), hidden.amax(1), contrast_output], 1)
        embeddings = self.embedding_layer(functional.dropout(pooled, 0.1, self.training)).relu()
        embeddings = embeddings.unflatten(0, (sequence_count, step_count))
        padded = functional.pad(embeddings, (0, 0, CONTEXT_STEPS, 0))
        context = torch.cat(
            [padded[:, offset : offset + step_count] for offset in range(CONTEXT_STEPS + 1)], 2
        )
        context_output = self.context_layer(functional.dropout(context, 0.15, self.training)).relu()
        return [
            *convolution_outputs,
            contrast_output,
            embeddings,
            context_output,
            self.output_layer(context_output),
        ]


class SequenceBatch(NamedTuple):
    """The arrays of NetworkExample, with a leading sequence axis, and `frames` dequantised."""

    frames: Tensor
    contrasts: Tensor
    targets: Tensor
    weights: Tensor


def _augment_spectra(frames: Tensor) -> Tensor:
    """Apply a random frequency shift and equaliser curve per sequence: real audio varies more than the corpus."""
    channels = torch.arange(NETWORK_CHANNELS, dtype=torch.float32)
    shifts = (0.8 * torch.randn(len(frames), 1)) * (channels / 8).clamp(max=1)
    source_channels = torch.where(channels < MEL_BANDS, (channels + shifts).clamp(0, MEL_BANDS - 1), channels)
    interpolation = (1 - (source_channels[:, None] - channels[:, None]).abs()).relu()
    frames = (frames.flatten(1, 2) @ interpolation).view_as(frames)
    phases = torch.linspace(0, torch.pi, MEL_BANDS)
    cosine_basis = torch.stack([torch.cos(order * phases) / order**0.5 for order in range(1, 15)])
    curves = 0.2 * torch.randn(len(frames), len(cosine_basis)) @ cosine_basis
    return frames + functional.pad(curves, (0, NETWORK_CHANNELS - MEL_BANDS))[:, None, None]


def _augment_contrasts(contrasts: Tensor) -> Tensor:
    """Offset or zero some sequences' contrasts, as after a scene change, so that the network also uses the frames."""
    sequence_count, contrast_count = len(contrasts), contrasts.shape[-1]
    offsets = torch.rand(sequence_count, 1, 1) ** 3 * (
        0.6 * torch.randn(sequence_count, 1, contrast_count) + 0.5 * torch.randn(sequence_count, 1, 1)
    )
    return contrasts * (torch.rand(sequence_count, 1, 1) > 0.1) + offsets


def sample_batch(examples: Sequence[NetworkExample], rng: Generator, sequence_count: int) -> SequenceBatch:
    """Draw `sequence_count` sequences, each from a random position in a random example."""
    sequences = []
    for index in rng.integers(len(examples), size=sequence_count):
        example = examples[index]
        start = rng.integers(len(example.channels) - SEQUENCE_STEPS + 1)
        arrays = (example.channels, example.contrasts, example.targets, example.weights)
        sequences.append([array[start : start + SEQUENCE_STEPS] for array in arrays])
    channels, *others = (torch.from_numpy(np.stack(column)) for column in zip(*sequences, strict=True))
    return SequenceBatch(channels / NETWORK_STEPS_PER_UNIT, *others)


def _create_network(examples: Sequence[NetworkExample], rng: Generator) -> SoundNet:
    torch.manual_seed(rng.integers(2**31))
    # A single thread makes the weights deterministic for a seed.
    torch.set_num_threads(1)
    return SoundNet(examples[0].targets.shape[1])


def _draw_augmented_batch(examples: Sequence[NetworkExample], rng: Generator) -> SequenceBatch:
    batch = sample_batch(examples, rng, BATCH_SIZE)
    return batch._replace(
        frames=_augment_spectra(batch.frames), contrasts=_augment_contrasts(batch.contrasts)
    )


def _optimize_network(network: SoundNet, draw_batch: Callable[[], SequenceBatch], update_count: int) -> None:
    torch.set_flush_denormal(True)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=update_count, pct_start=0.1)
    # The first steps of a sequence have zero-padded context, as at the start of a recording, and less weight.
    step_weights = torch.linspace(0.1, 3, SEQUENCE_STEPS).clamp(max=1)[:, None]
    for _ in trange(update_count, desc="Training the network", disable=None, leave=False):
        batch = draw_batch()
        logits = network(batch.frames, batch.contrasts)[-1]
        loss = functional.binary_cross_entropy_with_logits(
            logits, batch.targets, batch.weights * step_weights
        )
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
    torch.set_flush_denormal(False)


def train_network(
    examples: Sequence[NetworkExample], rng: Generator, update_count: int, *, use_contrasts: bool = True
) -> SoundNet:
    """Train a SoundNet for `update_count` optimiser steps and return it in evaluation mode."""
    network = _create_network(examples, rng)
    if not use_contrasts:
        nn.init.zeros_(network.contrast_layer.weight).requires_grad_(False)
    _optimize_network(network, lambda: _draw_augmented_batch(examples, rng), update_count)
    return network.eval()


def distill_networks(
    teachers: Sequence[SoundNet], examples: Sequence[NetworkExample], rng: Generator, update_count: int
) -> SoundNet:
    """Train one SoundNet to reproduce the mean logits of `teachers` on augmented `examples`.

    The student starts as a copy of the last teacher. It trains without dropout, since its targets are smooth.
    """

    @torch.no_grad()
    def draw_batch() -> SequenceBatch:
        batch = _draw_augmented_batch(examples, rng)
        logits = torch.stack([teacher(batch.frames, batch.contrasts)[-1] for teacher in teachers]).mean(0)
        return batch._replace(targets=logits.sigmoid(), weights=torch.ones_like(logits))

    student = _create_network(examples, rng).eval()
    student.load_state_dict(teachers[-1].state_dict())
    _optimize_network(student, draw_batch, update_count)
    return student
