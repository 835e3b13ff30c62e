"""Ground truth: the labelled time spans of a recording."""

import difflib
import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from highlightd.errors import HighlightdError
from highlightd.evaluation.csv_tables import NumberedRow, parse_records, read_csv_rows
from highlightd.text import normalize_text

KNOWN_KINDS = (
    *("highlight", "ordinary", "point", "replay", "unscored", "studio", "advert"),
    *("hit", "applause", "cheering", "excited_speech", "reaction", "umpire"),
)
"""The kinds that evaluation or training reads from a file."""
MISSPELLING_SIMILARITY = 0.85
AUDACITY_FREQUENCY_PREFIX = "\\"
"""The first cell of the row in which Audacity stores the preceding label's frequency range."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TruthSpan:
    """A labelled interval. `start` and `end` are seconds from the start of the recording."""

    kind: str
    start: float
    end: float
    detail: str = ""


def filter_spans(spans: Iterable[TruthSpan], *kinds: str) -> list[TruthSpan]:
    """Return the spans of the given kinds, sorted by start time."""
    return sorted((span for span in spans if span.kind in kinds), key=lambda span: span.start)


def _parse_span(path: Path, line_number: int, kind: str, start: str, end: str, detail: str = "") -> TruthSpan:
    try:
        # Times have no thousands separator, so a comma is a decimal separator.
        start_s, end_s = (float(text.replace(",", ".")) for text in (start, end))
    except ValueError:
        start_s = end_s = math.nan
    if not 0 <= start_s <= end_s < math.inf:
        raise HighlightdError(
            f"{path}, line {line_number}: {start!r} to {end!r} is not a valid span; "
            "expected seconds with 0 <= start <= end"
        )
    if not kind:
        raise HighlightdError(f"{path}, line {line_number}: the kind is missing")
    return TruthSpan("_".join(normalize_text(kind).split()), start_s, end_s, detail)


def _is_audacity_format(rows: list[NumberedRow]) -> bool:
    if not rows or len(rows[0][1]) < 2:
        return False
    return all(cells[0][:1].isdigit() or cells[0] == AUDACITY_FREQUENCY_PREFIX for _, cells in rows)


def read_truth(path: Path) -> list[TruthSpan]:
    """Read CSV with the columns `kind,start,end[,detail]`, or Audacity labels (`start end label`).

    An Audacity label without text has the kind `highlight`. An unknown kind is logged, or is an error if it
    resembles a known one.
    """
    rows = read_csv_rows(path)
    if _is_audacity_format(rows):
        padded_rows = [(line_number, [*cells, "", ""]) for line_number, cells in rows]
        spans_by_line = {
            line_number: _parse_span(path, line_number, label or "highlight", start, end)
            for line_number, (start, end, label, *_) in padded_rows
            if start != AUDACITY_FREQUENCY_PREFIX
        }
    else:
        spans_by_line = {
            line_number: _parse_span(
                path, line_number, row["kind"], row["start"], row["end"], row.get("detail", "")
            )
            for line_number, row in parse_records(path, rows, ("kind", "start", "end"))
        }
    _report_unknown_kinds(path, spans_by_line)
    return list(spans_by_line.values())


def _report_unknown_kinds(path: Path, spans_by_line: dict[int, TruthSpan]) -> None:
    first_lines_by_kind: dict[str, int] = {}
    for line_number, span in spans_by_line.items():
        if span.kind not in KNOWN_KINDS:
            first_lines_by_kind.setdefault(span.kind, line_number)
    for kind, line_number in first_lines_by_kind.items():
        if similar_kinds := difflib.get_close_matches(kind, KNOWN_KINDS, 1, MISSPELLING_SIMILARITY):
            raise HighlightdError(
                f"{path}, line {line_number}: unknown kind {kind!r}; expected {similar_kinds[0]!r}"
            )
    # A file without any known kind is refused later, with a message of its own.
    if first_lines_by_kind and any(span.kind in KNOWN_KINDS for span in spans_by_line.values()):
        logger.warning(
            "%s: ignoring the rows of unknown kinds: %s; expected %s",
            path,
            ", ".join(f"{kind!r} (line {line})" for kind, line in islice(first_lines_by_kind.items(), 5)),
            ", ".join(KNOWN_KINDS),
        )
