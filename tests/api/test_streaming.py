"""`highlightd.StreamingDetector`."""

import numpy as np
import pytest

from highlightd import InvalidInputError, StreamingDetector
from tests.support.feed_audio import RATE_HZ, analyze_match_pcm, generate_match_pcm


def test_updates_add_up_to_the_analysis_of_the_whole_array():
    samples, detector = generate_match_pcm(), StreamingDetector(RATE_HZ)
    boundaries = np.sort([0, 1, 1, *np.random.default_rng(0).integers(len(samples), size=300)])
    updates = [detector.process_block(block) for block in np.split(samples, boundaries)]
    updates.append(detector.finish_stream())
    expected, versions = analyze_match_pcm(), [marker for update in updates for marker in update.markers]
    assert list({marker.id: marker for marker in versions}.values()) == expected.markers
    assert not versions[0].final
    assert [value for update in updates for value in update.curve] == expected.curve
    assert {event for update in updates for event in update.events} == set(expected.events)
    assert detector.result == expected


def test_a_refused_block_changes_nothing():
    detector = StreamingDetector(RATE_HZ)
    detector.process_block(np.full((RATE_HZ, 2), 0.1))
    for block, expected_message in [(np.zeros((2, 8)), "8 channels"), (np.full((9, 2), np.inf), "infinity")]:
        with pytest.raises(InvalidInputError, match=expected_message):
            detector.process_block(block)
    detector.finish_stream()
    assert detector.result.duration == 1
    with pytest.raises(InvalidInputError, match="finish_stream"):
        detector.process_block(np.zeros((1, 2)))


def test_an_endless_stream_of_integers_in_too_wide_a_dtype_is_refused():
    detector = StreamingDetector(RATE_HZ)
    with pytest.raises(InvalidInputError, match="int32"):
        for block in np.split(generate_match_pcm().astype(np.int32), 100):
            detector.process_block(block)
