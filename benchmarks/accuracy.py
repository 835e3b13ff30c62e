"""Measure highlightd beside its peers on the corpus's development data, and print the tables of docs/accuracy.md."""

import argparse
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import broadcasts, peers, stress_scenes
from benchmarks.cross_validation import train_fold_models
from benchmarks.evaluation_audio import EvaluationAudio, LabeledRecording
from benchmarks.markdown import TablesByName, format_table, replace_tables
from benchmarks.ranking_metrics import Candidates, RankingResult, RecordingScorer
from highlightd.analysis import AnalysisResult
from highlightd.detect.ablation import Ablation
from highlightd.models import Models, load_models
from highlightd.training.pipeline import read_training_audio
from highlightd.training.recordings import RealRecording
from highlightd.training.simulation import effects

PROJECT_DIRECTORY = Path(__file__).resolve().parents[1]
PAPER_METHODS = ("rui", "xiong")
ABLATIONS = {
    "the highlight network": Ablation.HIGHLIGHT_NETWORK,
    "calibration against the history": Ablation.HISTORY,
    "arousal": Ablation.AROUSAL,
    "advert detection": Ablation.ADVERT_DETECTION,
}

type PeerCurves = dict[str, Callable[[np.ndarray], np.ndarray]]


def create_analyzer(
    models: Models,
    method: str = "fused",
    ablations: Collection[Ablation] = (),
    forced_sport: str | None = None,
) -> broadcasts.Analyzer:
    def analyze(samples: np.ndarray, sport: str) -> AnalysisResult:
        return stress_scenes.analyze_audio(models, samples, forced_sport or sport, method, ablations)

    return analyze


def create_highlightd_scorer(analyze: broadcasts.Analyzer) -> RecordingScorer:
    def score_recording(recording: LabeledRecording) -> Candidates:
        result = analyze(recording.samples, recording.sport)
        return result.curve, result.markers

    return score_recording


def create_peer_scorer(compute_curve: Callable[[np.ndarray], np.ndarray]) -> RecordingScorer:
    def score_recording(recording: LabeledRecording) -> Candidates:
        curve = peers.smooth_curve(compute_curve(recording.samples))
        return curve.tolist(), peers.find_peak_markers(curve)

    return score_recording


