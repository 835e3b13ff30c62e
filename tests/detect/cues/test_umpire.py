from dataclasses import replace

import msgpack
import pytest

from benchmarks.papers.umpire_variants import UmpireMatch, detect_calls_unsupervised
from highlightd.detect.cues.umpire import UmpireDetector
from highlightd.detect.cues.umpire_voices import MAX_REFINEMENTS
from highlightd.evaluation.scoring import score_events
from highlightd.evaluation.truth import read_truth
from highlightd.training.corpus import read_audio
from tests.support.requirements import require_corpus
from tests.support.scenes import SAMPLE_RATE_HZ, analyze_audio


@pytest.fixture(scope="module")
def samples():
    return read_audio(require_corpus() / "matches" / "tennis.opus")


@pytest.fixture(scope="module")
def match(samples, models):
    return UmpireMatch.from_samples(samples, read_truth(require_corpus() / "matches" / "tennis.csv"), models)


def test_voice_models_improve_f1_over_timing_alone(match, models):
    timing_f1, voice_f1 = (
        match.score_calls(detect_calls_unsupervised(match, models, refinement_count)).f1
        for refinement_count in (None, MAX_REFINEMENTS)
    )
    assert voice_f1 >= 0.7
    assert voice_f1 > timing_f1


def test_calls_have_bounded_delay_and_resume_from_checkpoints_of_bounded_size(match, models):
    detector, calls, sizes = UmpireDetector(models), [], []
    for cues in match.steps:
        for call in detector.process_step(cues):
            assert call.end <= (cues.step.index + 1) / 2 <= call.end + 2
            calls.append(call)
        if cues.step.index % 47 == 0:
            sizes.append(len(state := msgpack.packb(detector.get_state())))
            detector = UmpireDetector(models)
            detector.restore_state(msgpack.unpackb(state))
    assert calls + detector.flush() == detect_calls_unsupervised(match, models, MAX_REFINEMENTS)
    assert max(sizes) < min(sizes) + 200 < 160_000


def test_call_at_the_end_of_the_stream_is_reported(match, models):
    call = detect_calls_unsupervised(match, models, MAX_REFINEMENTS)[-3]
    truncated_match = replace(match, steps=match.steps[: int(2 * call.end) + 1])
    last_call = detect_calls_unsupervised(truncated_match, models, MAX_REFINEMENTS)[-1]
    assert last_call.start == pytest.approx(call.start, abs=0.6)


@pytest.mark.parametrize("gain", [1, 0.05])
def test_pipeline_reports_calls_at_any_gain_and_none_in_adverts(samples, match, models, gain):
    analysis = analyze_audio(models, samples * gain, sport="tennis")
    assert score_events(analysis.events, match.truth, "umpire").f1 >= 0.7
    calls = [event for event in analysis.events if event.kind == "umpire"]
    for advert in (span for span in match.truth if span.kind == "advert"):
        assert not [call for call in calls if advert.start + 5 < call.start < advert.end]


def test_sport_without_rallies_has_no_umpire_events(samples, models):
    analysis = analyze_audio(models, samples[: 120 * SAMPLE_RATE_HZ], sport="golf")
    assert "umpire" not in {event.kind for event in analysis.events}
