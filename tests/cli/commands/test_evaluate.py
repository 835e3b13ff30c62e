"""The `evaluate` command, called through `main`."""

import pytest
from matplotlib.image import imread

from highlightd.cli.main import main


def test_scores_against_audacity_labels(run_command, recording, tmp_path):
    labels_path = tmp_path / "labels.txt"
    labels_path.write_text(
        "25\t33\thighlight\n85\t90\thighlight\n45\t55\tordinary\n25\t33\texcited speech\n1\t2\tinterview\n"
    )
    metrics = run_command("evaluate", recording, labels_path, "--json", "--plot", tmp_path / "excess.png")
    assert metrics["equal_count"] == {"found": 1, "of": 2}
    assert metrics["broadcast"] == {"found": 1, "of": 2, "false": 1, "marked": pytest.approx(0.34, abs=0.08)}
    assert metrics["markers"]["f1"] == 0.5
    assert metrics["false_markers_per_hour"] == pytest.approx(36, abs=0.2)
    assert 0 < metrics["delay_s"]["median"] < 5
    assert metrics["excited_speech"]["correct"] == 1
    assert metrics["kinds_not_scored"] == ["interview"]
    assert metrics["reel_auc"] >= 0.5
    assert imread(tmp_path / "excess.png").std() > 0.02
    assert "false markers per hour" in run_command("evaluate", recording, labels_path)


def test_rejects_truth_beyond_the_end_of_the_recording(capsys, recording, tmp_path):
    (truth_path := tmp_path / "truth.csv").write_text("kind,start,end\nhighlight,25000,33000\n")
    assert main(["evaluate", str(recording), str(truth_path)]) == 1
    assert "the recording lasts 100" in capsys.readouterr().err
