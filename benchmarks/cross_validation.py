"""Train the highlight network once for each fold and seed, with whole matches held out."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from highlightd.detect.cues.networks import HighlightModel, SoundModel
from highlightd.models import Models
from highlightd.training.highlights import HELD_OUT_PROGRAMMES, fit_highlight_model, generate_examples
from highlightd.training.network import NetworkExample
from highlightd.training.pipeline import build_augmented_bank, read_training_audio
from highlightd.training.recordings import RealRecording

FOLD_COUNT = 4
_grouped_examples: list[tuple[str | None, NetworkExample]] = []
"""Forked workers inherit this list, which is too large to send."""


def assign_folds(recordings: Sequence[RealRecording]) -> dict[str, int]:
    """Return the fold of each group that can be held out. Each programme's groups take the folds in turn."""
    folds: dict[str, int] = {}
    for recording in sorted(recordings, key=lambda each: (each.programme, each.sport, -each.duration_s)):
        if recording.programme in HELD_OUT_PROGRAMMES:
            folds.setdefault(recording.group, len(folds) % FOLD_COUNT)
    return folds


def _train_fold(held_out_groups: set[str], seed: int, fold: int, effort: float) -> bytes:
    examples = [example for group, example in _grouped_examples if group not in held_out_groups]
    return fit_highlight_model(examples, np.random.default_rng([seed, 1, fold]), effort).serialize()


def train_fold_models(
    corpus_directory: Path, models: Models, seed: int, cache_directory: Path, effort: float = 1.0
) -> list[Models]:
    """Return `models` with each fold's highlight network. A network in `cache_directory` is not trained again."""
    paths = [cache_directory / f"seed{seed}-fold{fold}.tflite" for fold in range(FOLD_COUNT)]
    if not all(path.exists() for path in paths):
        cache_directory.mkdir(parents=True, exist_ok=True)
        clips, recordings = read_training_audio(
            corpus_directory / "manifest.csv", [corpus_directory / "broadcasts/index.csv"]
        )
        rng, folds = np.random.default_rng([seed, 0]), assign_folds(recordings)
        bank = build_augmented_bank(clips, rng, effort)
        _grouped_examples[:] = generate_examples(recordings, bank, models.get(SoundModel), rng, effort)
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as executor:
            futures = [
                executor.submit(
                    _train_fold, {group for group in folds if folds[group] == fold}, seed, fold, effort
                )
                for fold in range(FOLD_COUNT)
            ]
            for path, future in zip(paths, futures, strict=True):
                path.write_bytes(future.result())
    return [models.with_weights(HighlightModel.parse(path.read_bytes())) for path in paths]
