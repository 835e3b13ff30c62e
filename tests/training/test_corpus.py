import pytest

from highlightd.errors import HighlightdError
from highlightd.training.corpus import read_clips


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("a.wav,speech,ann,train\nb.wav,speech,ann,dev", "line 3: group 'ann' is in both train and dev"),
        ("a.wav,speech,ann,test", "line 2: split 'test'"),
        ("a.wav,speech,ann,train", "a.wav"),
    ],
)
def test_read_clips_reports_the_cause_of_an_invalid_manifest(tmp_path, rows, expected_message):
    (path := tmp_path / "manifest.csv").write_text(f"file,class,group,split\n{rows}\n")
    with pytest.raises(HighlightdError, match=expected_message):
        read_clips(path, "train")
