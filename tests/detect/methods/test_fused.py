"""True and false positives of the default method."""

import numpy as np
import pytest

from benchmarks.evaluation_audio import LEAD_IN_S, EvaluationAudio
from highlightd.demo.match import REACTION_S, generate_match
from highlightd.errors import HighlightdError
from highlightd.evaluation import scoring
from highlightd.evaluation.report import build_report
from highlightd.evaluation.truth import read_truth
from highlightd.models import Models
from highlightd.selection import filter_by_score
from highlightd.settings import SPORTS
from highlightd.training.corpus import read_audio
from tests.support.requirements import require_corpus
from tests.support.scenes import SAMPLE_RATE_HZ, add_hits, analyze_audio

GOALS_S = (30, 60, 110)


@pytest.fixture(scope="module")
def match_samples():
    return generate_match(140, GOALS_S)


@pytest.fixture(scope="module")
def evaluation_audio():
    return EvaluationAudio(require_corpus())


def detect_highlights(models, samples, **settings):
    return filter_by_score(analyze_audio(models, samples, **settings).markers)


def generate_advert_music(duration_s):
    """Return chords that change twice a second and are louder than the match."""
    rng, times_s = np.random.default_rng(0), np.arange(SAMPLE_RATE_HZ // 2) / SAMPLE_RATE_HZ
    notes_hz = 110 * 2 ** ((rng.integers(12, size=(2 * duration_s, 1)) + np.array([0, 12, 16, 19])) / 12)
    partials = [(notes_hz * order, 1 / order) for order in range(1, 9)]
    chords = sum(gain * np.sin(2 * np.pi * hz[..., None] * times_s).sum(axis=1) for hz, gain in partials)
    return (0.08 * chords * np.exp(-2 * times_s)).ravel()


@pytest.mark.parametrize("sport", ["generic", "soccer"])
def test_each_goal_has_one_marker_detected_within_5_s(models, match_samples, sport):
    analysis = analyze_audio(models, match_samples, sport=sport)
    markers = filter_by_score(analysis.markers)
    assert len(markers) == len(GOALS_S)
    for marker, goal_s in zip(markers, GOALS_S, strict=True):
        assert marker.start == pytest.approx(goal_s - SPORTS[sport].lead_s, abs=2)
        assert goal_s <= marker.peak <= goal_s + REACTION_S
        assert marker.end == pytest.approx(goal_s + REACTION_S, abs=3)
        assert 0 < analysis.detected_at_s[marker.id] - goal_s < 5


def test_a_dc_offset_does_not_lower_the_scores(models, match_samples):
    expected_scores = [marker.score for marker in detect_highlights(models, match_samples)]
    markers = detect_highlights(models, match_samples + np.float32(0.1))
    assert [marker.score for marker in markers] == pytest.approx(expected_scores, abs=0.03)


def test_the_length_of_a_gap_does_not_change_the_later_scores(models, match_samples):
    short_gap_scores, long_gap_scores = (
        [
            marker.score
            for marker in detect_highlights(
                models, np.insert(match_samples, 80 * SAMPLE_RATE_HZ, np.zeros(gap_s * SAMPLE_RATE_HZ))
            )
        ]
        for gap_s in (10, 310)
    )
    assert len(long_gap_scores) == len(GOALS_S)
    assert long_gap_scores == pytest.approx(short_gap_scores, abs=0.01)


@pytest.mark.parametrize("gain", [0.1, 10])
def test_markers_are_invariant_to_20_db_of_gain(models, match_samples, gain):
    expected_markers = detect_highlights(models, match_samples)
    actual_markers = detect_highlights(models, gain * match_samples)
    assert len(actual_markers) == len(expected_markers) > 0
    for actual, expected in zip(actual_markers, expected_markers, strict=True):
        assert (actual.start, actual.peak, actual.end) == pytest.approx(
            (expected.start, expected.peak, expected.end), abs=0.5
        )
        assert actual.score == pytest.approx(expected.score, abs=0.05)


def test_long_advert_break_adds_no_marker_and_preserves_the_baselines(models, match_samples):
    before, after = np.split(match_samples, [90 * SAMPLE_RATE_HZ])
    analysis = analyze_audio(models, np.concatenate([before, generate_advert_music(200), after]))
    expected, actual = detect_highlights(models, match_samples), filter_by_score(analysis.markers)
    assert len(actual) == len(expected)
    assert actual[-1].start == pytest.approx(expected[-1].start + 200, abs=1)
    assert actual[-1].score == pytest.approx(expected[-1].score, abs=0.05)
    (advert,) = (event for event in analysis.events if event.kind == "advert")
    assert (advert.start, advert.end) == pytest.approx((90, 290), abs=4)


@pytest.mark.parametrize("gain", [0.25, 1, 4])
def test_hard_cut_into_ordinary_play_is_not_a_highlight(models, gain):
    scenes = [generate_match(60, [], seed=1), np.zeros(SAMPLE_RATE_HZ), gain * generate_match(40, [], seed=2)]
    assert not detect_highlights(models, np.concatenate(scenes))


def test_baseball_marker_starts_before_the_pitch(models, match_samples):
    analysis = analyze_audio(models, add_hits(match_samples, [58.5]), sport="baseball")
    hits_s = [event.start for event in analysis.events if event.kind == "hit"]
    assert hits_s == pytest.approx([58.5], abs=0.03)
    (marker,) = (marker for marker in filter_by_score(analysis.markers) if 60 <= marker.peak <= 70)
    assert 54.5 <= marker.start <= 57.5
    assert marker.cues["hit"] > 0.5


def test_tennis_marker_starts_at_the_serve(models, match_samples):
    markers = detect_highlights(models, add_hits(match_samples, np.arange(88, 109.5, 1.4)), sport="tennis")
    (marker,) = (marker for marker in markers if marker.peak > 105)
    assert 84 <= marker.start <= 87


def test_at_most_one_real_goal_call_is_missed(models, evaluation_audio):
    scenes = evaluation_audio.build_goal_call_scenes()
    results = [detect_highlights(models, scene, sport="soccer") for scene in scenes]
    assert sum(any(marker.peak > LEAD_IN_S for marker in markers) for markers in results) >= len(results) - 1


def test_real_adverts_give_no_marker_and_music_and_speech_at_most_one(models, evaluation_audio):
    def count_markers(label):
        return len(detect_highlights(models, evaluation_audio.concatenate_clips(label)))

    assert count_markers("broadcast_advert") == 0
    assert count_markers("music") + count_markers("speech") <= 1


def test_real_rally_is_marked_at_its_crowd_reaction(models, evaluation_audio):
    (samples,) = evaluation_audio.find_clips("broadcast_other", "long rally")
    markers = detect_highlights(models, samples, sport="tennis")
    assert max(markers, key=lambda marker: marker.score).peak > 75
    assert markers[-1].start < 70


def test_mean_auc_on_real_reels_exceeds_90_percent(models, evaluation_audio):
    aucs = [
        scoring.compute_reel_auc(analyze_audio(models, reel.samples).curve, reel.truth)
        for reel in evaluation_audio.reels
    ]
    assert np.mean(aucs) > 0.9


def test_simulated_matches_have_high_recall_and_no_markers_in_adverts(models, evaluation_audio):
    counts, advert_marker_count = scoring.DetectionCounts(), 0
    for match in evaluation_audio.matches:
        markers = analyze_audio(models, match.samples, sport=match.sport).markers
        counts += scoring.score_equal_count(markers, match.truth)
        advert_marker_count += scoring.count_markers_in_adverts(filter_by_score(markers), match.truth)
    assert counts.recall > 0.85
    assert advert_marker_count == 0


@pytest.mark.parametrize("sport", SPORTS)
def test_every_sport_marks_each_goal_once(models, match_samples, sport):
    markers = detect_highlights(models, match_samples, sport=sport)
    assert [marker.peak for marker in markers] == pytest.approx([goal_s + 4 for goal_s in GOALS_S], abs=5)


def test_cricket_marker_starts_before_the_delivery_of_a_late_catch(models, match_samples):
    catch_s = GOALS_S[-1]
    run_up_s = catch_s - 6 - 3
    assert detect_highlights(models, match_samples, sport="cricket")[-1].start <= run_up_s


def test_every_point_skips_the_dead_time_of_real_tennis(models):
    path = require_corpus() / "broadcasts/paris_tennis.opus"
    analysis = analyze_audio(models, read_audio(path), sport="tennis")
    points = build_report(analysis, read_truth(path.with_suffix(".csv")), 0.5)["points"]
    assert points["whole"] == points["of"] == 6
    assert points["kept"] <= 0.55


def test_models_without_the_highlight_network_are_refused_with_the_rebuild_command(models):
    files = {name: content for name, content in models.files.items() if name != "highlights.tflite"}
    with pytest.raises(HighlightdError, match="`highlightd train MANIFEST --out 'old models'`"):
        analyze_audio(Models(files, "old models"), np.zeros(1))
