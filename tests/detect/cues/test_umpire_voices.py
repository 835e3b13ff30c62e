import numpy as np
import pytest

from benchmarks.harness.reference_models import to_fixed_point
from highlightd.detect.cues.umpire_voices import VoiceModels
from highlightd_kernels.classifiers.gaussian_layout import VOICE_FEATURES


@pytest.mark.parametrize("timing_log_odds", [0.0, 0.5])
def test_umpire_voice_is_learned_from_unlabelled_frames(timing_log_odds):
    rng, voice_models = np.random.default_rng(0), VoiceModels()
    umpire, *commentators = rng.normal(0, 1, (3, VOICE_FEATURES))

    def generate_frames(voice):
        return to_fixed_point(voice + rng.standard_normal((40, VOICE_FEATURES)))

    voice_models.refit_mixtures()
    assert voice_models.compute_log_ratio(generate_frames(umpire)) == 0
    for index in range(60):
        commentator, is_call = commentators[index % 2], index % 4 == 0
        voice_models.commentary_reservoir.add_frames(generate_frames(commentator), 0.0)
        voice_models.candidate_reservoir.add_frames(
            generate_frames(umpire if is_call else commentator), timing_log_odds * (2 * is_call - 1)
        )
    voice_models.refit_mixtures()
    assert voice_models.compute_log_ratio(generate_frames(umpire)) > 80
    assert max(voice_models.compute_log_ratio(generate_frames(voice)) for voice in commentators) < -80
