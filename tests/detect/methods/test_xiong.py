import numpy as np
import pytest

from highlightd.demo.match import generate_match
from highlightd.evaluation.scoring import CROWD_KINDS, DetectionCounts, count_markers_in_adverts, score_events
from highlightd.evaluation.truth import read_truth
from highlightd.selection import filter_by_score
from highlightd.training.corpus import read_audio
from tests.support.requirements import require_corpus
from tests.support.scenes import SAMPLE_RATE_HZ, analyze_audio

GOALS_S = [30, 70]
MATCH_SAMPLES = generate_match(100, GOALS_S)


def test_each_crowd_reaction_is_an_event_and_a_highlight(models):
    analysis = analyze_audio(models, MATCH_SAMPLES, method="xiong")
    starts_s = [event.start for event in analysis.events if event.kind in CROWD_KINDS]
    assert starts_s == pytest.approx(GOALS_S, abs=1.5)
    peaks_s = [marker.peak for marker in filter_by_score(analysis.markers)]
    assert peaks_s == pytest.approx(np.add(GOALS_S, 5), abs=4)


@pytest.mark.parametrize("gain", [0.03, 4])
def test_curve_is_invariant_to_gain(models, gain):
    expected = analyze_audio(models, MATCH_SAMPLES, method="xiong")
    actual = analyze_audio(models, MATCH_SAMPLES * gain, method="xiong")
    np.testing.assert_allclose(actual.curve, expected.curve, atol=0.02)


def test_share_and_padding_settings_are_applied(models):
    assert not filter_by_score(analyze_audio(models, MATCH_SAMPLES, method="xiong", share=0.9).markers)
    markers = filter_by_score(
        analyze_audio(models, MATCH_SAMPLES, method="xiong", before_s=3, after_s=15).markers
    )
    assert [marker.start for marker in markers] == pytest.approx(np.subtract(GOALS_S, 3), abs=1.5)
    assert [marker.end - marker.start for marker in markers] == pytest.approx([18, 18])


def test_audio_after_a_dropout_is_not_a_reaction(models):
    samples = generate_match(100, [])
    samples[20 * SAMPLE_RATE_HZ : 70 * SAMPLE_RATE_HZ] = 0
    analysis = analyze_audio(models, samples, method="xiong")
    assert not filter_by_score(analysis.markers)
    assert not [event for event in analysis.events if 20 <= event.start <= 75]


def test_crowd_and_advert_events_are_detected_in_the_corpus_matches(models):
    crowd_counts, advert_counts, advert_marker_count = DetectionCounts(), DetectionCounts(), 0
    for path in (require_corpus() / "matches").glob("*.opus"):
        analysis = analyze_audio(models, read_audio(path), method="xiong")
        truth = read_truth(path.with_suffix(".csv"))
        crowd_counts += score_events(analysis.events, truth, *CROWD_KINDS)
        advert_counts += score_events(analysis.events, truth, "advert")
        advert_marker_count += count_markers_in_adverts(filter_by_score(analysis.markers), truth)
    assert crowd_counts.f1 >= 0.7
    assert advert_counts.recall >= 0.9
    assert advert_marker_count <= 2
