"""Compares the fixed-point SVM, GMM and HMM with the same models in scikit-learn and hmmlearn, step by step."""

import argparse
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from benchmarks.harness.reference_models import (
    generate_clustered_sequences,
    to_fixed_point,
    to_hmmlearn_model,
    to_sklearn_mixture,
)
from benchmarks.markdown import format_table
from benchmarks.papers.float_reference import predict_svm_probabilities
from highlightd.detect.cues.umpire_voices import COMMENTARY_COMPONENTS, compute_log_likelihoods, fit_mixture
from highlightd.detect.methods.prosody import PROSODY_FEATURE_COUNT
from highlightd.detect.methods.xiong_classifier import DIMENSION_COUNT, STATE_COUNT
from highlightd.training.hmm import fit_hmm
from highlightd.training.rui import SVM_EXAMPLE_COUNT, PlattSvm
from highlightd.training.xiong import quantize_hmm
from highlightd_kernels.classifiers.gaussian_layout import FEATURE_BITS, NAT, SEGMENT_FRAMES, VOICE_FEATURES
from highlightd_kernels.layout import STEP_FRAMES
from highlightd_kernels.loader import kernels

# A row's label, a call of the fixed-point kernel, and the equivalent call of the reference library.
type Comparison = tuple[str, Callable[[], Any], Callable[[], Any]]


def build_svm_comparison(rng: Generator) -> Comparison:
    excited = rng.random(SVM_EXAMPLE_COUNT) < 0.5
    prosody = (
        rng.standard_normal((SVM_EXAMPLE_COUNT, PROSODY_FEATURE_COUNT)) + 0.6 * excited[:, None]
    ).astype(np.float32)
    svm = PlattSvm.fit(prosody, excited, np.arange(SVM_EXAMPLE_COUNT) % 5)
    weights, row = svm.quantize(np.zeros(3, np.float32)), prosody[0].tolist()
    name = f"SVM, {len(weights.vectors)} vectors: probability of one step (scikit-learn)"
    return (
        name,
        lambda: weights.compute_excited_probability(row),
        lambda: predict_svm_probabilities(svm, prosody[:1]),
    )


def build_gmm_comparison(rng: Generator) -> Comparison:
    frames = to_fixed_point(generate_clustered_sequences(rng, 1, 1500, VOICE_FEATURES)[0])
    mixture, step = fit_mixture(frames, COMMENTARY_COMPONENTS), frames[:STEP_FRAMES]
    reference, floats = to_sklearn_mixture(mixture), step / (1 << FEATURE_BITS)
    name = f"GMM, {COMMENTARY_COMPONENTS} components: nats for each of {STEP_FRAMES} frames (scikit-learn)"
    return name, lambda: compute_log_likelihoods(step, mixture), lambda: reference.score_samples(floats)


def build_hmm_comparison(rng: Generator) -> Comparison:
    sequences = generate_clustered_sequences(
        rng, 100, SEGMENT_FRAMES, DIMENSION_COUNT, cluster_count=STATE_COUNT
    )
    model = fit_hmm(sequences, STATE_COUNT, rng, trim=False)
    arguments, reference = quantize_hmm(model, STATE_COUNT), to_hmmlearn_model(model)
    features, scratch = to_fixed_point(sequences[0].T), np.zeros((STATE_COUNT + 3, SEGMENT_FRAMES), np.int32)
    return (
        f"HMM, {STATE_COUNT} states: nats a frame on the best path through {SEGMENT_FRAMES} (hmmlearn)",
        lambda: kernels.score_hmm_best_path(features, *arguments, scratch) / (NAT * SEGMENT_FRAMES),
        lambda: reference.decode(sequences[0])[0] / SEGMENT_FRAMES,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--calls", type=int, default=300, help="calls per timing; the minimum of five timings is reported"
    )
    call_count, rows = parser.parse_args().calls, []
    with threadpool_limits(1):
        for name, run_kernel, run_reference in (
            build_comparison(np.random.default_rng(0))
            for build_comparison in (build_svm_comparison, build_gmm_comparison, build_hmm_comparison)
        ):
            error = np.abs(run_kernel() - run_reference()).max()
            kernel_us, reference_us = (
                min(timeit.repeat(function, number=call_count)) / call_count * 1e6
                for function in (run_kernel, run_reference)
            )
            rows.append(
                [
                    name,
                    f"{kernel_us:.1f}",
                    f"{reference_us:.0f}",
                    f"{reference_us / kernel_us:.1f}x",
                    f"{error:.4f}",
                ]
            )
    print(
        format_table(
            [
                f"Model (peer); kernels: {kernels.mode}",
                "highlightd, µs",
                "Peer, µs",
                "Speed-up",
                "Largest difference",
            ],
            rows,
        )
    )


if __name__ == "__main__":
    main()
