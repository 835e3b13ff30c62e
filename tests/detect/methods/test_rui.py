from benchmarks.evaluation_audio import EvaluationAudio
from highlightd.evaluation.scoring import DetectionCounts, score_equal_count, score_events
from highlightd.evaluation.truth import filter_spans
from tests.support.requirements import require_corpus
from tests.support.scenes import analyze_audio


def test_baseball_highlights_and_hits_are_detected(models):
    highlight_counts, hit_counts = DetectionCounts(), DetectionCounts()
    for match in EvaluationAudio(require_corpus()).matches:
        if match.sport == "baseball":
            analysis = analyze_audio(models, match.samples, sport="baseball", method="rui")
            highlight_counts += score_equal_count(analysis.markers, match.truth)
            hit_counts += score_events(analysis.events, filter_spans(match.truth, "hit"), "hit")
    assert highlight_counts.recall >= 0.8
    assert hit_counts.recall >= 0.81
    assert hit_counts.precision >= 0.85
