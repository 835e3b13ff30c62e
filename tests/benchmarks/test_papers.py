import re

import numpy as np
import pytest

from benchmarks.markdown import TABLE_BLOCK_PATTERN, replace_tables
from benchmarks.papers.__main__ import (
    DEFAULT_PAGE_PATH,
    RELATIVE_PLOT_PATH,
    update_page,
)
from benchmarks.papers.study_data import StudyData
from benchmarks.papers.umpire_variants import UmpireMatch, detect_calls_unsupervised, find_bic_change_point
from benchmarks.papers.xiong_variants import (
    build_test_clips,
    compute_confusion_matrix,
    create_fixed_point_scorer,
)
from highlightd.detect.cues.umpire_grammar import UmpireWeights
from highlightd.detect.methods.xiong_classifier import XiongWeights
from highlightd.errors import HighlightdError
from highlightd.evaluation.truth import read_truth
from highlightd.training.corpus import read_audio, read_clips
from highlightd.training.simulation.mixing import LabeledMatch
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd.training.umpire import fit_umpire
from highlightd.training.xiong import fit_xiong
from highlightd_kernels.classifiers.gaussian_layout import LULL, UMPIRE
from highlightd_kernels.layout import SAMPLE_RATE_HZ
from tests.support.requirements import require_corpus

EXCERPT_S = 290


@pytest.fixture(scope="module")
def dev_clips():
    """The smaller split is also the training data here: these tests check the code, not generalisation."""
    return read_clips(require_corpus() / "manifest.csv", "dev")


@pytest.fixture(scope="module")
def dev_bank(dev_clips):
    return SoundBank(dev_clips)


def read_match_excerpt(sport):
    path = require_corpus() / "matches" / f"{sport}.opus"
    truth = [span for span in read_truth(path.with_suffix(".csv")) if span.end < EXCERPT_S]
    return LabeledMatch(sport, read_audio(path)[: EXCERPT_S * SAMPLE_RATE_HZ], truth)


def compute_mean_recall(models, bank):
    scorer = create_fixed_point_scorer(models.get(XiongWeights), calibrated=True)
    return (
        compute_confusion_matrix(scorer, build_test_clips(bank, np.random.default_rng(0))).diagonal().mean()
    )


def test_bic_finds_a_change_point_only_where_the_distribution_changes():
    frames = np.random.default_rng(0).standard_normal((300, 8))
    assert find_bic_change_point(frames) is None
    frames[120:] += 1.5
    assert find_bic_change_point(frames) == 120


def test_low_effort_xiong_fit_is_deterministic_and_classifies_clips(dev_clips, dev_bank, models):
    first, second = (fit_xiong(dev_clips, dev_bank, np.random.default_rng(0), effort=0.03) for _ in range(2))
    np.testing.assert_array_equal(first.calibration, second.calibration)
    assert compute_mean_recall(models.with_weights(first), dev_bank) > 0.75


def test_low_effort_umpire_fit_detects_calls(dev_bank, models):
    trained_models = models.with_weights(fit_umpire(dev_bank, models, np.random.default_rng(0), effort=0.15))
    assert trained_models.get(UmpireWeights).bigram[LULL].argmax() == UMPIRE
    excerpt = read_match_excerpt("tennis")
    match = UmpireMatch.from_samples(excerpt.samples, excerpt.truth, trained_models)
    assert match.score_calls(detect_calls_unsupervised(match, trained_models, 4)).f1 > 0.5


def test_update_page_replaces_every_table_and_preserves_the_prose(dev_bank, models, tmp_path):
    page_path = tmp_path / "papers.md"
    stale_text = TABLE_BLOCK_PATTERN.sub(r"\1stale\n\3", DEFAULT_PAGE_PATH.read_text("utf-8"))
    page_path.write_text(stale_text, "utf-8")
    matches = {f"short-{sport}": read_match_excerpt(sport) for sport in ("baseball", "tennis")}
    update_page(page_path, StudyData(models, dev_bank, dev_bank, matches, effort=0.05), seed=0)
    updated_text = page_path.read_text("utf-8")
    assert TABLE_BLOCK_PATTERN.sub("", updated_text) == TABLE_BLOCK_PATTERN.sub("", stale_text)
    assert all(
        "| --- |" in block[0] and "stale" not in block[0]
        for block in TABLE_BLOCK_PATTERN.finditer(updated_text)
    )
    assert re.search(r"\| short-tennis \| \d+ \| \d+ of \d+", updated_text)
    assert (tmp_path / RELATIVE_PLOT_PATH).read_bytes().startswith(b"\x89PNG")


def test_table_without_a_block_in_the_page_is_an_error():
    with pytest.raises(HighlightdError, match="unknown-table"):
        replace_tables("no table blocks", {"unknown-table": "| a |"})


@pytest.mark.soak
def test_bundled_models_keep_the_documented_mean_recall_on_dev_clips(dev_bank, models):
    assert compute_mean_recall(models, dev_bank) >= 0.885
