"""Searching, sorting and paging recordings."""

import pytest

from highlightd.protocol import RequestRefusedError
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from tests.service.catalog.state_directory import create_entry


@pytest.fixture(autouse=True)
def seed_entries(state):
    state.catalog.save_entries(
        create_entry(1, "Live match", live=True),
        create_entry(
            2,
            announced_metadata=RecordingMetadata("1. FC Köln v Mainz", "Sport Eins"),
            state="done",
            rating=5,
        ),
        create_entry(3, "Cup final", path=b"/tv/season/F\xfcrth 100%.ts", state="done", rating=2),
        create_entry(4, "Cup Final"),
        create_entry(5, "A film", state="skipped"),
        create_entry(6, "Cup final").to_removed(),
    )


@pytest.mark.parametrize(
    ("fields", "expected_ids"),
    [
        ({}, [1, 5, 4, 3, 2]),
        ({"sort": "rating"}, [1, 2, 3, 5, 4]),
        ({"offset": 1, "limit": 2}, [5, 4]),
        ({"limit": 0}, []),
        ({"include_skipped": False, "limit": 2}, [1, 4]),
        ({"title": "CUP FINAL"}, [4, 3]),
        ({"title": "Cup"}, []),
        ({"query": "eins KOLN"}, [2]),
        ({"query": "Köln cup"}, []),
        ({"query": "fürth fin"}, [3]),
        ({"query": "season"}, []),
        ({"query": "' OR x=x --"}, []),
        ({"query": "final", "sort": "rating", "offset": 1}, [4]),
    ],
    ids=str,
)
def test_request_selects_and_orders_recordings(state, fields, expected_ids):
    assert [recording.id for recording in state.list_recordings(**fields)] == expected_ids


def test_listing_follows_a_changed_title(state):
    state.catalog.save_entries(create_entry(4, "Replay"))
    assert [recording.title for recording in state.list_recordings(query="replay")] == ["Replay"]
    assert [recording.id for recording in state.list_recordings(query="final")] == [3]


def test_query_with_too_many_words_is_refused(state):
    with pytest.raises(RequestRefusedError, match="13 distinct words"):
        state.list_recordings(query=" ".join("abcdefghijklm"))


def test_indexes_of_another_release_are_rebuilt(state):
    expected = state.list_recordings()
    for statement in ("UPDATE index_version SET version = 'other'", "UPDATE listing SET message = x'c0'"):
        state.catalog.store.database.execute(statement)
    state.close()
    assert state.list_recordings() == expected
