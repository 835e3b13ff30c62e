"""Read user-edited CSV files: manifests and truth files."""

import csv
from pathlib import Path

from highlightd.errors import HighlightdError

MAX_FILE_BYTES = 50_000_000

type NumberedRow = tuple[int, list[str]]
"""A line number, counted from 1, and the cells of that line."""


def read_csv_rows(path: Path) -> list[NumberedRow]:
    """Return the non-empty rows of a UTF-8 file delimited by commas, semicolons or tabs."""
    if (size_bytes := path.stat().st_size) > MAX_FILE_BYTES:
        raise HighlightdError(
            f"{path}: {size_bytes} bytes exceeds the {MAX_FILE_BYTES // 10**6} MB limit for a CSV file"
        )
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        # Use the delimiter that occurs on the most lines. A comma loses ties: it may be a decimal separator.
        delimiter = max("\t;,", key=lambda candidate: sum(candidate in line for line in lines))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError as error:
        raise HighlightdError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except csv.Error as error:
        raise HighlightdError(f"{path}: {error}") from error
    return [(line_number, cells) for line_number, cells in rows if any(cells)]


def parse_records(
    path: Path, rows: list[NumberedRow], required_columns: tuple[str, ...]
) -> list[tuple[int, dict[str, str]]]:
    """Return each row below the header as its line number and a mapping from lower-case column name to cell.

    The header is the first row that contains all `required_columns`. Missing cells are empty strings.
    `path` is used only in the error message.
    """
    for header_index, (_, header_cells) in enumerate(rows):
        columns = [cell.lower() for cell in header_cells]
        if set(required_columns) <= set(columns):
            defaults = dict.fromkeys(columns, "")
            return [
                (line_number, defaults | dict(zip(columns, cells, strict=False)))
                for line_number, cells in rows[header_index + 1 :]
            ]
    raise HighlightdError(f"{path}: no header row with the columns {', '.join(required_columns)}")
