"""Metadata from the DVB and ATSC tables of a recording."""

import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from highlightd.service.metadata import transport_stream
from highlightd.service.metadata.guide_tables import GuideTables
from highlightd.service.metadata.reader import read_metadata
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import classify_sport, is_non_sport
from tests.service.metadata.samples import EDITS, FUZZ_SETTINGS, apply_edits, assert_printable_and_storable
from tests.service.metadata.tables import (
    build_atsc_tables,
    build_eit,
    build_event,
    build_program_tables,
    build_sdt,
    build_stream,
    packetize,
    seal_section,
)

START_TIME = 1_799_400_644
NEWS = build_event("News", 0x21, START_TIME - 1800)
MATCH = build_event("Köln v München", 0x43, START_TIME, text="x" * 150)
TENNIS = build_event("Wimbledon", 0x44, START_TIME - 7200)
FILM = build_event("Casablanca", 0x10, START_TIME + 7200)
SERVICE_TABLES = build_program_tables(1) + build_sdt({1: "Sky News"})
ATSC_TABLES = build_program_tables(1) + build_atsc_tables(
    1,
    "KQED-HD",
    START_TIME + 60,
    [("News", START_TIME - 1800, 1800), ("Béisbol", START_TIME, 7200), ("Late", START_TIME + 7200, 60)],
)


def build_schedule(*stretches):
    """Each stretch is `(present, following, cycle_count)`."""
    return b"".join(
        build_stream(SERVICE_TABLES + build_eit(1, present, following), repeat_count=cycle_count)
        for present, following, cycle_count in stretches
    )


@pytest.fixture
def read_stream(tmp_path):
    def write_and_read(content, name="1.ts", **options):
        (tmp_path / name).write_bytes(content)
        return read_metadata(bytes(tmp_path / name), **options)

    return write_and_read


@pytest.mark.parametrize(
    "convert_packet",
    [bytes, lambda packet: bytes(4) + packet, lambda packet: packet + bytes(16)],
    ids=["188", "192", "204"],
)
def test_dvb_tables_give_title_channel_start_and_genre(read_stream, convert_packet):
    stream = build_schedule((MATCH, FILM, 1))
    packets = (stream[offset : offset + 188] for offset in range(0, len(stream), 188))
    assert read_stream(b"G junk" + b"".join(map(convert_packet, packets))) == RecordingMetadata(
        "Köln v München", "Sky News", START_TIME, (0x43,), subtitle="x" * 150, is_inferred_event=True
    )


@pytest.mark.parametrize(
    ("name", "stretches", "expected_title"),
    [
        ("1.ts", [(NEWS, MATCH, 1), (MATCH, FILM, 8), (FILM, b"", 1)], "Köln v München"),
        ("1.ts", [(TENNIS, MATCH, 1), (MATCH, FILM, 8)], "Köln v München"),
        ("1.ts", [(NEWS, MATCH, 6), (MATCH, FILM, 4)], "Köln v München"),
        ("1.ts", [(MATCH, FILM, 1), (FILM, TENNIS, 10), (TENNIS, b"", 1)], "Casablanca"),
        ("1.ts", [(NEWS, MATCH, 2)], "News"),
        ("K?ln v M?nchen-1.ts", [(NEWS, MATCH, 2)], "Köln v München"),
        ("Sky News - Derby.ts", [(NEWS, MATCH, 1), (MATCH, FILM, 8)], "Köln v München"),
        ("Wimbledon.ts", [(NEWS, TENNIS, 1), (TENNIS, MATCH, 2), (MATCH, FILM, 8)], "Wimbledon"),
        ("Casablanca.ts", [(MATCH, FILM, 4), (FILM, NEWS, 4)], "Casablanca"),
    ],
    ids=[
        "padded match",
        "after another sport",
        "mostly padding",
        "padded film",
        "only news",
        "named in padding",
        "channel in name",
        "long end padding",
        "named film",
    ],
)
def test_recorded_event_is_selected_despite_padding(read_stream, name, stretches, expected_title):
    assert read_stream(build_schedule(*stretches), name).title == expected_title


@pytest.mark.parametrize(("wait_s", "expected_title"), [(300, "Final"), (7200, "Casablanca")])
def test_live_recording_is_of_the_following_match_only_if_that_starts_soon(
    read_stream, wait_s, expected_title
):
    following = build_event("Final", 0x40, int(time.time()) + wait_s)
    assert read_stream(build_schedule((FILM, following, 2)), live=True).title == expected_title


def test_sidecar_title_is_not_skipped_for_the_genre_of_another_event(read_stream, tmp_path):
    (tmp_path / "1.nfo").write_text("<e><title>Arsenal v Chelsea</title></e>")
    metadata = read_stream(build_schedule((NEWS, FILM, 1)))
    assert (metadata.title, metadata.channel, metadata.content_codes) == ("Arsenal v Chelsea", "Sky News", ())


@pytest.mark.parametrize(
    ("override", "event_code", "expected_codes"),
    [
        (RecordingMetadata(), 0x21, (0x21,)),
        (RecordingMetadata("Tonight: Live"), 0x21, (0x21,)),
        (RecordingMetadata("Final"), 0x21, ()),
        (RecordingMetadata("Final"), 0x44, (0x44,)),
        (RecordingMetadata("Final", genres=("Golf",)), 0x44, ()),
        (RecordingMetadata("Tonight: Live", is_inferred_event=True), 0x21, ()),
    ],
)
def test_genre_of_an_inferred_event_is_inherited_only_where_it_is_safe(override, event_code, expected_codes):
    event = RecordingMetadata("Tonight", content_codes=(event_code,), is_inferred_event=True)
    assert override.with_defaults_from(event).content_codes == expected_codes


