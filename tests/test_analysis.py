"""The source-to-detector loop."""

from contextlib import closing

import pytest
from scipy.io import wavfile

from highlightd.analysis import AnalysisPipeline, AnalysisResult, analyze_recording, analyze_samples
from highlightd.detect.detector import Detector
from highlightd.settings import AnalysisSettings
from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.recording import open_recording
from tests.sources.signals import generate_signal

SETTINGS = AnalysisSettings()
DURATION_S = 30
SAMPLES = generate_signal(DURATION_S, (12, 20))


@pytest.fixture
def path(tmp_path):
    wavfile.write(tmp_path / "a.wav", SAMPLE_RATE_HZ, SAMPLES)
    return tmp_path / "a.wav"


def test_recording_and_samples_give_the_same_result(path, models):
    fractions = []
    result = analyze_recording(path, SETTINGS, models, fractions.append)
    expected = analyze_samples(SAMPLES, Detector(SETTINGS, models))
    assert result.duration_s == expected.duration_s == DURATION_S
    assert (result.curve, result.events, result.markers) == (
        expected.curve,
        expected.events,
        expected.markers,
    )
    assert result.curve
    assert result.anchors
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1


def test_final_update_is_returned_once_after_the_source_is_complete(path, models):
    source = open_recording(path, growing=True)
    with closing(AnalysisPipeline(source, Detector(SETTINGS, models))) as pipeline:
        assert {update.is_final for update in pipeline.process_available_audio()} == {False}
        assert not pipeline.is_finished
        source.mark_complete()
        *_, last_update = pipeline.process_available_audio()
        assert (last_update.is_final, last_update.position_s) == (True, DURATION_S)
        assert pipeline.is_finished
        assert list(pipeline.process_available_audio()) == []


def test_resumed_pipeline_matches_uninterrupted_analysis(path, models):
    result = AnalysisResult()
    with closing(AnalysisPipeline(open_recording(path), Detector(SETTINGS, models))) as pipeline:
        for _ in range(3):
            result.add_update(pipeline.process_next_block())
        checkpoint = pipeline.create_checkpoint()
    source = open_recording(path, checkpoint=checkpoint.source)
    with closing(AnalysisPipeline(source, Detector(SETTINGS, models, checkpoint.detector))) as pipeline:
        assert pipeline.position_s == 15
        for update in pipeline.process_available_audio():
            result.add_update(update)
    assert result == analyze_recording(path, SETTINGS, models)
