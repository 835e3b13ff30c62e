from dataclasses import replace

import numpy as np
import pytest

from highlightd.detect.cues.umpire_grammar import (
    GRAMMAR_FEATURE_COUNT,
    GrammarInput,
    PointGrammar,
    UmpireWeights,
)
from highlightd_kernels.classifiers.gaussian_layout import AGES, CALL_MEMORY_STEPS, EVENTS, UMPIRE


def test_grammar_matches_dense_forward_backward_over_events_and_ages(models):
    weights, rng = models.get(UmpireWeights), np.random.default_rng(0)
    transitions, dense = weights.compute_transitions(), np.zeros((EVENTS, AGES, EVENTS, AGES))
    for event, age in np.ndindex(EVENTS, AGES):
        dense[event, age, :, 0] = transitions[event, :EVENTS, age]
        dense[event, age, event, min(age + 1, AGES - 1)] += transitions[event, EVENTS, age]
    dense = dense.reshape(EVENTS * AGES, -1)
    np.testing.assert_allclose(dense.sum(axis=1), 1, atol=1e-5)

    grammar, forward, likelihoods = PointGrammar(weights), [np.ones(len(dense))], []
    for index in range(40):
        features, evidence = rng.standard_normal(GRAMMAR_FEATURE_COUNT, np.float32), rng.normal(1)
        posteriors = grammar.process_step(GrammarInput(index, features, evidence))
        log_likelihoods = weights.emissions @ features + evidence * (np.arange(EVENTS) == UMPIRE)
        likelihoods.append(np.repeat(np.exp(log_likelihoods), AGES))
        forward.append(forward[-1] @ dense * likelihoods[-1])
    backward, smoothed = np.ones(len(dense)), []
    for lag in range(1, CALL_MEMORY_STEPS + 1):
        smoothed.append((forward[-lag] * backward).reshape(EVENTS, AGES).sum(axis=1) / forward[-1].sum())
        backward = dense @ (likelihoods[-lag] * backward)
    expected = [*smoothed[0], *np.array(smoothed)[:, UMPIRE]]
    np.testing.assert_allclose(posteriors, expected, rtol=1e-3, atol=1e-6)


def test_weights_with_invalid_probabilities_or_shape_are_rejected(models):
    weights = models.get(UmpireWeights)
    with pytest.raises(ValueError, match=r"timing .* probability"):
        replace(weights, timing=-weights.timing)
    with pytest.raises(ValueError, match="shape"):
        replace(weights, emissions=weights.emissions[1:])
