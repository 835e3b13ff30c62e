"""`[sports.NAME]`, through `analyze` and the daemon."""

import json

import pytest

from benchmarks.harness.daemon import DaemonProcess
from highlightd.cli.main import main
from highlightd.errors import HighlightdError
from highlightd.selection import filter_by_score
from highlightd.service.config import DaemonConfig, load_config
from highlightd.settings import SPORTS, AnalysisSettings
from tests.support.match_recordings import write_finished_recording

CONFIG = '[sports.Kabaddi]\nbase = "Basketball"\nlead_s = 3\n\n[sports.soccer]\nlead_s = 10\n'


@pytest.fixture
def config_path(tmp_path):
    (path := tmp_path / "sports.toml").write_text(CONFIG)
    return path


def analyze_starts(capsys, *arguments):
    assert main(["analyze", *map(str, arguments), "--json"]) == 0
    return [marker["start"] for marker in json.loads(capsys.readouterr().out)["markers"]]


def test_unset_keys_come_from_the_base_sport(config_path):
    config = load_config(config_path)
    kabaddi, soccer = (config.build_settings(name).sport_parameters for name in ("kabaddi", "soccer"))
    assert (kabaddi.lead_s, kabaddi.merge_gap_s) == (3, SPORTS["basketball"].merge_gap_s)
    assert (soccer.lead_s, soccer.merge_gap_s) == (10, SPORTS["soccer"].merge_gap_s)
    assert config.build_settings("golf") == AnalysisSettings("golf")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('[sports.kabaddi]\nbase = "chess"', "base 'chess' is not one of generic"),
        ("[sports.kabaddi]\nlead = 3", "unknown field `lead`"),
        ("[sports.kabaddi]\nlead_s = -1", "lead_s"),
        ("[sports.skip]", "sports"),
        ('[sports."a b"]', "sports"),
        ('[[rules]]\nmatch = "*"\nsport = "kabaddi"', "'kabaddi' is not one of"),
    ],
)
def test_invalid_table_is_refused(config_path, text, expected_message):
    config_path.write_text(text)
    with pytest.raises(HighlightdError, match=expected_message):
        load_config(config_path)


def test_stored_sport_without_a_table_is_analysed_as_generic(caplog):
    assert DaemonConfig().build_settings("hurling") == AnalysisSettings("generic")
    assert "'hurling' is not configured" in caplog.text


def test_analyze_applies_added_and_changed_sports(config_path, tmp_path, capsys):
    path = write_finished_recording(tmp_path / "match.ts")
    for sport, reference, lead_s in (("kabaddi", "basketball", 3), ("soccer", "soccer", 10)):
        expected = [
            start + SPORTS[reference].lead_s - lead_s
            for start in analyze_starts(capsys, path, "--sport", reference)
        ]
        assert len(expected) == 2
        assert analyze_starts(capsys, path, "--sport", sport, "--config", config_path) == expected


def test_unknown_sport_is_a_usage_error_that_lists_the_configured_ones(config_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["analyze", "match.ts", "--sport", "chess", "--config", str(config_path)])
    assert "tennis, kabaddi" in capsys.readouterr().err


def test_daemon_uses_an_announced_sport_and_reanalyses_when_its_table_changes(tmp_path):
    with DaemonProcess(tmp_path, config=CONFIG) as daemon:
        path = write_finished_recording(daemon.watch_dir / "match.ts")
        daemon.wait_until_done(path)
        daemon.run_cli("announce", "end", path, "--sport", "kabaddi", check=True)
        result = daemon.wait_for_recording(
            path, lambda result: (result.recording.sport, result.recording.state) == ("kabaddi", "done")
        )
        expected = [marker.start - 2 for marker in filter_by_score(result.markers)]
        assert len(expected) == 2
        daemon.stop()
        daemon.config_file.write_text(daemon.config_file.read_text().replace("lead_s = 3", "lead_s = 5"))
        daemon.start()
        daemon.wait_for_recording(
            path, lambda result: [each.start for each in filter_by_score(result.markers)] == expected
        )
