"""Fit the ball-hit templates and the neural verifier that corrects them."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from highlightd.detect.cues.hits import HIT_KINDS, HitWeights
from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import filter_spans
from highlightd.settings import SPORTS
from highlightd.training.logistic_regression import fit_logistic_weights
from highlightd.training.match_features import MatchFeatures
from highlightd_kernels.layout import STEP_S, TEMPLATE_SIZE, VERIFIER_UNITS
from highlightd_kernels.loader import kernels

MAX_POSITIVE_OFFSET_S = 0.03
MIN_NEGATIVE_OFFSET_S = 0.2
"""A candidate whose offset from a hit is between these two limits may be an echo, and is excluded."""
EPOCH_COUNT = 12
POSITIVE_OVERSAMPLING = 4
"""About 1% of candidates are hits. Oversampling them lets the verifier train in few epochs."""


def collect_hit_examples(
    matches: Sequence[MatchFeatures], hit_kind: str
) -> tuple[FloatArray, NDArray[np.bool_]]:
    """Return the candidate patches of the matches whose sport has `hit_kind`, and whether each is a hit."""
    patches, labels = [], []
    for match in matches:
        if SPORTS[match.sport].hit != hit_kind:
            continue
        hit_times_s = np.array([-1.0, *(hit.start for hit in filter_spans(match.truth, "hit"))])
        offsets_s = np.abs(match.candidate_times_s[:, None] - hit_times_s).min(axis=1)
        # Exclude studio and documentary scenes: their impacts are acoustically indistinguishable from hits.
        step_indices = (match.candidate_times_s / STEP_S).astype(int)
        is_venue_or_advert = match.compute_coverage("venue", "advert")[step_indices] > 0
        is_hit = offsets_s <= MAX_POSITIVE_OFFSET_S
        is_example = is_venue_or_advert & (is_hit | (offsets_s > MIN_NEGATIVE_OFFSET_S))
        patches.append(match.candidate_patches[is_example])
        labels.append(is_hit[is_example])
    return np.concatenate(patches).astype(np.float32), np.concatenate(labels)


def _fit_verifier(
    patches: FloatArray, labels: NDArray[np.bool_], rng: Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the hidden layer (last row: biases), with input standardisation folded in, and the output weights."""
    means, deviations = patches.mean(axis=0), patches.std(axis=0) + 0.3
    indices = np.r_[np.flatnonzero(~labels), np.tile(np.flatnonzero(labels), POSITIVE_OVERSAMPLING)]
    network = MLPClassifier(
        (VERIFIER_UNITS,),
        alpha=0.05,
        batch_size=min(512, len(indices)),
        max_iter=EPOCH_COUNT,
        random_state=rng.integers(2**31),
    )
    # Training deliberately stops after EPOCH_COUNT epochs, before convergence.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((patches[indices] - means) / deviations, labels[indices])
    weights = network.coefs_[0] / deviations[:, None]
    hidden = np.vstack([weights, network.intercepts_[0] - means @ weights]).astype(np.float32)
    # Zero the weights of dead units, which would otherwise be subnormal floats and slow down inference.
    return np.where(np.abs(hidden) < 1e-8, np.float32(0), hidden), network.coefs_[1][:, 0].round(8)


def fit_hits(matches: Sequence[MatchFeatures], rng: Generator) -> HitWeights:
    """Fit one shared verifier, and a template and an output layer for each of HIT_KINDS."""
    examples = [collect_hit_examples(matches, hit_kind) for hit_kind in HIT_KINDS]
    all_patches, all_labels = (np.concatenate(arrays) for arrays in zip(*examples, strict=True))
    hidden, unit_weights = _fit_verifier(all_patches, all_labels, rng)
    templates, precisions, outputs = [], [], []
    for patches, labels in examples:
        variances = patches[labels, :TEMPLATE_SIZE].var(axis=0)
        templates.append(patches[labels, :TEMPLATE_SIZE].mean(axis=0))
        # The peak's level relative to itself has zero variance, so it gets zero precision.
        precisions.append(np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0))
        distances = np.array(
            [kernels.compute_directional_distance(patch, templates[-1], precisions[-1]) for patch in patches]
        )
        verifier_logits = np.maximum(patches @ hidden[:-1] + hidden[-1], 0) @ unit_weights
        features = np.c_[verifier_logits, np.arcsinh(distances / TEMPLATE_SIZE)]
        verifier_weight, distance_weight, bias = fit_logistic_weights(features, labels)
        outputs.append(np.r_[unit_weights * verifier_weight, distance_weight, bias])
    return HitWeights(np.array(templates), np.array(precisions), hidden, np.array(outputs, np.float32))
