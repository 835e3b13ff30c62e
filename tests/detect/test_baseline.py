import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from highlightd.detect.baseline import NO_PRIOR, TrailingBaselines


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), min_size=1, max_size=80))
def test_baseline_is_the_median_of_the_last_admitted_values(steps):
    baselines, history = TrailingBaselines([(NO_PRIOR, 1)], 9), []
    for value, is_admitted in steps:
        expected = sorted(history[-9:])[len(history[-9:]) // 2] if history else value
        assert baselines.update([value], [is_admitted]) == [expected]
        history += [value] * is_admitted


def test_baseline_moves_linearly_from_the_prior_to_the_median():
    baselines = TrailingBaselines([(10.0, 4)], 50)
    actual = [baselines.update([2.0], [True])[0] for _ in range(6)]
    np.testing.assert_allclose(actual, [10, 8, 6, 4, 2, 2])
