"""Train the highlight network on augmented real broadcasts and simulated matches."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from highlightd.detect.cues.networks import HighlightModel, SoundModel
from highlightd.detect.cues.sound_classifier import SoundClassifier
from highlightd.detect.frame_window import iterate_clip_steps
from highlightd.detect.step import STEP_SAMPLES
from highlightd.evaluation.truth import filter_spans
from highlightd.training.augmentation import EXCERPT_STEPS, LabeledAudio, draw_excerpt
from highlightd.training.match_features import cycle_sports
from highlightd.training.network import NetworkExample, train_network
from highlightd.training.quantization import quantize_networks
from highlightd.training.recordings import NON_SPORT_LABEL, PROGRAMMES, RealRecording
from highlightd.training.simulation.mixing import simulate_match
from highlightd.training.simulation.sound_bank import SoundBank
from highlightd.training.targets import build_real_targets, build_simulated_targets
from highlightd_kernels.layout import STEP_S

REAL_EXCERPT_COUNT = 560
SIMULATED_MATCH_COUNT = 200
MONTAGE_MATCH_COUNT = 40
"""How many simulated matches also supply segments for montages."""
MIN_EXAMPLE_COUNT = 5
UPDATE_COUNT = 1500
DURATION_EXPONENT = 0.6
"""A recording is drawn in proportion to this power of its duration, so that a long one does not dominate."""
PROGRAMME_WEIGHTS = {"edited": 1.3, "studio": 0.6, "broadcast_highlight": 2.0, "broadcast_rated": 2.0}
HELD_OUT_PROGRAMMES = (*PROGRAMMES, NON_SPORT_LABEL)
"""These are never mixed into another group's excerpt, so that cross-validation can hold them out."""


def _extract_example(audio: LabeledAudio, sound_model: SoundModel) -> NetworkExample:
    classifier, channels, contrasts = SoundClassifier(sound_model), [], []
    for step in iterate_clip_steps(audio.samples):
        classification = classifier.process_step(step)
        channels.append(classification.channels[0, 0].copy())
        contrasts.append(classification.contrasts)
    return NetworkExample(np.array(channels), np.array(contrasts), audio.targets, audio.weights)


def _label_recording(recording: RealRecording) -> LabeledAudio:
    step_count = len(recording.samples) // STEP_SAMPLES
    targets = build_real_targets(recording.truth, step_count, is_edited=recording.programme == "edited")
    return LabeledAudio(recording.samples, *targets)


def _is_trainable(recording: RealRecording) -> bool:
    """A tennis truth that has points but no highlights does not say which reactions count."""
    has_only_points = filter_spans(recording.truth, "point") and not filter_spans(
        recording.truth, "highlight"
    )
    return len(recording.samples) >= STEP_SAMPLES and not has_only_points


def generate_examples(
    recordings: Sequence[RealRecording],
    bank: SoundBank,
    sound_model: SoundModel,
    rng: Generator,
    effort: float,
) -> Iterator[tuple[str | None, NetworkExample]]:
    """Yield each example with the group of the recording that it is drawn from, or None if it is simulated."""
    simulated: list[LabeledAudio] = []
    sports = cycle_sports(max(round(SIMULATED_MATCH_COUNT * effort), MIN_EXAMPLE_COUNT))
    for sport in tqdm(sports, desc="Simulating matches", disable=None, leave=False):
        match = simulate_match(bank, rng, sport, int(EXCERPT_STEPS * STEP_S))
        audio = LabeledAudio(match.samples, *build_simulated_targets(match.truth, EXCERPT_STEPS))
        if len(simulated) < MONTAGE_MATCH_COUNT:
            simulated.append(audio)
        yield None, _extract_example(audio, sound_model)

    if not (recordings := list(filter(_is_trainable, recordings))):
        return
    labeled = list(map(_label_recording, recordings))
    clips = [
        audio
        for audio, recording in zip(labeled, recordings, strict=True)
        if recording.programme not in HELD_OUT_PROGRAMMES
    ]
    odds = np.array(
        [PROGRAMME_WEIGHTS.get(each.programme, 1) * each.duration_s**DURATION_EXPONENT for each in recordings]
    )
    indices = rng.choice(
        len(recordings), max(round(REAL_EXCERPT_COUNT * effort), MIN_EXAMPLE_COUNT), p=odds / odds.sum()
    )
    for index in tqdm(indices, desc="Augmenting real audio", disable=None, leave=False):
        others = clips if clips and rng.random() < 0.5 else simulated
        yield (
            recordings[index].group,
            _extract_example(draw_excerpt(labeled[index], others, bank, rng), sound_model),
        )


def fit_highlight_model(examples: Sequence[NetworkExample], rng: Generator, effort: float) -> HighlightModel:
    """Train one network with the contrasts and one without, and quantise their average.

    The second does not depend on the broadcast's history, which misleads after a cut or in a run of highlights.
    """
    update_count = round(UPDATE_COUNT * effort)
    networks = [train_network(examples, rng, update_count, use_contrasts=flag) for flag in (True, False)]
    return quantize_networks(HighlightModel, networks, examples, rng)
