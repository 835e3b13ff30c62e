"""The [playback] and [remote] tables, as the daemon loads them."""

import pytest

from highlightd.errors import HighlightdError
from highlightd.service.config import load_config


def load_text(directory, text):
    (directory / "highlightd.toml").write_text(text)
    return load_config(directory / "highlightd.toml")


def test_only_paths_are_resolved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/viewer")
    config = load_text(
        tmp_path,
        """
        [playback]
        mpv = "@lounge"
        players.study = { mpv = "~/m.sock", paths = { "/mnt" = "tv" } }
        players.nas = { jellyfin = "http://nas:8096", token_file = "token" }
        [remote]
        evdev = ["auto"]
        players."nas/TV".evdev = ["event0"]
        """,
    )
    players = config.playback.collect_players()
    assert [player.mpv for player in players.values()] == ["@lounge", "/home/viewer/m.sock", None]
    assert (players["study"].paths, players["nas"].token_file) == (
        {"/mnt": f"{tmp_path}/tv"},
        f"{tmp_path}/token",
    )
    assert config.remote.list_evdev_patterns() == [("auto", None), (f"{tmp_path}/event0", "nas/TV")]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("[playback.players.a]", "exactly one of"),
        ('[playback.players.a]\nmpv = "s"\nkodi = "h"', "exactly one of"),
        ('[playback.players.a]\njellyfin = "http://nas"', "requires token_file"),
        ('[playback.players.a]\nkodi = "h"\ndevice = "TV"', "only to jellyfin"),
        ('[playback.players."a/b"]\nkodi = "h"', "playback.players"),
        ('[playback]\nmpv = "s"\nplayers.mpv.mpv = "t"', "the same player"),
        ('[playback]\nkodi = "h"\n[remote]\nplayer = "lounge"', "unknown player 'lounge'"),
        ('[playback]\nkodi = "h"\n[remote.players.kodi]\nlirc_remotes = ["mce"]', "requires lirc"),
    ],
)
def test_invalid_table_is_refused(tmp_path, text, expected_message):
    with pytest.raises(HighlightdError, match=expected_message):
        load_text(tmp_path, text)
