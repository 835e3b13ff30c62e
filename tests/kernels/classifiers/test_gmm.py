import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from benchmarks.harness.reference_models import (
    generate_clustered_sequences,
    to_fixed_point,
    to_sklearn_mixture,
)
from highlightd.detect.cues.umpire_voices import (
    RESERVOIR_FRAMES,
    FrameReservoir,
    compute_log_likelihoods,
    fit_mixture,
)
from highlightd_kernels.classifiers.gaussian_layout import FEATURE_LIMIT, NAT, VOICE_FEATURES
from highlightd_kernels.loader import kernels

# Sorted by one feature, so that the kernel's initial partition into equal runs separates the clusters.
POINTS = generate_clustered_sequences(np.random.default_rng(0), 1, 1600, VOICE_FEATURES)[0]
POINTS = POINTS[POINTS[:, 0].argsort()]


@pytest.mark.parametrize("components", [1, 2, 6])
def test_log_likelihoods_match_scikit_learn(components):
    mixture = fit_mixture(to_fixed_point(POINTS), components)
    reference, points = to_sklearn_mixture(mixture), np.r_[POINTS, POINTS / 3, 2 * POINTS]
    assert reference.weights_.sum() == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(
        compute_log_likelihoods(to_fixed_point(points), mixture), reference.score_samples(points), rtol=4e-3
    )


def test_fitted_likelihood_is_close_to_scikit_learn():
    reference_score = GaussianMixture(4, covariance_type="diag", random_state=0).fit(POINTS).score(POINTS)
    one_component_score, six_component_score = (
        compute_log_likelihoods(to_fixed_point(POINTS), fit_mixture(to_fixed_point(POINTS), count)).mean()
        for count in (1, 6)
    )
    assert one_component_score + 3 < six_component_score == pytest.approx(reference_score, abs=0.5)


def test_identical_and_extreme_frames_do_not_overflow():
    zeros = np.zeros((100, VOICE_FEATURES), np.int16)
    mixture = fit_mixture(zeros - FEATURE_LIMIT, 6)
    assert 0 < compute_log_likelihoods(zeros - FEATURE_LIMIT, mixture)[0] < 10
    assert -10_000 < compute_log_likelihoods(zeros + FEATURE_LIMIT, mixture)[0] < -5000


def test_log_ratios_are_clamped_and_summed():
    frames = to_fixed_point(POINTS)
    low, high = fit_mixture(frames[:800], 2), fit_mixture(frames[800:], 2)
    ratios = np.clip(compute_log_likelihoods(frames, low) - compute_log_likelihoods(frames, high), -3, 3)
    assert kernels.sum_gmm_log_ratios(frames, low, high, 3 * NAT) / NAT == ratios.sum()


def test_ring_keeps_only_the_latest_frames():
    reservoir = FrameReservoir()
    for index in range(200):
        reservoir.add_frames(np.full((32, VOICE_FEATURES), index, np.int16), index)
    assert set(reservoir.frames[:, 0]) == set(range(200 - RESERVOIR_FRAMES // 16, 200))
    np.testing.assert_array_equal(reservoir.log_odds_ring, reservoir.frames[:, -1])
