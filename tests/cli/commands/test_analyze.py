"""The `analyze` command, called through `main`."""

import json
import shutil
import subprocess
import sys

import pytest
from matplotlib.image import imread

from highlightd.cli.main import main
from highlightd.models import BUNDLED_MODELS_DIRECTORY


def test_json_has_the_documented_shape(run_command, recording):
    result = run_command("analyze", recording, "--json")
    assert list(result) == ["duration", "markers", "curve", "events"]
    assert result["duration"] == pytest.approx(100, abs=0.1)
    assert [list(marker) for marker in result["markers"]] == [
        ["id", "start", "peak", "end", "score", "cues", "final"]
    ] * 2
    assert result["curve"]["hop"] == 0.5
    assert result["curve"]["values"][2 * 30] > 0.5 > result["curve"]["values"][2 * 50]
    assert {tuple(event) for event in result["events"]} == {("kind", "start", "end", "score")}


def test_table_lists_each_highlight(run_command, recording):
    header, *rows = run_command("analyze", recording).splitlines()
    assert header.split() == ["id", "start", "peak", "end", "score", "heard"]
    assert [row.split()[1][:6] for row in rows] == ["0:00:1", "0:01:0"]


@pytest.mark.parametrize(
    ("option", "expected_count"),
    [
        ("--top 1", 1),
        ("--minutes 0.4", 1),
        ("--threshold 1", 0),
        ("--minutes 9", 2),
        ("--minutes 9 --threshold 1", 0),
    ],
)
def test_selection_option_limits_the_markers(run_command, recording, option, expected_count):
    assert len(run_command("analyze", recording, "--json", *option.split())["markers"]) == expected_count


def test_before_and_after_set_the_marker_duration(run_command, recording):
    markers = run_command("analyze", recording, "--json", "--before", 4, "--after", 11)["markers"]
    assert [marker["end"] - marker["start"] for marker in markers] == pytest.approx([15, 15])


def test_xiong_accepts_a_share_of_zero(run_command, recording):
    assert run_command("analyze", recording, "--json", "--method", "xiong", "--share", 0)["markers"]


def test_models_option_loads_from_the_given_directory(run_command, capsys, recording, tmp_path):
    models_directory = shutil.copytree(BUNDLED_MODELS_DIRECTORY, tmp_path / "models")
    expected = run_command("analyze", recording, "--json")
    assert run_command("analyze", recording, "--json", "--models", models_directory) == expected
    (models_directory / "fusion.npz").unlink()
    assert main(["analyze", str(recording), "--models", str(models_directory)]) == 1
    assert "fusion.npz is missing" in capsys.readouterr().err


def test_plot_is_written_and_never_overwrites_a_recording(run_command, capsys, recording, tmp_path):
    run_command("analyze", recording, "--plot", tmp_path / "plot.png")
    assert imread(tmp_path / "plot.png").std() > 0.05
    original_content = recording.read_bytes()
    assert main(["analyze", str(recording), "--plot", str(recording)]) == 1
    assert "must end in .png" in capsys.readouterr().err
    assert recording.read_bytes() == original_content


@pytest.mark.parametrize("content", [None, b"", b"not a recording\n" * 500], ids=["missing", "empty", "text"])
def test_invalid_input_prints_one_error_line(capsys, tmp_path, content):
    path = tmp_path / "match.ts"
    if content is not None:
        path.write_bytes(content)
    assert main(["analyze", str(path), "--json"]) == 1
    output = capsys.readouterr()
    assert (output.out, len(output.err.splitlines())) == ("", 1)
    assert "match.ts" in output.err


def test_a_directory_gives_a_line_for_each_recording_despite_a_bad_one(
    capsys, run_command, recording, tmp_path
):
    expected = run_command("analyze", recording, "--json")
    (tmp_path / "a.ts").write_text("not a recording")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "vdr/2027.rec").mkdir(parents=True)
    for name in ("b.TS", ".hidden.ts", "vdr/2027.rec/00001.ts"):
        shutil.copy(recording, tmp_path / name)
    result = subprocess.run(
        [sys.executable, "-m", "highlightd", "analyze", tmp_path, "--json", "--jobs=2"],
        capture_output=True,
        text=True,
    )
    bad, *good = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, result.stderr) == (1, f"highlightd: {bad['error']}\n")
    assert bad["path"] == str(tmp_path / "a.ts")
    assert good == [{"path": str(tmp_path / name)} | expected for name in ("b.TS", "vdr/2027.rec")]


def test_several_recordings_cannot_share_a_plot(capsys, recording, tmp_path):
    with pytest.raises(SystemExit):
        main(["analyze", str(recording), str(recording), "--plot", str(tmp_path / "plot.png")])
    assert "not allowed with several recordings" in capsys.readouterr().err
