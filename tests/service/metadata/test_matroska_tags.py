"""Metadata from Matroska's segment information and tags."""

import time

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from highlightd.service.metadata.reader import read_metadata
from highlightd.service.metadata.recording_metadata import RecordingMetadata
from highlightd.service.metadata.sport_classifier import classify_sport
from tests.service.metadata.samples import EDITS, FUZZ_SETTINGS, apply_edits, assert_printable_and_storable


def build_element(element_id, *children):
    content = b"".join(children)
    return bytes.fromhex(element_id) + (0x4000 | len(content)).to_bytes(2) + content


def build_file_with_trailing_tags():
    def build_seek_head(element_id, position):
        fields = build_element("53ab", bytes.fromhex(element_id)), build_element("53ac", position.to_bytes(2))
        return build_element("114d9b74", build_element("4dbb", *fields))

    simple_tags = [
        build_element("67c8", build_element("45a3", name), build_element("4487", value))
        for name, value in [(b"TITLE", b"Final\0\0"), (b"GENRE", b"Rugby"), (b"DATE_RECORDED", b"2027")]
    ]
    cluster = build_element("1f43b675", bytes(20))
    seek_head_bytes = len(build_seek_head("114d9b74", 0))
    return (
        build_element("1a45dfa3", build_element("4282", b"matroska"))
        + bytes.fromhex("18538067ff")
        + build_seek_head("114d9b74", seek_head_bytes + len(cluster))
        + cluster
        + build_seek_head("1254c367", 2 * seek_head_bytes + len(cluster))
        + build_element("1254c367", build_element("7373", *simple_tags))
    )


@pytest.fixture(scope="module")
def recording_path(tmp_path_factory):
    return tmp_path_factory.mktemp("matroska") / "1.mkv"


def test_tags_written_by_ffmpeg_are_read_but_not_those_of_a_track(recording_path):
    with av.open(recording_path, "w") as container:
        container.metadata.update(
            title="Köln v München",
            TVCHANNEL="Sport Eins",
            CONTENT_TYPE="Sports",
            SUBTITLE="Fußball",
            DATE_BROADCASTED="2027-01-08 09:30:44",
        )
        container.add_stream("mp2", rate=48_000).metadata["GENRE"] = "Tennis"
        container.start_encoding()
    start_time = time.mktime((2027, 1, 8, 9, 30, 44, 0, 0, -1))
    expected = RecordingMetadata(
        "Köln v München", "Sport Eins", start_time, genres=("Sports",), subtitle="Fußball"
    )
    assert read_metadata(bytes(recording_path)) == expected
    assert classify_sport(expected, bytes(recording_path), b"/", [], None) == "soccer"


def test_tags_after_the_clusters_are_found_through_two_seek_heads(recording_path):
    recording_path.write_bytes(build_file_with_trailing_tags())
    assert read_metadata(bytes(recording_path)) == RecordingMetadata("Final", genres=("Rugby",))


@FUZZ_SETTINGS
@given(edits=EDITS, offset=st.integers(4, 100))
def test_corrupt_file_gives_storable_metadata(recording_path, edits, offset):
    content = build_file_with_trailing_tags()
    recording_path.write_bytes(content[:offset] + apply_edits(content[offset:], edits))
    assert_printable_and_storable(read_metadata(bytes(recording_path)))
