"""Regenerate the tables and the plot of docs/papers.md, which reproduce the results of the three papers."""

import argparse
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown import TablesByName, replace_tables
from benchmarks.papers import rui_tables, umpire_tables, xiong_tables
from benchmarks.papers.study_data import StudyData, load_study_data
from highlightd.errors import HighlightdError
from highlightd.models import load_models
from highlightd.plots import draw_excess_time

DEFAULT_PAGE_PATH = Path(__file__).resolve().parents[2] / "docs" / "papers.md"
RELATIVE_PLOT_PATH = Path("images") / "excess-time.png"


def update_page(page_path: Path, study: StudyData, seed: int) -> None:
    """Print all tables, write them into the page at `page_path`, and redraw its plot."""
    tables: TablesByName = {}
    for paper in (rui_tables, xiong_tables, umpire_tables):
        paper_tables = paper.build_tables(study, np.random.default_rng(seed))
        print(*paper_tables.values(), sep="\n\n", end="\n\n", flush=True)
        tables |= paper_tables
    page_path.write_text(replace_tables(page_path.read_text("utf-8"), tables), "utf-8")
    plot_path = page_path.parent / RELATIVE_PLOT_PATH
    plot_path.parent.mkdir(exist_ok=True)
    draw_excess_time(plot_path, rui_tables.compute_excess_time_curves(study))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a directory with manifest.csv and matches/")
    parser.add_argument("--models", type=Path, metavar="DIR", help="default: the bundled models")
    parser.add_argument("--page", type=Path, default=DEFAULT_PAGE_PATH, help="the Markdown file to update")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the training of the variants")
    arguments = parser.parse_args()
    try:
        with threadpool_limits(1):
            study = load_study_data(arguments.corpus, load_models(arguments.models), arguments.effort)
            update_page(arguments.page, study, arguments.seed)
    except (HighlightdError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
