"""Format benchmark results as Markdown."""

import re
from collections.abc import Iterable

from highlightd.errors import HighlightdError

type TableRow = Iterable[object]
type TablesByName = dict[str, str]
TABLE_BLOCK_PATTERN = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def replace_tables(page_text: str, tables: TablesByName) -> str:
    """Replace the content of each `<!-- table: NAME -->` block with `tables[NAME]`."""
    if unmatched := {block[2] for block in TABLE_BLOCK_PATTERN.finditer(page_text)} ^ set(tables):
        raise HighlightdError(
            f"table names {', '.join(sorted(unmatched))} are not both generated and present in the page"
        )
    return TABLE_BLOCK_PATTERN.sub(lambda block: f"{block[1]}\n{tables[block[2]]}\n\n{block[3]}", page_text)


def format_table(header: TableRow, rows: Iterable[TableRow]) -> str:
    """Return a Markdown table, converting each cell with `str`."""
    columns = list(header)
    lines: list[TableRow] = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def format_proportion(count: int, total: int) -> str:
    """Return text such as `3 of 4 (75%)`."""
    return f"{count} of {total} ({count / max(total, 1):.0%})"
