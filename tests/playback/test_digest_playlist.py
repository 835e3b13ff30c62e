"""One digest across several recordings."""

from pathlib import Path

import pytest

from highlightd.errors import HighlightdError
from highlightd.playback.digest_playlist import build_playlist, play_digest
from highlightd.playback.settings import PlaybackSettings
from highlightd.selection import SelectionCriteria, select_highlights
from tests.playback.helpers import load_player_state
from tests.support.fake_catalog import make_marker


def add_recordings(catalog, paths, marker_lists):
    for path, markers in zip(paths, marker_lists, strict=True):
        catalog.add_recording(path, markers)
    return {Path(path): catalog.backend for path in paths}


def test_recordings_share_one_budget_and_those_without_a_share_are_left_out(catalog):
    marker_lists = [
        [make_marker(1, 10, score=0.6), make_marker(2, 50)],
        [make_marker(1, 10, score=0.2)],
        [make_marker(1, 10), make_marker(2, 50)],
    ]
    backends = add_recordings(catalog, ["/a.ts", "/b.ts", "/c.ts"], marker_lists)
    entries = build_playlist(backends, SelectionCriteria(minutes=20 / 60))
    assert [(entry.path.name, entry.marker_ids) for entry in entries] == [("a.ts", [2]), ("c.ts", [1, 2])]
    with pytest.raises(HighlightdError, match="no highlight to play"):
        build_playlist(backends, SelectionCriteria(minutes=1 / 60))


def test_final_marker_that_exceeds_the_budget_gives_the_same_answer_as_selection(
    catalog, recording_path, kodi
):
    markers = [make_marker(1, 10, length_s=0.5), make_marker(2, 25, length_s=90)]
    backends, criteria = add_recordings(catalog, [recording_path], [markers]), SelectionCriteria(minutes=1)
    play_digest(build_playlist(backends, criteria), PlaybackSettings(**kodi.settings), {"minutes": 1}, [])
    jump = load_player_state(catalog, kodi).jump
    assert [jump.marker_id] == [marker.id for marker in select_highlights(markers, criteria)] == [1]
    assert len(jump.origins_s) == 1


def test_digest_continues_after_a_highlight_at_the_end_of_a_file(catalog, recording_path, player, tmp_path):
    (second_path := tmp_path / "second.ts").symlink_to(recording_path)
    marker_lists = [[make_marker(1, 118.5, length_s=1.5)], [make_marker(1, 30, length_s=0.5)]]
    backends = add_recordings(catalog, [recording_path, second_path], marker_lists)
    play_digest(build_playlist(backends, SelectionCriteria()), PlaybackSettings(**player.settings), {}, [])
    state = load_player_state(catalog, player)
    assert (state.jump.recording_id, state.jump.target_s, state.digest_end.notice) == (2, 30, "End of digest")
    assert player.notices.count("End of digest") <= 1
