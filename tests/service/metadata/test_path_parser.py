"""Metadata derived from recording paths."""

from hypothesis import given

from highlightd.service.metadata.path_parser import parse_recording_path
from tests.service.metadata.samples import EDITS, FUZZ_SETTINGS, apply_edits, assert_printable_and_storable


def test_mythtv_name_gives_channel_and_start_time():
    metadata = parse_recording_path(b"/srv/1021_20260719110000.ts")
    assert (metadata.channel, metadata.start_time) == ("1021", 1784458800)


@FUZZ_SETTINGS
@given(edits=EDITS)
def test_corrupt_path_gives_printable_text(edits):
    path = apply_edits(b"/srv/20260719 1200 - BBC 2 - Golf.ts", edits)
    assert_printable_and_storable(parse_recording_path(path))
