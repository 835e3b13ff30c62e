"""Loading and validating the configuration file."""

import re

import pytest

from highlightd.errors import HighlightdError
from highlightd.service.config import DaemonConfig, load_config
from tests.support.requirements import PROJECT_DIR

EXAMPLE_PATH = PROJECT_DIR / "systemd" / "highlightd.toml"


def load_config_text(directory, text):
    (directory / "highlightd.toml").write_bytes(text.encode())
    return load_config(directory / "highlightd.toml")


def test_unedited_example_equals_the_defaults():
    assert load_config(EXAMPLE_PATH) == DaemonConfig()


def test_example_is_valid_with_every_key_uncommented(tmp_path):
    config = load_config_text(tmp_path, re.sub(r"(?m)^# (\w+ = |\[)", r"\1", EXAMPLE_PATH.read_text()))
    assert config.watch == ["/srv/recordings"]
    assert config.rules[0].sport == "soccer"
    assert config.export.formats == ["edl"]


def test_byte_order_mark_crlf_and_relative_paths_are_accepted(tmp_path):
    config = load_config_text(tmp_path, '\ufeffwatch = ["tv"]\r\n\r\n[analysis]\r\nshare = 0.5\r\n')
    assert (config.watch, config.build_settings("golf").share) == ([str(tmp_path / "tv")], 0.5)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("watch = [", "end of document"),
        ("wach = []", "unknown field `wach`"),
        ('watch = "/srv"', "Expected `array`, got `str` - at `watch`"),
        ('[analysis]\nsport = "chess"', "not one of generic"),
        ("[analysis]\nbefore_s = nan", "analysis.before_s"),
        ("[limits]\nlive = 0", "limits.live"),
        ("[playback]\nthreshold = 2", "playback.threshold"),
        ('[network]\naddress = "0.0.0.0"', "not a loopback address"),
        ('[network]\nsecret_key_file = "key"', "must be set together"),
        ('[network]\nallowed_keys = ["short"]', "not a CURVE key"),
        ("a = " + "[" * 5000, "recursion"),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_configuration_error_names_the_cause(tmp_path, text, expected_message):
    with pytest.raises(HighlightdError, match=re.escape(expected_message)):
        load_config_text(tmp_path, text)


def test_player_and_remote_paths_are_resolved_against_the_config_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/viewer")
    text = """
        playback = { mpv = "~/mpv.sock", paths = { "smb://nas/tv" = "tv" } }
        remote = { lirc = "lircd", evdev = ["input/*-ir", "/dev/input/event3"] }
    """
    config = load_config_text(tmp_path, text)
    assert (config.playback.mpv, config.remote.lirc) == ("/home/viewer/mpv.sock", f"{tmp_path}/lircd")
    assert config.playback.paths == {"smb://nas/tv": f"{tmp_path}/tv"}
    assert config.remote.evdev == [f"{tmp_path}/input/*-ir", "/dev/input/event3"]
