import os
import time
from datetime import UTC, datetime

import pytest

from tests.playback.helpers import perform_actions
from tests.support.fake_catalog import make_marker


@pytest.mark.parametrize("is_first_live", [False, True])
def test_pvr_item_is_matched_again_when_it_serves_another_file(catalog, kodi, tmp_path, is_first_live):
    start_time = time.time() - 600

    def play_new_file(name, start_s, end_s, marker_start_s, **fields):
        (path := tmp_path / name).touch()
        os.utime(path, (start_time + end_s,) * 2)
        catalog.add_recording(path, [make_marker(1, marker_start_s)], duration=end_s - start_s, **fields)
        kodi.length_s = end_s - start_s
        start_text = datetime.fromtimestamp(start_time, UTC).strftime("%Y-%m-%d %H:%M:%S")
        kodi.open("pvr://recordings/tv/active/Final.pvr", title="Final", channel="One", starttime=start_text)
        return perform_actions(catalog, kodi, "next")

    assert play_new_file("Final.ts", 0, 200, 10, live=is_first_live) == [10]
    assert play_new_file("Final-1.ts", 230, 590, 40) == [40]
