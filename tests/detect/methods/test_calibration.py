import pytest

from highlightd.detect.methods.calibration import CalibrationInput, ScoreCalibrator

ORDINARY = [-5.0] * 120


def compute_curve(log_odds, play=0.9, **options):
    calibrator = ScoreCalibrator(**options)
    return [calibrator.process_step(CalibrationInput(value, play)) for value in log_odds]


def test_excitement_is_monotonic_and_crosses_the_threshold_at_even_odds():
    scores = [compute_curve([value], use_history=False)[0] for value in (-30, -3, -1e-9, 0, 3, 30)]
    assert scores == sorted(scores)
    assert scores[2] < 0.5 == scores[3]
    assert scores[0] > 0 and scores[-1] < 1


def test_a_long_celebration_outranks_a_short_reaction_of_the_same_strength():
    gasp, celebration = (max(compute_curve(ORDINARY + [3.0] * step_count)) for step_count in (4, 30))
    assert gasp + 0.08 < celebration < 0.9


def test_a_moderate_reaction_counts_for_less_in_a_broadcast_with_much_stronger_ones():
    calm, loud = (compute_curve([*ORDINARY, *[peak] * 10, *ORDINARY, 0.5])[-1] for peak in (1.0, 7.0))
    assert loud < 0.5 < calm


def test_a_second_goal_is_still_marked():
    assert compute_curve([*ORDINARY, *[7.0] * 20, *ORDINARY, 4.0])[-1] > 0.5


@pytest.mark.parametrize(("play", "is_marked"), [(0.9, True), (0.1, False)])
def test_a_reaction_is_not_marked_after_minutes_without_play(play, is_marked):
    assert (compute_curve([*ORDINARY * 4, 3.0], play)[-1] >= 0.5) == is_marked


def test_bias_moves_the_threshold():
    assert compute_curve([*ORDINARY, -2.0])[-1] < 0.5 < compute_curve([*ORDINARY, -2.0], bias=3.0)[-1]
