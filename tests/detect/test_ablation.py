import numpy as np
import pytest

from highlightd.analysis import analyze_samples
from highlightd.detect.ablation import Ablation
from highlightd.detect.detector import Detector
from highlightd.detect.methods.rui import RuiMethod
from highlightd.errors import HighlightdError
from highlightd.settings import AnalysisSettings
from highlightd.training.corpus import read_audio
from tests.support.requirements import require_corpus
from tests.support.scenes import SAMPLE_RATE_HZ, generate_crowd_noise


@pytest.fixture(scope="module")
def tennis_samples():
    return read_audio(require_corpus() / "matches" / "tennis.opus")[: 420 * SAMPLE_RATE_HZ]


@pytest.mark.parametrize("ablation", Ablation)
def test_ablation_changes_the_markers(models, tennis_samples, ablation):
    complete, ablated = (
        analyze_samples(tennis_samples, Detector(AnalysisSettings("tennis"), models, ablations=ablations))
        for ablations in ([], [ablation])
    )
    assert ablated.markers != complete.markers


@pytest.mark.parametrize("ablation", [*Ablation, "umpire"])
def test_inapplicable_ablation_is_rejected(models, ablation):
    with pytest.raises(ValueError, match="does not apply to sport 'golf' with method 'rui'"):
        Detector(AnalysisSettings("golf", "rui"), models, ablations=[ablation])


def test_ablated_checkpoint_is_rejected_by_the_complete_detector(models):
    state = Detector(AnalysisSettings(), models, ablations=[Ablation.AROUSAL]).get_state()
    with pytest.raises(HighlightdError, match="other models or settings"):
        Detector(AnalysisSettings(), models, state)


def test_method_argument_replaces_the_configured_method(models):
    class ConstantRuiMethod(RuiMethod):
        def fuse_cues(self, excited_speech, hit):
            return 0.125

    settings = AnalysisSettings("golf", "rui")
    detector = Detector(settings, models, method=ConstantRuiMethod(settings, models))
    np.testing.assert_array_equal(analyze_samples(generate_crowd_noise(5), detector).curve, [0.125] * 10)