def apply_fast_gain_control(reel: LabeledRecording) -> LabeledRecording:
    """Return `reel` with its loudness differences removed."""
    return replace(
        reel,
        samples=0.05
        * effects.apply_gain_control(
            effects.normalize_level(reel.samples[: len(reel.samples) // 160 * 160]), 1, 0.5, 30
        ),
    )


def build_broadcast_tables(
    audio: EvaluationAudio,
    recordings: Sequence[RealRecording],
    models_by_seed: Sequence[Sequence[Models]],
    peer_curves: PeerCurves,
) -> TablesByName:
    """Return the cross-validated tables, and print the first seed's misses and false markers."""

    def measure_variant(seed_models: Sequence[Models], **options: object) -> broadcasts.Measurement:
        return broadcasts.measure_broadcasts(
            recordings, [create_analyzer(models, **options) for models in seed_models]
        )

    def average_variant(**options: object) -> broadcasts.Measurement:
        return broadcasts.average_measurements([measure_variant(each, **options) for each in models_by_seed])

    by_seed = list(map(measure_variant, models_by_seed))
    print(*by_seed[0].errors, sep="\n", end="\n\n")
    untrained = [
        broadcasts.measure_untrained_audio(audio, create_analyzer(models))
        for seed_models in models_by_seed
        for models in seed_models
    ]
    average = broadcasts.average_measurements(by_seed + untrained)
    rows = {"**highlightd**": average}
    rows |= {
        name: broadcasts.measure_peer(recordings, compute_curve)
        for name, compute_curve in peer_curves.items()
    }
    rows |= {
        f"`--method {method}`": measure_variant(models_by_seed[0], method=method) for method in PAPER_METHODS
    }
    rows["With the sport not named"] = average_variant(forced_sport="generic")
    rows |= {f"Without {name}": average_variant(ablations=[ablation]) for name, ablation in ABLATIONS.items()}
    comparison = [broadcasts.format_comparison_row(*row) for row in rows.items()]
    return {
        "headline": broadcasts.format_headline_table(average),
        "details": broadcasts.format_detail_table(average),
        "comparison": format_table(broadcasts.COMPARISON_HEADER, comparison),
    }


def build_ranking_table(audio: EvaluationAudio, models: Models, peer_curves: PeerCurves) -> str:
    reels = [*audio.reels]
    reels += [replace(apply_fast_gain_control(reel), name=f"{reel.name}, levelled") for reel in audio.reels]
    scorers = {"**highlightd**": create_highlightd_scorer(create_analyzer(models))}
    scorers |= {name: create_peer_scorer(compute_curve) for name, compute_curve in peer_curves.items()}
    scorers |= {
        f"`--method {method}`": create_highlightd_scorer(create_analyzer(models, method))
        for method in PAPER_METHODS
    }
    header = [
        "Detector",
        *(f"AUC: {reel.name}" for reel in reels),
        "Mean AUC of the first two",
        "Equal count",
        "Of those, in adverts",
        "F1 at its best threshold",
    ]
    rows = [
        [name, *RankingResult.from_scorer(scorer, reels, audio.matches).format_cells()]
        for name, scorer in scorers.items()
    ]
    return format_table(header, rows)


def build_stress_table(audio: EvaluationAudio, models: Models) -> str:
    groups = (
        stress_scenes.measure_matches,
        stress_scenes.measure_joined_clips,
        stress_scenes.measure_interference,
    )
    return format_table(
        ("Measure", "highlightd"), [row for measure in groups for row in measure(audio, models).items()]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", type=Path, help="the directory with manifest.csv, broadcasts/, matches/ and reels/"
    )
    parser.add_argument(
        "--yamnet", type=Path, help="the directory with yamnet.tflite (default: peers/ beside the corpus)"
    )
    parser.add_argument("--models", type=Path)
    parser.add_argument(
        "--seeds", type=int, default=3, help="the number of cross-validation runs (default: %(default)s)"
    )
    parser.add_argument(
        "--fold-models",
        type=Path,
        default=PROJECT_DIRECTORY / "build/fold-models",
        help="where each fold's network is kept for the next run; empty it after a change to training",
    )
    parser.add_argument(
        "--write-docs", action="store_true", help="also rewrite the tables in the README and the manual"
    )
    arguments = parser.parse_args()
    corpus, models = arguments.corpus, load_models(arguments.models)
    peer_curves: PeerCurves = {
        "Loudness": peers.compute_loudness,
        "Loudness above its median": peers.compute_relative_loudness,
        "YAMNet": peers.Yamnet(arguments.yamnet or corpus.resolve().parent / "peers"),
    }
    models_by_seed = [
        train_fold_models(corpus, models, seed, arguments.fold_models) for seed in range(arguments.seeds)
    ]
    audio, (_, recordings) = (
        EvaluationAudio(corpus),
        read_training_audio(corpus / "manifest.csv", [corpus / "broadcasts/index.csv"]),
    )
    tables = build_broadcast_tables(audio, recordings, models_by_seed, peer_curves)
    tables |= {
        "ranking": build_ranking_table(audio, models, peer_curves),
        "stress": build_stress_table(audio, models),
    }
    print(*tables.values(), sep="\n\n")
    if arguments.write_docs:
        for name, page_tables in (
            ("README.md", {"headline": tables["headline"]}),
            ("docs/accuracy.md", tables),
        ):
            path = PROJECT_DIRECTORY / name
            path.write_text(replace_tables(path.read_text("utf-8"), page_tables), "utf-8")


if __name__ == "__main__":
    main()
