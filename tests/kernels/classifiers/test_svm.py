import numpy as np
import pytest
from sklearn.svm import SVC

from benchmarks.papers.float_reference import predict_svm_probabilities
from highlightd.training.rui import PlattSvm
from highlightd_kernels.layout import ONE
from highlightd_kernels.loader import kernels


@pytest.fixture(scope="module")
def svm():
    rng = np.random.default_rng(0)
    excited = rng.random(1200) < 0.4
    prosody = (rng.standard_normal((1200, 6)) + 0.8 * excited[:, None]) * [0.3, 0.3, 0.2, 2, 2, 1.5]
    return PlattSvm.fit(prosody.astype(np.float32), excited, np.arange(1200) % 7)


def test_probability_matches_scikit_learn(svm):
    assert isinstance(svm.classifier, SVC)
    weights = svm.quantize(np.zeros(3, np.float32))
    rng = np.random.default_rng(1)
    prosody = svm.means + svm.deviations * rng.standard_normal((500, 6)) * rng.uniform(0, 4, (500, 1))
    expected = predict_svm_probabilities(svm, prosody)
    assert expected.min() < 0.1 < 0.9 < expected.max()
    np.testing.assert_allclose(
        [weights.compute_excited_probability(list(row)) for row in prosody], expected, atol=0.02
    )


@pytest.mark.parametrize("value", [1e3, -1e3, 1e30])
def test_extreme_features_saturate(svm, value):
    actual = svm.quantize(np.zeros(3, np.float32)).compute_excited_probability([value] * 6)
    assert actual == pytest.approx(predict_svm_probabilities(svm, np.full((1, 6), value))[0], abs=0.02)


@pytest.mark.parametrize(("weight", "expected"), [(2**31 - 1, ONE), (-(2**31), 0)])
def test_extreme_weights_saturate(weight, expected):
    vectors, weights = np.zeros((4000, 6), np.int16), np.full(4000, weight, np.int32)
    assert kernels.compute_svm_probability(vectors[0], vectors, weights, 0) == pytest.approx(expected, abs=1)
