import numpy as np

from highlightd.evaluation.truth import filter_spans
from highlightd.training.corpus import read_clips
from highlightd.training.match_features import extract_match_features
from highlightd.training.simulation.mixing import simulate_match
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd_kernels.layout import SAMPLE_RATE_HZ


def test_simulated_truth_is_aligned_with_the_audio(small_manifest):
    bank = SoundBank(read_clips(small_manifest, "train"))
    match = simulate_match(bank, np.random.default_rng(0), "tennis", 120, scene_changes=False)
    candidate_times_s = extract_match_features(match).candidate_times_s
    offsets_s = np.array(
        [np.abs(candidate_times_s - hit.start).min() for hit in filter_spans(match.truth, "hit")]
    )
    assert len(match.samples) == 120 * SAMPLE_RATE_HZ
    assert np.mean(offsets_s <= 0.03) > 0.8
    assert filter_spans(match.truth, "umpire")
