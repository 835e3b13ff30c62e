import pytest

from highlightd.errors import HighlightdError
from highlightd.evaluation.truth import TruthSpan, read_truth

EXPECTED_SPANS = [TruthSpan("highlight", 10.5, 20), TruthSpan("hit", 11, 11)]


def parse_truth(tmp_path, content):
    path = tmp_path / "truth.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_truth(path)


@pytest.mark.parametrize(
    "content",
    [
        "kind,start,end\nhighlight,10.5,20\nhit,11,11\n",
        "\ufeffKind, Start, End\r\nHighlight, 10.5, 20\r\n\r\n,,\r\nHIT,11,11",
        "kind,start,end\nhighlight,10.5,20\n\uff48\uff49\uff54,11,11\n",
        "kind;start;end\nhighlight;10,5;20\nhit;11;11\n",
        "Cup final\n\nend\tstart\tkind\n20\t10.5\thighlight\n11\t11\thit\n",
        "10.500000\t20.000000\thighlight\n\\\t100.0\t2000.0\n11.000000\t11.000000\thit\n",
        "10,500000\t20,000000\t\n11,000000\t11,000000\thit\n",
    ],
)
def test_read_truth_accepts_csv_dialects_and_audacity_labels(tmp_path, content):
    assert parse_truth(tmp_path, content) == EXPECTED_SPANS


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "no header row"),
        ("what,from,to\nhit,1,1\n", "no header row with the columns kind, start, end"),
        ("kind,start,end\nhit,1,1\nhit,1:02,1:03\n", "line 3: '1:02'"),
        ("kind,start,end\nhighlight,20,10\n", "line 2"),
        ("kind,start,end\nhighlight,nan,nan\n", "line 2"),
        ("kind,start,end\n,1,2\n", "kind is missing"),
        (
            "kind,start,end\nhit,1,1\nhighlight.,1,2\n",
            "line 3: unknown kind 'highlight.'; expected 'highlight'",
        ),
        ("1\t2\tAdverts\n", "line 1: unknown kind 'adverts'"),
        ("kind,start,end\nhit,1,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_read_truth_reports_the_cause_of_an_invalid_file(tmp_path, content, expected_message):
    with pytest.raises(HighlightdError, match=expected_message):
        parse_truth(tmp_path, content)


def test_unrelated_kinds_are_reported_in_one_warning(tmp_path, caplog):
    parse_truth(tmp_path, "kind,start,end\nhit,1,1\ngoal,2,3\ngoal,4,5\nfoul,6,7\n")
    (message,) = caplog.messages
    assert "'goal' (line 3), 'foul' (line 5)" in message
