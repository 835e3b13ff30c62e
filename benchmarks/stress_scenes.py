"""Figures of the bundled detector on simulated matches, and on scenes that should make no marker."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from benchmarks.evaluation_audio import LEAD_IN_S, SAMPLE_RATE_HZ, EvaluationAudio, LabeledRecording
from highlightd.analysis import AnalysisResult, analyze_samples
from highlightd.detect.ablation import Ablation
from highlightd.detect.detector import Detector
from highlightd.evaluation import scoring
from highlightd.evaluation.scoring import DetectionCounts
from highlightd.evaluation.truth import TruthSpan, filter_spans
from highlightd.markers import Marker
from highlightd.models import Models
from highlightd.selection import filter_by_score
from highlightd.settings import SPORTS, AnalysisSettings

# Rain and chant clips are each mixed with this many different commentary tracks.
SCENES_PER_CLIP = 3


def analyze_audio(
    models: Models,
    samples: np.ndarray,
    sport: str = "generic",
    method: str = "fused",
    ablations: Collection[Ablation] = (),
) -> AnalysisResult:
    return analyze_samples(samples, Detector(AnalysisSettings(sport, method), models, ablations=ablations))


def is_start_correct(marker: Marker, highlight: TruthSpan, match: LabeledRecording) -> bool:
    """Return True if `marker` starts before the play, by the margin that docs/accuracy.md gives for the sport."""
    if match.sport == "soccer":
        return marker.start <= max(scoring.find_reaction_onset_s(highlight, match.truth) - 15, 0)
    if not SPORTS[match.sport].has_rallies:
        return marker.start <= highlight.start
    hits_s = [hit.start for hit in filter_spans(match.truth, "hit") if hit.start <= highlight.start + 0.5]
    while len(hits_s) > 1 and hits_s[-1] - hits_s[-2] < 3:
        hits_s.pop()
    return 1 <= hits_s[-1] - marker.start <= 4


def format_call_coverage(analysis: AnalysisResult, match: LabeledRecording) -> str:
    """Count the tennis markers that end within 2.5 s after the umpire's call."""
    calls = [
        (marker, call)
        for marker, highlight in scoring.match_highlights(filter_by_score(analysis.markers), match.truth)
        for call in filter_spans(match.truth, "umpire")
        if 0 <= call.start - highlight.end < 3
    ]
    return f"{sum(call.end <= marker.end <= call.end + 2.5 for marker, call in calls)} of {len(calls)}"


def measure_matches(audio: EvaluationAudio, models: Models) -> dict[str, str]:
    """Return the figures for the simulated matches at the default threshold."""
    results = [(match, analyze_audio(models, match.samples, match.sport)) for match in audio.matches]
    detections = [
        (*pair, match)
        for match, result in results
        for pair in scoring.match_highlights(filter_by_score(result.markers), match.truth)
    ]
    correct_start_count = sum(is_start_correct(*detection) for detection in detections)
    short_plays = [
        (marker, span) for marker, span, match in detections if match.sport not in ("soccer", "tennis")
    ]
    length_ratio = sum(marker.end - marker.start for marker, _ in short_plays) / sum(
        span.end - span.start for _, span in short_plays
    )
    generic_counts = sum(
        (
            scoring.score_markers(filter_by_score(analyze_audio(models, match.samples).markers), match.truth)
            for match, _ in results
        ),
        DetectionCounts(),
    )
    tennis, tennis_result = next((match, result) for match, result in results if match.sport == "tennis")
    no_umpire_result = analyze_audio(models, tennis.samples, "tennis", ablations=[Ablation.UMPIRE])
    return {
        "Matches: F1 with the sport not named": f"{generic_counts.f1:.3f}",
        "Markers in the matches' adverts": str(
            sum(
                scoring.count_markers_in_adverts(filter_by_score(analysis.markers), match.truth)
                for match, analysis in results
            )
        ),
        "Found highlights whose start follows the rule": f"{correct_start_count} of {len(detections)}",
        "Their length over the truth's, in baseball and golf": f"{length_ratio:.2f}",
        "Tennis markers that end within 2.5 s after the call": format_call_coverage(tennis_result, tennis),
        "The same without the umpire cue": format_call_coverage(no_umpire_result, tennis),
        "Largest change at 20 dB less: time, score": measure_level_sensitivity(models, results),
    }


