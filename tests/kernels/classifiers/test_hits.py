import numpy as np
import pytest

from highlightd.detect.cues.hits import HitCandidateExtractor, HitDetector, HitWeights
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd_kernels.layout import TEMPLATE_PEAK, TEMPLATE_SIZE
from highlightd_kernels.loader import kernels
from tests.support.scenes import add_hits, generate_crowd_noise


def find_candidates(samples):
    extractor = HitCandidateExtractor()
    return [
        (time_s, patch.copy())
        for step in iterate_clip_steps(samples)
        for time_s, patch in extractor.process_step(step)
    ]


@pytest.mark.parametrize(
    ("index", "difference", "expected"),
    [(TEMPLATE_PEAK, 0.5, -0.25), (TEMPLATE_PEAK, -2, 4), (3, -0.5, -0.25), (3, 2, 4), (3, -9, -1)],
)
def test_exceeding_the_template_reduces_the_distance_by_a_capped_amount(index, difference, expected):
    template, patch = np.zeros((2, TEMPLATE_SIZE), np.float32)
    patch[index] = difference
    assert kernels.compute_directional_distance(patch, template, np.ones_like(template)) == expected


def test_candidates_are_found_at_step_boundaries_and_are_gain_invariant():
    samples = add_hits(generate_crowd_noise(6), [1.49, 3.0, 4.25])
    loud, quiet = find_candidates(samples), find_candidates(samples / 10)
    assert [time_s for time_s, _ in loud] == pytest.approx([1.49, 3.0, 4.25], abs=0.011)
    np.testing.assert_allclose([patch for _, patch in loud], [patch for _, patch in quiet], atol=0.02)


def test_verifier_matches_numpy(models):
    weights = models.get(HitWeights)
    detector = HitDetector(weights, "bat")
    for patch in np.random.default_rng(0).normal(0, 0.3, (20, len(weights.hidden) - 1)).astype(np.float32):
        activations = np.maximum(np.r_[patch, 1] @ weights.hidden, 0)
        distance = np.arcsinh(
            kernels.compute_directional_distance(patch, detector.template, detector.precisions)
            / TEMPLATE_SIZE
        )
        expected = 1 / (1 + np.exp(-np.r_[activations, distance, 1] @ weights.outputs[0]))
        assert detector.compute_probability(patch) == pytest.approx(expected, rel=1e-3)
