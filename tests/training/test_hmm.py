import numpy as np
import pytest

from benchmarks.harness.reference_models import generate_clustered_sequences, to_hmmlearn_model
from benchmarks.papers.float_reference import compute_viterbi_log_likelihoods
from highlightd.training.hmm import estimate_entropic_probabilities, fit_hmm

SEQUENCES = generate_clustered_sequences(np.random.default_rng(0), 60, 64, 6)


@pytest.mark.parametrize("counts", [(1, 2), (100, 900), (0.3, 1), (5e5, 2e6)])
def test_entropic_estimate_maximizes_the_posterior(counts):
    grid = np.linspace(1e-6, 1 - 1e-6, 1_000_001)
    log_posterior = (counts[0] + grid) * np.log(grid) + (counts[1] + 1 - grid) * np.log1p(-grid)
    estimate = estimate_entropic_probabilities(np.array(counts, float))
    assert estimate[0] == pytest.approx(grid[log_posterior.argmax()], abs=2e-6)


def test_entropic_prior_sharpens_the_distribution_and_keeps_zero_counts_at_zero():
    unobserved, rare, common = estimate_entropic_probabilities(np.array([0.0, 1, 2]))
    assert (unobserved, rare + common) == (0, pytest.approx(1))
    assert rare < 0.3


def test_forward_backward_and_viterbi_match_hmmlearn():
    hmm, sequences = fit_hmm(SEQUENCES, 5, np.random.default_rng(0)), SEQUENCES[:3]
    reference = to_hmmlearn_model(hmm)
    posteriors, transition_counts = hmm.run_forward_backward(sequences)
    np.testing.assert_allclose(
        posteriors, [reference.predict_proba(sequence) for sequence in sequences], atol=1e-3
    )
    np.testing.assert_allclose(transition_counts.sum(axis=1), posteriors[:, :-1].sum(axis=(0, 1)), rtol=1e-6)
    expected = [reference.decode(sequence)[0] for sequence in sequences]
    np.testing.assert_allclose(compute_viterbi_log_likelihoods(hmm, sequences), expected, rtol=1e-5)


def test_trimming_removes_spurious_transitions_that_maximum_likelihood_keeps():
    trimmed, maximum_likelihood = (
        fit_hmm(SEQUENCES, 4, np.random.default_rng(3), entropic=entropic) for entropic in (True, False)
    )
    assert np.count_nonzero(trimmed.transitions, axis=1).tolist() == [2] * 4
    assert maximum_likelihood.transitions.all()
    np.testing.assert_allclose(maximum_likelihood.transitions.diagonal(), 7 / 8, atol=0.02)
    assert (trimmed.transitions.diagonal() > maximum_likelihood.transitions.diagonal()).all()


def test_states_with_low_expected_counts_are_trimmed():
    trimmed, untrimmed = (
        fit_hmm(SEQUENCES, 16, np.random.default_rng(0), trim=trim) for trim in (True, False)
    )
    assert 4 <= trimmed.state_count < untrimmed.state_count == 16
    np.testing.assert_allclose(trimmed.transitions.sum(axis=1), 1)
    expected = compute_viterbi_log_likelihoods(untrimmed, SEQUENCES).mean()
    assert compute_viterbi_log_likelihoods(trimmed, SEQUENCES).mean() == pytest.approx(expected, rel=0.02)


def test_fitting_digital_silence_gives_finite_likelihoods():
    silence = np.zeros((10, 64, 4), np.float32)
    hmm = fit_hmm(silence, 4, np.random.default_rng(0))
    assert np.isfinite(compute_viterbi_log_likelihoods(hmm, silence)).all()