def measure_level_sensitivity(
    models: Models, results: Sequence[tuple[LabeledRecording, AnalysisResult]]
) -> str:
    """Format the largest change of a marker's times and score when the audio is 20 dB quieter."""
    times_s, scores = [0.0], [0.0]
    for match, analysis in results:
        quiet_markers = analyze_audio(models, match.samples / 10, match.sport).markers
        for marker in filter_by_score(analysis.markers):
            quiet_marker = min(quiet_markers, key=lambda other: abs(other.peak - marker.peak))
            times_s.append(
                max(
                    abs(quiet_marker.start - marker.start),
                    abs(quiet_marker.peak - marker.peak),
                    abs(quiet_marker.end - marker.end),
                )
            )
            scores.append(abs(quiet_marker.score - marker.score))
    return f"{max(times_s):.1f} s, {max(scores):.3f}"


def count_markers(models: Models, samples: np.ndarray, from_s: float = 0) -> int:
    """Count the markers at the default threshold whose peak is at or after `from_s`."""
    return sum(marker.peak >= from_s for marker in filter_by_score(analyze_audio(models, samples).markers))


def measure_joined_clips(audio: EvaluationAudio, models: Models) -> dict[str, str]:
    """Return the marker counts for clips that contain no highlight."""
    count = partial(count_markers, models)
    advert = audio.concatenate_clips("broadcast_advert")
    figures = {}
    figures["Markers in the real advert break: alone, after commentary"] = (
        f"{count(advert)}, {count(audio.place_after_commentary(advert, 0), LEAD_IN_S)}"
    )
    for label in ("music", "speech", "crowd_ambience", "confuser"):
        samples = audio.concatenate_clips(label)
        figures[
            f"Markers in all {label.replace('_', ' ')} clips joined ({len(samples) / SAMPLE_RATE_HZ / 60:.0f} min)"
        ] = str(count(samples))
    return figures


def format_clip_counts(is_marked: Sequence[bool], clip_count: int) -> str:
    """Count clips marked in any scene, and scenes. Scene `i` uses clip `i % clip_count`.

    Scenes that share a clip are not independent trials, so the clip count is the sample size.
    """
    by_clip = np.reshape(is_marked, (-1, clip_count))
    return f"{by_clip.any(axis=0).sum()} of {clip_count} clips ({by_clip.sum()} of {by_clip.size} scenes)"


def measure_interference(audio: EvaluationAudio, models: Models) -> dict[str, str]:
    """Return the false-marker counts for rain, chants and hard cuts."""

    def is_marked(scene: np.ndarray) -> bool:
        return count_markers(models, scene, LEAD_IN_S) > 0

    def format_mix_results(clips: list[np.ndarray], gain: float) -> str:
        scenes = (
            audio.mix_under_commentary(clip, seed, gain) for seed, clip in enumerate(SCENES_PER_CLIP * clips)
        )
        return format_clip_counts(list(map(is_marked, scenes)), len(clips))

    def format_cut_results(clips: list[np.ndarray]) -> str:
        scenes = [audio.place_after_commentary(clip, seed) for seed, clip in enumerate(clips)]
        for scene in scenes:
            scene[: LEAD_IN_S * SAMPLE_RATE_HZ] /= 2
        return f"{sum(map(is_marked, scenes))} of {len(scenes)}"

    figures = {}
    for name, label in (("rain", "confuser"), ("chant", "crowd_ambience")):
        clips = audio.find_clips(label, name)
        figures[f"{name.capitalize()} that starts under commentary is marked, at -10, -6 and 0 dB"] = (
            ", ".join(format_mix_results(clips, gain) for gain in (0.3, 0.5, 1.0))
        )
    cut = "A hard cut to 6 dB louder is marked"
    return figures | {
        f"{cut}: into real ordinary play": format_cut_results(
            audio.find_clips("broadcast_rated", "ordinary")
        ),
        f"{cut}: into more acted commentary": format_cut_results(
            [audio.build_commentary(seed)[: 15 * SAMPLE_RATE_HZ] for seed in range(100, 120)]
        ),
    }
