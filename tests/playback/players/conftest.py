import pytest

from tests.support.fake_catalog import generate_tone, mux_mono_recording, read_anchors

SEGMENT_DURATION_S = 40


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    """Transport streams of equal length, keyed by their first timestamp in seconds."""
    directory = tmp_path_factory.mktemp("segments")
    return {
        offset_s: mux_mono_recording(
            generate_tone(SEGMENT_DURATION_S), directory / f"{offset_s}.ts", offset_s=offset_s
        ).read_bytes()
        for offset_s in (100, 110, 140, 150, 170, 2000)
    }


def add_concatenated_recording(catalog, directory, segments, first_offset_s, second_offset_s, markers):
    path = directory / "joined.ts"
    path.write_bytes(segments[first_offset_s] + segments[second_offset_s])
    anchors = read_anchors(path)
    catalog.add_recording(path, markers, anchors=anchors, duration=anchors[-1].position_s)
    return path
