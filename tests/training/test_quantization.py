import numpy as np
import pytest

from highlightd.demo.match import generate_match
from highlightd.detect.cues.networks import SoundModel
from highlightd.detect.cues.types import SOUND_CLASSES
from highlightd.detect.numeric import sigmoid
from highlightd.evaluation.truth import TruthSpan
from highlightd.training.match_features import extract_match_features
from highlightd.training.simulation.mixing import LabeledMatch
from highlightd.training.targets import build_sound_targets
from tests.support.requirements import require_package


@pytest.fixture(scope="module")
def match():
    require_package("torch")
    from highlightd.training.network import NetworkExample

    truth = [TruthSpan("venue", 0, 60), TruthSpan("reaction", 20, 28), TruthSpan("cheering", 20, 28)]
    features = extract_match_features(LabeledMatch("generic", generate_match(60, [20]), truth))
    targets = build_sound_targets(truth, len(features.channels))
    return NetworkExample(features.channels, features.contrasts, *targets)


@pytest.fixture(scope="module")
def networks(match):
    from highlightd.training.network import train_network

    rng = np.random.default_rng(0)
    return [train_network([match], rng, 60) for _ in range(2)]


def predict_with_mean(networks, match):
    torch = require_package("torch")
    with torch.no_grad():
        inputs = (
            torch.tensor(match.channels[None] / 32, dtype=torch.float32),
            torch.tensor(match.contrasts[None]),
        )
        return (sum(network(*inputs)[-1][0] for network in networks) / len(networks)).sigmoid().numpy()


def test_distilled_network_outputs_the_mean_logit_of_its_teachers(match):
    from highlightd.training.network import SoundNet, distill_networks

    teachers = [SoundNet(len(SOUND_CLASSES)).eval() for _ in range(2)]
    for teacher, logit in zip(teachers, (3.0, -1.0), strict=True):
        teacher.output_layer.weight.data.zero_()
        teacher.output_layer.bias.data.fill_(logit)
    student = distill_networks(teachers, [match], np.random.default_rng(0), 100)
    assert predict_with_mean([student], match).mean() == pytest.approx(sigmoid(1.0), abs=0.04)


def test_streaming_int8_model_matches_the_mean_of_the_float_networks(match, networks):
    from highlightd.training.quantization import quantize_networks

    model = quantize_networks(SoundModel, networks, [match], np.random.default_rng(1))
    expected = predict_with_mean(networks, match)
    memory = model.initial_memory.copy()
    actual = [
        model.predict_step(channels[None, None], contrasts, memory)
        for channels, contrasts in zip(match.channels, match.contrasts, strict=True)
    ]
    assert np.ptp(expected[:, SOUND_CLASSES.index("reaction")]) > 0.8
    np.testing.assert_allclose(actual, expected, atol=0.1)
