"""End-to-end tests of `highlightd train`."""

import pytest

from benchmarks.evaluation_audio import EvaluationAudio
from highlightd.cli.main import main
from highlightd.detect.detector import warm_up_detectors
from highlightd.evaluation.scoring import DetectionCounts, score_equal_count
from highlightd.models import load_models
from tests.support.requirements import require_corpus, require_package
from tests.support.scenes import analyze_audio

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning", "error::FutureWarning")


def run_training(manifest, output_directory, *options):
    require_package("torch")
    assert main(["train", str(manifest), "--out", str(output_directory), *options]) == 0
    return load_models(output_directory)


def test_training_writes_every_model_deterministically(small_manifest, tmp_path, models):
    first, second = (
        run_training(small_manifest, tmp_path / name, "--effort", "0.01", "--seed", "3") for name in "ab"
    )
    assert first.files.keys() == models.files.keys()
    assert first.files == second.files
    warm_up_detectors(first)


@pytest.mark.soak
def test_retrained_models_exceed_75_percent_equal_count_recall(tmp_path):
    retrained_models = run_training(require_corpus(), tmp_path, "--effort", "0.2", "--seed", "1")
    counts = DetectionCounts()
    for match in EvaluationAudio(require_corpus()).matches:
        markers = analyze_audio(retrained_models, match.samples, sport=match.sport).markers
        counts += score_equal_count(markers, match.truth)
    assert counts.recall > 0.75
