"""Load the models, clips and matches from which the tables of all three papers are computed."""

from dataclasses import dataclass
from pathlib import Path

from highlightd.analysis import AnalysisResult, analyze_samples
from highlightd.detect.detector import Detector
from highlightd.errors import HighlightdError
from highlightd.evaluation.truth import read_truth
from highlightd.models import Models
from highlightd.settings import SPORTS, AnalysisSettings
from highlightd.training.corpus import read_audio, read_clips
from highlightd.training.simulation.mixing import LabeledMatch
from highlightd.training.simulation.sound_bank import SoundBank


@dataclass(frozen=True)
class StudyData:
    """The inputs of every table. `effort` scales the amount of training data for the variants."""

    models: Models
    train_bank: SoundBank
    dev_bank: SoundBank
    matches: dict[str, LabeledMatch]
    effort: float = 1.0

    def scale_count(self, count: int, minimum: int) -> int:
        return max(round(count * self.effort), minimum)

    def filter_matches(self, sport: str) -> list[LabeledMatch]:
        return [match for match in self.matches.values() if match.sport == sport]

    def analyze_match(self, match: LabeledMatch, method: str) -> AnalysisResult:
        return analyze_samples(match.samples, Detector(AnalysisSettings(match.sport, method), self.models))


def load_study_data(corpus_directory: Path, models: Models, effort: float) -> StudyData:
    """Read manifest.csv, and each matches/SPORT[-NOTE].opus with the .csv truth file of the same name."""
    matches = {
        path.stem: LabeledMatch(sport, read_audio(path), read_truth(path.with_suffix(".csv")))
        for path in sorted(corpus_directory.glob("matches/*.opus"), key=lambda path: path.stem)
        if (sport := path.stem.split("-")[0]) in SPORTS
    }
    if missing_sports := {"baseball", "tennis"} - {match.sport for match in matches.values()}:
        raise HighlightdError(
            f"{corpus_directory / 'matches'}: no match of {' or '.join(sorted(missing_sports))}"
        )
    train_bank, dev_bank = (
        SoundBank(read_clips(corpus_directory / "manifest.csv", split)) for split in ("train", "dev")
    )
    return StudyData(models, train_bank, dev_bank, matches, effort)
