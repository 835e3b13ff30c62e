from pathlib import Path

import pytest

from highlightd.playback.errors import ActionRejectedError
from highlightd.playback.path_mapping import map_to_local_path, map_to_player_item

PATH_MAP = {
    "smb://nas/tv/": "/srv/tv",
    "smb://nas/tv/old": "/mnt/old",
    "http://nas/tv": "/srv/web",
    "Z:\\": "/z",
}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ("smb://nas/tv/a%20b.ts", "/srv/tv/a%20b.ts"),
        ("smb://me:secret@nas/tv/old/a.ts", "/mnt/old/a.ts"),
        ("smb://nas/tv/older/a.ts", "/srv/tv/older/a.ts"),
        ("http://nas/tv/a%20b.ts?ticket=1", "/srv/web/a b.ts"),
        ("file:///home/a%20b.ts", "/home/a b.ts"),
        ("Z:\\Sport\\a.ts", "/z/Sport/a.ts"),
        ("/home/a.ts", "/home/a.ts"),
    ],
)
def test_mapping_round_trips_between_player_and_local_paths(item, expected):
    assert map_to_local_path(item, PATH_MAP) == Path(expected)
    assert map_to_local_path(map_to_player_item(Path(expected), PATH_MAP), PATH_MAP) == Path(expected)


def test_unmapped_url_error_omits_the_password():
    with pytest.raises(ActionRejectedError, match="--map") as raised:
        map_to_local_path("smb://me:secret@other/a.ts", PATH_MAP)
    assert "secret" not in str(raised.value)
