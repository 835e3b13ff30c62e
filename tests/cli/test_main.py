"""Help output, argument errors and lazy imports."""

import subprocess
import sys

import pytest

from highlightd.cli.main import COMMAND_SUMMARIES, main


def get_exit_status(argv):
    with pytest.raises(SystemExit) as exit_info:
        main(argv)
    return exit_info.value.code


def test_no_arguments_lists_every_command(capsys):
    assert get_exit_status([]) == 0
    help_text = capsys.readouterr().out
    assert [name for name in COMMAND_SUMMARIES if f" {name} " not in help_text] == []


@pytest.mark.parametrize("command_name", COMMAND_SUMMARIES)
def test_every_command_prints_its_help(capsys, command_name):
    assert get_exit_status([command_name, "--help"]) == 0
    assert f"highlightd {command_name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "expected_cause"),
    [(["nxt"], "nxt"), (["next", "--at", "-1"], "at least 0"), (["status", "a\n\x1b[2J"], "unrecognized")],
)
def test_invalid_argument_prints_one_printable_line(capsys, argv, expected_cause):
    assert get_exit_status(argv) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected_cause in line and line.isprintable()


def test_sport_is_case_insensitive(tmp_path):
    directory_options = [f"{flag}={tmp_path}" for flag in ("--watch", "--state-dir", "--runtime-dir")]
    (config_path := tmp_path / "empty.toml").touch()
    assert main(["check", "--config", str(config_path), "--sport", "Soccer", *directory_options]) == 0


def test_next_imports_no_other_command_and_no_analysis_library():
    script = (
        "import sys; from highlightd.cli.main import build_parser; build_parser('next'); print(*sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = set(result.stdout.split())
    assert {name for name in modules if ".commands." in name} == {"highlightd.cli.commands.next"}
    assert not modules & {"numpy", "av", "highlightd.service", "highlightd.playback.controller"}
