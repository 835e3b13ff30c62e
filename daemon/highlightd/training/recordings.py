"""Real broadcast audio with its truth: whole recordings, and the manifest's broadcast clips."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from highlightd.detect.numeric import FloatArray
from highlightd.errors import HighlightdError
from highlightd.evaluation.csv_tables import parse_records, read_csv_rows
from highlightd.evaluation.report import validate_truth
from highlightd.evaluation.truth import TruthSpan, read_truth
from highlightd.training.corpus import LabeledClip, read_audio
from highlightd_kernels.layout import SAMPLE_RATE_HZ

PROGRAMMES = ("live", "studio", "edited")
NON_SPORT_LABEL = "broadcast_nonsport"
KIND_BY_LABEL = {
    "broadcast_highlight": "highlight",
    "broadcast_rated": "ordinary",
    "broadcast_ordinary": "ordinary",
    "broadcast_other": "unscored",
    "broadcast_advert": "advert",
    NON_SPORT_LABEL: "studio",
}
"""The truth kind of each class of broadcast clip. `_build_clip_span` has two exceptions."""
CLIPS_PER_RECORDING = 120
RATED_HIGHLIGHT_S = 7.5
"""The play in a rated clip is near its end."""
MIN_ORDINARY_PLAY_S = 30
"""An unrated clip longer than this is nearly all ordinary play."""


@dataclass(frozen=True, eq=False)
class RealRecording:
    name: str
    group: str
    """The match. Cross-validation holds out whole groups."""
    sport: str
    programme: str
    """One of PROGRAMMES, or the class of concatenated clips."""
    samples: FloatArray
    truth: list[TruthSpan]

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE_HZ


def read_recordings(index: Path) -> list[RealRecording]:
    """Read the recordings that the CSV file `index` lists. Each has its truth beside it, in NAME.csv."""
    recordings = []
    for line_number, row in parse_records(index, read_csv_rows(index), ("file",)):
        if (programme := row.get("programme", "").lower() or PROGRAMMES[0]) not in PROGRAMMES:
            raise HighlightdError(
                f"{index}, line {line_number}: programme {programme!r} is not one of {', '.join(PROGRAMMES)}"
            )
        path = index.parent / row["file"]
        samples, truth = read_audio(path), read_truth(path.with_suffix(".csv"))
        try:
            validate_truth(truth, len(samples) / SAMPLE_RATE_HZ)
        except HighlightdError as error:
            raise HighlightdError(f"{path.with_suffix('.csv')}: {error}") from error
        sport = row.get("sport", "").lower() or "generic"
        recordings.append(
            RealRecording(path.stem, row.get("group") or path.stem, sport, programme, samples, truth)
        )
    return recordings


def _build_clip_span(clip: LabeledClip, start_s: float) -> TruthSpan:
    end_s = start_s + len(clip.samples) / SAMPLE_RATE_HZ
    if clip.label == "broadcast_rated" and "highlight" in clip.detail:
        return TruthSpan("highlight", max(start_s, end_s - RATED_HIGHLIGHT_S), end_s)
    if clip.label == "broadcast_other" and end_s - start_s > MIN_ORDINARY_PLAY_S:
        return TruthSpan("ordinary", start_s, end_s)
    return TruthSpan(KIND_BY_LABEL[clip.label], start_s, end_s)


def concatenate_broadcast_clips(clips: Iterable[LabeledClip]) -> Iterator[RealRecording]:
    """Concatenate each class of broadcast clips, in order, into recordings that are each their own group."""
    get_label = attrgetter("label")
    for label, class_clips in groupby(sorted(clips, key=get_label), get_label):
        if label not in KIND_BY_LABEL:
            continue
        for index, batch in enumerate(batched(class_clips, CLIPS_PER_RECORDING, strict=False)):
            starts_s = np.cumsum([0, *(len(clip.samples) for clip in batch[:-1])]) / SAMPLE_RATE_HZ
            truth = list(map(_build_clip_span, batch, starts_s.tolist(), strict=True))
            name = f"{label}:{index}"
            yield RealRecording(
                name, name, "generic", label, np.concatenate([clip.samples for clip in batch]), truth
            )
