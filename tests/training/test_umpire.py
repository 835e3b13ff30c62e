import numpy as np

from highlightd.evaluation.truth import TruthSpan
from highlightd.training.umpire import fit_grammar, label_step_events
from highlightd_kernels.classifiers.gaussian_layout import COMMENTARY, CROWD, HIT, LULL, PAUSE, RALLY, UMPIRE

POINT_EVENTS = [
    PAUSE,
    PAUSE,
    HIT,
    RALLY,
    CROWD,
    CROWD,
    LULL,
    LULL,
    UMPIRE,
    UMPIRE,
    COMMENTARY,
    COMMENTARY,
    PAUSE,
]


def test_truth_spans_are_converted_to_one_event_per_step():
    spans = [("hit", 1.1, 1.1), ("applause", 2, 3), ("umpire", 4, 5), ("speech", 4, 6)]
    assert label_step_events([TruthSpan(*span) for span in spans], 13) == POINT_EVENTS


def test_fit_grammar_learns_event_order_and_timing():
    bigram, timing, _ = fit_grammar([POINT_EVENTS] * 20)
    assert 0 < bigram[LULL, HIT] < 0.01 < 0.95 < bigram[LULL, UMPIRE]
    assert timing[LULL, UMPIRE].argmax() + 1 == 2
    np.testing.assert_allclose(timing.sum(axis=2), 1, rtol=1e-5)
