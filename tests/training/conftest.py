import csv
from collections import defaultdict

import pytest

from tests.support.requirements import require_corpus

GROUPS_PER_CLASS = 8


@pytest.fixture(scope="session")
def small_manifest(tmp_path_factory):
    """One clip from each of a few train groups, and a dev row whose missing file training must not open."""
    corpus_directory, groups_by_class = require_corpus(), defaultdict(set)
    rows = [["missing.opus", "speech", "unseen", "dev", ""]]
    with (corpus_directory / "manifest.csv").open(encoding="utf-8") as full_manifest:
        for row in csv.DictReader(full_manifest):
            groups = groups_by_class[row["class"]]
            if row["split"] == "train" and row["group"] not in groups and len(groups) < GROUPS_PER_CLASS:
                groups.add(row["group"])
                rows.append(
                    [corpus_directory / row["file"], row["class"], row["group"], "train", row["detail"]]
                )
    path = tmp_path_factory.mktemp("train") / "manifest.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["file", "class", "group", "split", "detail"], *rows])
    return path
