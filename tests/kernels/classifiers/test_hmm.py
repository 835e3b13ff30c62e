import numpy as np
import pytest

from benchmarks.harness.reference_models import (
    generate_clustered_sequences,
    to_fixed_point,
    to_hmmlearn_model,
)
from highlightd.detect.methods.xiong_classifier import DIMENSION_COUNT, STATE_COUNT
from highlightd.training.hmm import fit_hmm
from highlightd.training.xiong import quantize_hmm
from highlightd_kernels.classifiers.gaussian_layout import (
    BASIS_BITS,
    FEATURE_BITS,
    FEATURE_LIMIT,
    NAT,
    SEGMENT_FRAMES,
)
from highlightd_kernels.loader import kernels

SEQUENCES = generate_clustered_sequences(np.random.default_rng(0), 80, SEGMENT_FRAMES, DIMENSION_COUNT)


def score_best_path(hmm, features):
    scratch = np.zeros((STATE_COUNT + 3, SEGMENT_FRAMES), np.int32)
    return kernels.score_hmm_best_path(features, *quantize_hmm(hmm, STATE_COUNT), scratch) / NAT


@pytest.mark.parametrize(
    ("state_count", "trim"), [(STATE_COUNT, False), (STATE_COUNT, True), (3, True), (1, False)]
)
def test_viterbi_score_matches_hmmlearn(state_count, trim):
    hmm = fit_hmm(SEQUENCES[:60], state_count, np.random.default_rng(1), trim=trim)
    reference = to_hmmlearn_model(hmm)
    # A reversed sequence needs the transitions that trimming removed.
    for sequence in [*SEQUENCES[60:], *SEQUENCES[60:65, ::-1], *1.5 * SEQUENCES[60:65]]:
        assert score_best_path(hmm, to_fixed_point(sequence.T)) == pytest.approx(
            reference.decode(sequence)[0], rel=1e-3
        )


@pytest.mark.parametrize("value", [FEATURE_LIMIT, -FEATURE_LIMIT])
def test_extreme_features_saturate_to_a_low_score(value):
    hmm = fit_hmm(SEQUENCES, 4, np.random.default_rng(1))
    extreme_features = np.full((DIMENSION_COUNT, SEGMENT_FRAMES), value, np.int16)
    extreme_features[::2] *= -1
    assert (
        score_best_path(hmm, extreme_features) < 20 * score_best_path(hmm, to_fixed_point(SEQUENCES[0].T)) < 0
    )


def test_projection_is_the_matrix_product():
    basis = np.linalg.qr(np.random.default_rng(2).standard_normal((DIMENSION_COUNT, 5)))[0].T
    projected = np.zeros((5, SEGMENT_FRAMES), np.int16)
    quantized_basis = np.rint(basis * (1 << BASIS_BITS)).astype(np.int16, order="C")
    kernels.project_segment(
        to_fixed_point(SEQUENCES[0].T), quantized_basis, projected, np.zeros(SEGMENT_FRAMES, np.int32)
    )
    np.testing.assert_allclose(projected / (1 << FEATURE_BITS), basis @ SEQUENCES[0].T, atol=0.005)