def test_recorded_service_of_a_multiplex_is_read(read_stream):
    tables = build_program_tables(1, 2) + build_sdt({1: "One", 2: "Two"}) + build_eit(1, NEWS, FILM)
    tables += build_eit(2, MATCH, FILM) + build_eit(2, b"") + build_eit(2, FILM, table_id=0x4F)
    metadata = read_stream(build_stream(tables, recorded_ids=[2]))
    assert (metadata.title, metadata.channel) == ("Köln v München", "Two")
    multiplex = build_stream(tables, recorded_ids=[1, 2])
    assert read_stream(multiplex, programme=2) == metadata
    assert is_non_sport(read_stream(multiplex, programme=1))
    assert not is_non_sport(read_stream(multiplex))


def test_atsc_tables_give_title_channel_and_start(read_stream):
    expected = RecordingMetadata("Béisbol", "KQED-HD", START_TIME, is_inferred_event=True)
    assert read_stream(build_stream(ATSC_TABLES), "1.ts.part") == expected
    assert classify_sport(expected, b"/1.ts.part", b"/", [], None) == "baseball"


def test_guide_that_starts_late_is_found(read_stream):
    stream = build_stream(build_program_tables(1), repeat_count=5) + build_schedule((MATCH, FILM, 1))
    metadata = read_stream(stream)
    assert (metadata.title, metadata.channel) == ("Köln v München", "Sky News")


def test_date_after_the_2038_wrap_is_read(read_stream):
    event = build_event("Final", 0x40, 2_200_000_000)
    assert read_stream(build_schedule((event, b"", 1))).start_time == 2_200_000_000


@pytest.mark.parametrize(
    "stream",
    [
        build_stream(build_program_tables(1) + build_eit(1, NEWS)).replace(b"News", b"Mews"),
        build_stream(build_program_tables(1) + build_sdt({1: "Service01"})),
        build_stream(SERVICE_TABLES + build_eit(1, build_event("X", 0x10, START_TIME, "", b"\xc4\x00"))),
        b"",
    ],
    ids=["wrong crc", "placeholder service name", "isdb", "empty"],
)
def test_unusable_tables_leave_the_file_name(read_stream, stream):
    assert read_stream(stream, "Final.ts") == RecordingMetadata("Final")


@pytest.mark.parametrize(
    ("cycle", "max_bytes"),
    [
        (build_stream(SERVICE_TABLES), transport_stream.PROBE_BYTES),
        (build_schedule((NEWS, b"", 1)), 4 * transport_stream.MAX_SAMPLE_BYTES),
        (build_schedule((NEWS, FILM, 1)), 8 * transport_stream.CHUNK_BYTES),
        (bytes(188), transport_stream.CHUNK_BYTES),
    ],
    ids=["no guide", "incomplete guide", "complete guide", "zeros"],
)
def test_reads_of_an_endless_stream_are_bounded(read_stream, monkeypatch, cycle, max_bytes):
    byte_counts = []
    content = cycle * (2 + transport_stream.CHUNK_BYTES // len(cycle))

    def read_cycle(_descriptor, count, offset):
        byte_counts.append(count)
        return content[offset % len(cycle) :][:count]

    monkeypatch.setattr(os, "pread", read_cycle)
    read_stream(b"")
    assert 0 < sum(byte_counts[1:]) <= max_bytes


def parse_guide(chunks):
    tables = GuideTables()
    for chunk in chunks:
        tables.add_chunk(chunk)
    tables.has_complete_guide(1)
    return tables.get_guide(1)


def assert_guide_is_storable(guide):
    for event in (RecordingMetadata(channel=guide.channel), guide.present, guide.following):
        assert_printable_and_storable(event or RecordingMetadata())


@pytest.mark.parametrize(
    "tables", [SERVICE_TABLES + build_eit(1, MATCH, FILM), ATSC_TABLES], ids=["dvb", "atsc"]
)
@FUZZ_SETTINGS
@given(edits=EDITS, table_index=st.integers(0, 5), byte_count=st.integers(0, 400))
def test_corrupt_section_with_a_valid_crc_gives_storable_metadata(tables, edits, table_index, byte_count):
    tables = list(tables)
    pid, section = tables[table_index % len(tables)]
    content = apply_edits(section[3:-4], edits)[:byte_count]
    tables[table_index % len(tables)] = pid, seal_section(section[0], content)
    assert_guide_is_storable(parse_guide(packetize(pid, b"\x00" + section) for pid, section in tables))


@FUZZ_SETTINGS
@given(edits=EDITS, edit_offset=st.integers(0, 1200), split_offset=st.integers(0, 1500))
def test_corrupt_packets_do_not_hide_the_next_cycle(edits, edit_offset, split_offset):
    cycle = build_schedule((MATCH, FILM, 1))[: 8 * 188]
    stream = cycle[:edit_offset] + apply_edits(cycle[edit_offset:], edits) + cycle * 2
    guide = parse_guide([stream[: -split_offset - 1], stream[-split_offset - 1 :]])
    assert (guide.channel, guide.present.title) == ("Sky News", "Köln v München")


def test_a_live_stream_without_a_guide_does_not_hide_the_guide_of_its_replacement(read_stream):
    without_guide = build_stream(build_program_tables(1))
    without_guide *= transport_stream.PROBE_BYTES // len(without_guide) + 2
    assert [read_stream(without_guide, live=True).channel for _ in range(2)] == ["", ""]
    assert read_stream(build_schedule((MATCH, FILM, 4)), live=True).title == "Köln v München"
