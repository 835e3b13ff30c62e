"""Read the corpus manifest and decode its labelled clips."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from highlightd.detect.numeric import FloatArray
from highlightd.errors import HighlightdError
from highlightd.evaluation.csv_tables import parse_records, read_csv_rows
from highlightd.sources.recording import open_recording

SPLITS = ("train", "dev")


@dataclass(frozen=True, eq=False)
class LabeledClip:
    """One manifest row with its decoded audio. `label` is the row's `class`."""

    label: str
    group: str
    """The speaker or source recording. A group belongs to exactly one split."""
    detail: str
    samples: FloatArray


def read_audio(path: Path) -> FloatArray:
    """Decode an entire recording to mono samples at the analysis sample rate."""
    blocks = [np.zeros(0, np.float32)]
    with closing(open_recording(path)) as source:
        while not source.is_exhausted:
            if block := source.read():
                blocks.append(block.samples)
    return np.concatenate(blocks)


def _read_manifest(manifest: Path) -> list[dict[str, str]]:
    """Return the validated rows, with `split` and `class` in lower case."""
    records = parse_records(manifest, read_csv_rows(manifest), ("file", "class", "group", "split"))
    split_by_group: dict[str, str] = {}
    for line_number, row in records:
        row["split"], row["class"] = row["split"].lower(), row["class"].lower()
        location = f"{manifest}, line {line_number}"
        if row["split"] not in SPLITS:
            raise HighlightdError(f"{location}: split {row['split']!r} is neither train nor dev")
        if split_by_group.setdefault(row["group"], row["split"]) != row["split"]:
            raise HighlightdError(f"{location}: group {row['group']!r} is in both train and dev")
    return [row for _, row in records]


def read_clips(manifest: Path, split: str, labels: tuple[str, ...] | None = None) -> list[LabeledClip]:
    """Decode the clips of `split`, restricted to the classes in `labels` if given."""
    rows = [
        row
        for row in _read_manifest(manifest)
        if row["split"] == split and (labels is None or row["class"] in labels)
    ]
    return [
        LabeledClip(
            row["class"],
            row["group"],
            row.get("detail", "").lower(),
            read_audio(manifest.parent / row["file"]),
        )
        for row in tqdm(rows, desc=f"Decoding {split} clips", disable=None, leave=False)
    ]
