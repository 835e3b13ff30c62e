"""Exported labels, read back as evaluation and training read them."""

from dataclasses import replace

import pytest

from highlightd.corrections import apply_corrections, create_mark, create_rejection
from highlightd.errors import HighlightdError
from highlightd.evaluation.truth import TruthSpan, read_truth
from highlightd.exports.labels import format_labels, write_labels
from highlightd.markers import Marker
from highlightd.selection import SelectionCriteria
from highlightd.training.recordings import read_recordings
from highlightd.training.targets import HIGHLIGHT_COLUMN, build_real_targets

GOAL = Marker(1, 2.0, 20.0, 25.0, 0.9, {}, final=True)
FALSE_ALARM = Marker(2, 30.0, 38.0, 40.0, 0.8, {}, final=True)
WEAK_POINT = Marker(3, 70.0, 75.0, 78.0, 0.1, {"point": 1.0}, final=True)
MARKERS = apply_corrections(
    [GOAL, FALSE_ALARM, WEAK_POINT], [create_rejection(1, FALSE_ALARM), create_mark(2, 58.0, 80.0)]
)


def test_labels_are_read_by_training(playable_recording, tmp_path):
    recording = playable_recording.copy(tmp_path / "match.ts")
    write_labels(
        format_labels(MARKERS, [], SelectionCriteria(lead_in_s=9)), tmp_path / "match.csv", recording
    )
    (tmp_path / "index.csv").write_text("file\nmatch.ts\n")
    (labelled,) = read_recordings(tmp_path / "index.csv")
    expected = [TruthSpan("highlight", 15, 25), TruthSpan("ordinary", 30, 40), TruthSpan("highlight", 53, 66)]
    assert labelled.truth == expected
    targets, _ = build_real_targets(labelled.truth, 160, is_edited=False)
    assert targets[[2 * 20, 2 * 38, 2 * 58], HIGHLIGHT_COLUMN].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        (SelectionCriteria(threshold=1.0), "ordinary/viewer highlight/viewer"),
        (
            SelectionCriteria(every_point=True),
            "highlight/detector ordinary/viewer highlight/viewer point/detector",
        ),
    ],
)
def test_criteria_select_only_the_detectors_rows(criteria, expected):
    rows = format_labels(MARKERS, [], criteria).decode().splitlines()[1:]
    assert ["/".join(row.split(",")[::3]) for row in rows] == expected.split()


def test_previous_export_is_replaced_unless_it_was_edited(recording):
    path = recording.with_suffix(".csv")
    for markers in ([], MARKERS, [replace(GOAL, end=26.0)]):
        write_labels(format_labels(markers, [], SelectionCriteria()), path, recording)
    assert read_truth(path) == [TruthSpan("highlight", 15, 26)]
    path.write_text(edited_text := path.read_text().replace("15.000", "16.000"))
    with pytest.raises(HighlightdError, match="line 2"):
        write_labels(format_labels(MARKERS, [], SelectionCriteria()), path, recording)
    assert path.read_text() == edited_text


def test_row_of_a_raised_marker_holds_the_marked_position():
    corrections = [create_mark(1, 10.0, 80.0)]
    content = format_labels(apply_corrections([GOAL], corrections), corrections, SelectionCriteria())
    assert content.splitlines()[1].startswith(b"highlight,5.000,25.000,viewer,")
