"""Arbitrary bytes in tables that have a valid CRC."""

from hypothesis import given, settings
from hypothesis import strategies as st

from highlightd.mpegts_sections import PAT_PID, PAT_TABLE_ID, PMT_TABLE_ID, SDT_PID, SDT_TABLE_ID
from highlightd.sources.demux.program_tables import ProgramTables
from highlightd.sources.tracks.track import TrackChoice, describe_unmatched_choice, rank_tracks
from tests.sources.transport_packets import PMT_PID, encode_section

TABLES = st.sampled_from([(PAT_PID, PAT_TABLE_ID), (PMT_PID, PMT_TABLE_ID), (SDT_PID, SDT_TABLE_ID)])
# Fragments of valid loops make random bodies reach the descriptor parsers.
FRAGMENTS = st.sampled_from(
    [b"\xe1\0\xf0\0", b"\x06\xe1\x01\xf0\x06", b"\x03\xe1\x02\xf0\0", b"\x0a\x04", b"\x7f\x01"]
)
BODIES = st.lists(FRAGMENTS | st.binary(max_size=6), max_size=20).map(b"".join)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.tuples(TABLES, BODIES), max_size=5))
def test_any_tables_yield_valid_tracks_and_one_line_messages(sections):
    tables = ProgramTables()
    for (pid, table_id), body in sections:
        tables.add_payload(pid, b"\0" + encode_section(table_id, b"\0\1\xc1\0\0" + body), starts_section=True)
    tracks = tables.list_tracks()
    assert all(0 < pid < 8192 for pid in rank_tracks(tracks, TrackChoice()))
    assert describe_unmatched_choice(tracks, TrackChoice(audio_track=99)).isprintable()
