"""Train every model from a manifest, in dependency order."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from highlightd.detect.cues.networks import SoundModel
from highlightd.errors import HighlightdError
from highlightd.models import Models
from highlightd.training.corpus import LabeledClip, read_clips
from highlightd.training.fusion import fit_fusion
from highlightd.training.highlights import fit_highlight_model, generate_examples
from highlightd.training.hits import fit_hits
from highlightd.training.match_features import MatchFeatures, simulate_match_features
from highlightd.training.network import NetworkExample, distill_networks, train_network
from highlightd.training.quantization import quantize_networks
from highlightd.training.recordings import (
    KIND_BY_LABEL,
    RealRecording,
    concatenate_broadcast_clips,
    read_recordings,
)
from highlightd.training.rui import fit_rui
from highlightd.training.simulation.sound_bank import REQUIRED_LABELS, SoundBank
from highlightd.training.targets import build_sound_targets
from highlightd.training.umpire import fit_umpire
from highlightd.training.xiong import fit_xiong

TRAINING_LABELS = (*REQUIRED_LABELS, "broadcast_ordinary", "broadcast_other")
"""The classes that the simulator mixes."""
MATCHES_PER_FOLD = 240
MIN_MATCHES_PER_FOLD = 10
SYNTHETIC_CROWD_COUNT = 24
FOLD_UPDATE_COUNT = 3500
FULL_UPDATE_COUNT = 9000
DISTILLATION_UPDATE_COUNT = 5000


def split_into_folds(clips: Sequence[LabeledClip]) -> tuple[list[LabeledClip], list[LabeledClip]]:
    """Split `clips` into two folds with no group in common, each with about half of every class's groups."""
    labels_by_group: dict[str, set[str]] = {}
    for clip in clips:
        labels_by_group.setdefault(clip.group, set()).add(clip.label)
    # By label: the number of groups in the first fold minus the number in the second.
    imbalance: Counter[str] = Counter()
    is_in_first_fold = {}
    for group, labels in sorted(labels_by_group.items(), key=lambda item: (-len(item[1]), item[0])):
        is_in_first_fold[group] = sum(imbalance[label] for label in labels) <= 0
        imbalance.update(dict.fromkeys(labels, 1 if is_in_first_fold[group] else -1))
    first_fold = [clip for clip in clips if is_in_first_fold[clip.group]]
    second_fold = [clip for clip in clips if not is_in_first_fold[clip.group]]
    for label in REQUIRED_LABELS:
        if not all(any(clip.label == label for clip in fold) for fold in (first_fold, second_fold)):
            raise HighlightdError(f"the manifest needs train clips of class {label} from at least two groups")
    return first_fold, second_fold


def build_augmented_bank(clips: Sequence[LabeledClip], rng: Generator, effort: float) -> SoundBank:
    bank = SoundBank(clips)
    bank.add_synthetic_crowds(rng, round(SYNTHETIC_CROWD_COUNT * min(effort, 1)))
    return bank


def _build_sound_examples(matches: Sequence[MatchFeatures]) -> list[NetworkExample]:
    return [
        NetworkExample(
            match.channels, match.contrasts, *build_sound_targets(match.truth, len(match.channels))
        )
        for match in matches
    ]


def read_training_audio(
    manifest: Path, recording_indices: Sequence[Path]
) -> tuple[list[LabeledClip], list[RealRecording]]:
    """Return the clips that the simulator mixes, and the real broadcast audio. Goal calls are left for evaluation."""
    recordings = [recording for index in recording_indices for recording in read_recordings(index)]
    clips = read_clips(manifest, "train", (*TRAINING_LABELS, *KIND_BY_LABEL))
    return [clip for clip in clips if clip.label in TRAINING_LABELS], [
        *recordings,
        *concatenate_broadcast_clips(clips),
    ]


def _simulate_fold(clips: Sequence[LabeledClip], rng: Generator, effort: float) -> list[MatchFeatures]:
    match_count = max(round(MATCHES_PER_FOLD * effort), MIN_MATCHES_PER_FOLD)
    return simulate_match_features(build_augmented_bank(clips, rng, effort), rng, match_count)


def train_models(
    manifest: Path,
    recording_indices: Sequence[Path],
    seed: int,
    effort: float,
    report_stage: Callable[[str], None],
) -> Models:
    """Train all models on the manifest's `train` split, and on the recordings that `recording_indices` list.

    `effort` scales the numbers of simulated matches and optimiser steps. `report_stage` receives a description of
    each stage as it starts.
    """

    def create_rng(stream_id: int) -> Generator:
        # Each stage has its own stream, so that a change to one does not alter the others' random draws.
        return np.random.default_rng([seed, stream_id])

    report_stage("Decoding the train clips and recordings")
    clips, recordings = read_training_audio(manifest, recording_indices)

    report_stage("Simulating matches")
    first_clips, second_clips = split_into_folds(clips)
    first_fold = _simulate_fold(first_clips, create_rng(0), effort)
    second_fold = _simulate_fold(second_clips, create_rng(1), effort)
    matches = first_fold + second_fold

    report_stage("Fitting the speech detector, the SVM and the hit templates")
    models = Models({}).with_weights(fit_rui(matches, create_rng(2)), fit_hits(matches, create_rng(3)))

    report_stage("Training a network on each fold, and the fusion on their out-of-fold predictions")
    first_examples, second_examples = map(_build_sound_examples, (first_fold, second_fold))
    examples = first_examples + second_examples
    first_network = train_network(first_examples, create_rng(4), round(FOLD_UPDATE_COUNT * effort))
    second_network = train_network(second_examples, create_rng(5), round(FOLD_UPDATE_COUNT * effort))
    folds = [
        (quantize_networks(SoundModel, [first_network], first_examples, create_rng(10)), second_fold),
        (quantize_networks(SoundModel, [second_network], second_examples, create_rng(11)), first_fold),
    ]
    models = models.with_weights(fit_fusion(folds, models, create_rng(6)))

    report_stage("Training a third network on both folds")
    full_network = train_network(examples, create_rng(7), round(FULL_UPDATE_COUNT * effort))

    report_stage("Distilling the three networks into one")
    # The networks make different errors on unseen speakers, so their average makes fewer.
    ensemble = [first_network, second_network, full_network]
    student = distill_networks(ensemble, examples, create_rng(16), round(DISTILLATION_UPDATE_COUNT * effort))
    models = models.with_weights(quantize_networks(SoundModel, [student], examples, create_rng(12)))
    # Free the features before simulating more matches.
    del first_fold, second_fold, matches, folds, first_examples, second_examples, examples

    report_stage("Fitting the order and timing of tennis events")
    models = models.with_weights(fit_umpire(SoundBank(clips), models, create_rng(9), effort))

    report_stage("Fitting the hidden Markov models")
    bank = build_augmented_bank(clips, create_rng(13), effort)
    models = models.with_weights(fit_xiong(clips, bank, create_rng(8), effort))

    real_minutes = sum(recording.duration_s for recording in recordings) / 60
    report_stage(f"Training the highlight network, with {real_minutes:.0f} minutes of real audio")
    grouped_examples = generate_examples(recordings, bank, models.get(SoundModel), create_rng(14), effort)
    return models.with_weights(
        fit_highlight_model([example for _, example in grouped_examples], create_rng(15), effort)
    )
