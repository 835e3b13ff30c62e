"""Block-size independence, causality and checkpoints, for every method."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from highlightd.detect.detector import Detector
from highlightd.detect.pipeline import DetectorUpdate
from highlightd.errors import HighlightdError
from highlightd.selection import filter_by_score
from highlightd.settings import METHODS, AnalysisSettings
from tests.support.scenes import SAMPLE_RATE_HZ, generate_tennis_match

AUDIO = generate_tennis_match()
DURATION_S = len(AUDIO) / SAMPLE_RATE_HZ
sample_offsets = st.integers(0, len(AUDIO))
parametrize_settings = pytest.mark.parametrize(
    "analysis_settings",
    [AnalysisSettings(sport, method) for method in METHODS for sport in ("generic", "tennis")],
    ids=lambda analysis_settings: f"{analysis_settings.method}-{analysis_settings.sport}",
)


def run_detector(analysis_settings, models, blocks, *, restart=False):
    """Return all output as one update. With `restart`, resume from a checkpoint after each block."""
    detector, output = Detector(analysis_settings, models), DetectorUpdate()
    for block in blocks:
        output.extend(detector.process_samples(block))
        if restart:
            detector = Detector(analysis_settings, models, detector.get_state())
    output.extend(detector.finish_stream())
    return output


@cache
def run_single_block(analysis_settings, models):
    return run_detector(analysis_settings, models, [AUDIO])


@parametrize_settings
@settings(max_examples=8)
@given(boundaries=st.lists(sample_offsets, max_size=200))
def test_output_is_independent_of_block_boundaries(analysis_settings, models, boundaries):
    expected = run_single_block(analysis_settings, models)
    assert expected.markers
    assert run_detector(analysis_settings, models, np.split(AUDIO, sorted(boundaries))) == expected


@parametrize_settings
@settings(max_examples=8)
@given(
    sample_count=st.integers(50 * SAMPLE_RATE_HZ, len(AUDIO)),
    gain=st.floats(0, 2),
    shift_s=st.integers(0, 100),
)
def test_later_audio_never_changes_a_closed_marker(analysis_settings, models, sample_count, gain, shift_s):
    detector = Detector(analysis_settings, models)
    output = detector.process_samples(AUDIO[:sample_count])
    closed_markers = [marker for marker in output.markers if marker.final]
    assert closed_markers
    later_audio = gain * np.roll(AUDIO, shift_s * SAMPLE_RATE_HZ)[: 30 * SAMPLE_RATE_HZ]
    output.extend(detector.process_samples(later_audio))
    output.extend(detector.finish_stream())
    latest_versions = {marker.id: marker for marker in output.markers}
    assert all(latest_versions[marker.id] == marker for marker in closed_markers)


@parametrize_settings
@settings(max_examples=4)
@given(boundaries=st.lists(sample_offsets, min_size=10, max_size=40))
def test_resuming_from_checkpoints_gives_the_same_output(analysis_settings, models, boundaries):
    actual = run_detector(analysis_settings, models, np.split(AUDIO, sorted(boundaries)), restart=True)
    assert actual == run_single_block(analysis_settings, models)


@parametrize_settings
def test_markers_are_valid_and_close_once(analysis_settings, models):
    output = run_single_block(analysis_settings, models)
    assert len(output.curve) == np.ceil(DURATION_S * 2)
    assert all(0 <= value <= 1 for value in output.curve)
    for marker in output.markers:
        assert 0 <= marker.start <= marker.peak <= marker.end <= DURATION_S
        assert 0 <= marker.score <= 1
    for marker_id in {marker.id for marker in output.markers}:
        versions = [marker for marker in output.markers if marker.id == marker_id]
        assert [marker.final for marker in versions] == [False] * (len(versions) - 1) + [True]
        assert [marker.score for marker in versions] == sorted(marker.score for marker in versions)


@parametrize_settings
@pytest.mark.parametrize("value", [0.0, np.nan, 1.0])
@pytest.mark.parametrize("sample_count", [0, 1, 8000, 20 * SAMPLE_RATE_HZ + 1])
def test_constant_audio_has_no_highlights(analysis_settings, models, value, sample_count):
    output = run_detector(analysis_settings, models, [np.full(sample_count, value, np.float32)])
    assert not filter_by_score(output.markers)
    assert len(output.curve) == np.ceil(sample_count / 8000)
    assert np.isfinite(output.curve).all()


def test_mismatched_or_damaged_checkpoint_is_rejected(models):
    state = Detector(AnalysisSettings("golf"), models).get_state()
    with pytest.raises(HighlightdError, match="other models or settings"):
        Detector(AnalysisSettings("soccer"), models, state)
    with pytest.raises(HighlightdError, match="damaged"):
        Detector(AnalysisSettings("golf"), models, state[:-100])
