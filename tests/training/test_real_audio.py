"""Whole recordings as training data: reading, targets, augmentation and cross-validation."""

import wave

import numpy as np
import pytest

from highlightd.detect.cues.networks import SoundModel
from highlightd.errors import HighlightdError
from highlightd.evaluation.truth import TruthSpan
from highlightd.training.augmentation import EXCERPT_STEPS, LabeledAudio, draw_excerpt
from highlightd.training.corpus import read_clips
from highlightd.training.recordings import RealRecording, read_recordings
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd.training.targets import HIGHLIGHT_COLUMN, PLAY_COLUMN, build_real_targets
from tests.support.requirements import require_package
from tests.support.scenes import SAMPLE_RATE_HZ, generate_crowd_noise


@pytest.fixture(scope="module")
def bank(small_manifest):
    return SoundBank(read_clips(small_manifest, "train"))


@pytest.fixture
def index(tmp_path):
    with wave.open(str(tmp_path / "final.wav"), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE_HZ, 0, "NONE", ""))
        file.writeframes((1e5 * generate_crowd_noise(20)).astype("<i2").tobytes())
    (tmp_path / "final.csv").write_text("kind,start,end\nhighlight,5,12\n")
    (tmp_path / "index.csv").write_text("File;Programme\r\nfinal.wav;Edited\r\n", "utf-8-sig")
    return tmp_path / "index.csv"


def test_index_lists_recordings_with_their_truth(index):
    (recording,) = read_recordings(index)
    assert (recording.group, recording.programme, recording.duration_s) == (
        "final",
        "edited",
        pytest.approx(20),
    )
    assert recording.truth == [TruthSpan("highlight", 5, 12)]


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        ("index.csv", "file,programme\nfinal.wav,film\n", "line 2: programme 'film'"),
        ("final.csv", "kind,start,end\nhighlight,5000,12000\n", r"final\.csv: the truth has a span at 5000"),
    ],
)
def test_invalid_index_or_truth_names_the_cause(index, name, text, expected_message):
    index.with_name(name).write_text(text)
    with pytest.raises(HighlightdError, match=expected_message):
        read_recordings(index)


def test_replays_have_no_weight_and_studio_talk_is_not_play():
    truth = [TruthSpan("highlight", 10, 25), TruthSpan("replay", 40, 50), TruthSpan("studio", 60, 70)]
    targets, weights = build_real_targets(truth, 140, is_edited=False)
    steps = [2 * time_s for time_s in (5, 15, 22, 45, 65)]
    assert targets[steps, HIGHLIGHT_COLUMN].tolist() == [0, 1, 0, 0, 0]
    assert weights[steps, HIGHLIGHT_COLUMN].tolist() == [1, 1, 0, 0, 1]
    assert targets[steps, PLAY_COLUMN].tolist() == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("seed", range(6))
def test_labels_follow_the_audio_through_augmentation(bank, seed):
    is_tone = np.arange(600) % 20 < 10
    tone = np.sin(2 * np.pi * 1000 * np.arange(300 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ)
    samples = (generate_crowd_noise(300) + tone * is_tone.repeat(SAMPLE_RATE_HZ // 2)).astype(np.float32)
    source = LabeledAudio(samples, is_tone[:, None].astype(np.float32), np.ones((600, 1), np.float32))
    excerpt = draw_excerpt(source, [source], bank, np.random.default_rng(seed))
    power = np.abs(np.fft.rfft(excerpt.samples.reshape(EXCERPT_STEPS, -1))) ** 2
    has_tone = power[:, 420:590].max(axis=1) > 0.03 * power.sum(axis=1)
    assert np.mean(has_tone == excerpt.targets[:, HIGHLIGHT_COLUMN]) > 0.85


def test_an_example_contains_no_audio_of_another_match(bank, models):
    """Each match has a target value that the other never has, so a leak would show in the targets."""
    require_package("torch")
    from highlightd.training.highlights import generate_examples

    def create_recording(group, truth):
        return RealRecording(group, group, "generic", "live", generate_crowd_noise(200), truth)

    recordings = [
        create_recording("play", []),
        create_recording("studio", [TruthSpan("studio", 0, 200)]),
        create_recording("tennis", [TruthSpan("point", 10, 20)]),
    ]
    groups = set()
    for group, example in generate_examples(
        recordings, bank, models.get(SoundModel), np.random.default_rng(0), 0.03
    ):
        groups.add(group)
        is_real = ~example.weights[:, 2:].any(axis=1)
        assert (example.targets[is_real, PLAY_COLUMN] == (group == "play")).all()
    assert groups == {None, "play", "studio"}
