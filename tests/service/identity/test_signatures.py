"""Recognition of real remuxes and trims, and the alignment of corrections in them."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.harness.broadcast import run_ffmpeg
from highlightd.corrections import create_mark
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.identity.alignment import measure_shifts, shift_corrections
from highlightd.service.identity.probes import RecordingContent, decode_tokens
from highlightd.service.identity.signatures import create_signature, select_sources
from highlightd.service.recording_files import add_sampled_crc, stat_recording
from tests.support.match_recordings import analyze_recording

DURATION_S = 60
MARK_POSITIONS_S = (8.0, 30.0, 52.0)


def write_with_ffmpeg(*arguments):
    run_ffmpeg(*arguments)
    return arguments[-1]


def create_entry(path, **fields):
    encoded_path = os.fsencode(path)
    return CatalogEntry(
        1, encoded_path, add_sampled_crc(encoded_path, stat_recording(encoded_path)), **fields
    )


def create_signed_entry(path, anchors=(), **fields):
    entry = create_entry(path, **fields)
    return entry.with_changes(signature=create_signature(entry, anchors))


def is_derived(path, source_path):
    return bool(select_sources(create_entry(path), [create_signed_entry(source_path)]))


@pytest.fixture(scope="module")
def broadcast(tmp_path_factory):
    """Video of a higher bit rate than the audio, and three unrelated audio tracks."""
    inputs = [f"testsrc2=size=160x90:rate=10:duration={DURATION_S}"] + [
        f"anoisesrc=seed={seed}:duration={DURATION_S}:color=pink:sample_rate=32000" for seed in (1, 2, 3)
    ]
    return write_with_ffmpeg(
        *(argument for source in inputs for argument in ("-f", "lavfi", "-i", source)),
        *["-map", "0", "-map", "1", "-map", "2", "-map", "3", "-c:v", "mpeg2video", "-g", "5", "-q:v", "2"],
        *["-c:a:0", "ac3", "-c:a:1", "mp2", "-c:a:2", "aac", "-aac_coder", "fast", "-b:a", "96k"],
        tmp_path_factory.mktemp("broadcast") / "broadcast.ts",
    )


def copy_streams(source_path, path, options):
    return write_with_ffmpeg("-i", source_path, "-c", "copy", *options.split(), path)


@pytest.mark.parametrize("source_suffix", ["ts", "m2ts", "mkv", "mp4"])
def test_audio_decides_and_video_does_not(broadcast, tmp_path, source_suffix):
    source_path = copy_streams(broadcast, tmp_path / f"source.{source_suffix}", "-map 0:v -map 0:a:0")
    assert is_derived(copy_streams(broadcast, tmp_path / "audio.mka", "-map 0:a:0"), source_path)
    assert not is_derived(copy_streams(broadcast, tmp_path / "dub.mkv", "-map 0:v -map 0:a:1"), source_path)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("second-track.mkv", "-map 0:v -map 0:a:1", True),
        ("adts-headers-removed.mp4", "-map 0:a:2 -movflags faststart", True),
        ("middle.ts", "-ss 20 -t 20", True),
        ("excerpt.ts", "-map 0 -ss 20 -t 3", False),
    ],
)
def test_remux_or_trim_is_recognized(broadcast, tmp_path, name, options, expected):
    assert is_derived(copy_streams(broadcast, tmp_path / name, options), broadcast) == expected


def test_programmes_that_overlap_by_their_padding_are_unrelated(broadcast, tmp_path):
    earlier_path = copy_streams(broadcast, tmp_path / "earlier.ts", "-t 36")
    later_path = copy_streams(broadcast, tmp_path / "later.ts", "-ss 24")
    assert not is_derived(later_path, earlier_path)
    assert not is_derived(earlier_path, later_path)


def test_recording_sampled_while_live_is_recognized_when_complete(broadcast, tmp_path):
    head_path = tmp_path / "head.ts"
    head_path.write_bytes(broadcast.read_bytes()[: broadcast.stat().st_size // 3])
    remuxed_entry = create_entry(copy_streams(broadcast, tmp_path / "complete.mkv", "-map 0"))
    assert select_sources(remuxed_entry, [create_signed_entry(head_path, live=True)])
    assert not select_sources(remuxed_entry, [create_signed_entry(head_path)])


@pytest.mark.parametrize(
    ("name", "spans_s", "expected_s"),
    [
        ("remuxed.mkv", [(0, 60)], [8, 30, 52]),
        ("trimmed.mp4", [(20, 60)], [10, 32]),
        ("trimmed.ts", [(0, 40)], [8, 30]),
        ("cut.mkv", [(0, 20), (40, 60)], [8, 32]),
    ],
)
def test_corrections_follow_their_audio(broadcast, tmp_path, name, spans_s, expected_s):
    marks = tuple(create_mark(1, position_s, DURATION_S) for position_s in MARK_POSITIONS_S)
    source_path = copy_streams(broadcast, tmp_path / "source.ts", "-map 0:v -map 0:a:0")
    anchors = analyze_recording(source_path).anchors
    source = create_signed_entry(source_path, anchors, corrections=marks, duration_s=DURATION_S)
    for index, (start_s, end_s) in enumerate(spans_s):
        copy_streams(source_path, tmp_path / f"{index}.mka", f"-vn -ss {start_s} -to {end_s}")
    (tmp_path / "list").write_text("".join(f"file {index}.mka\n" for index in range(len(spans_s))))
    path = write_with_ffmpeg("-f", "concat", "-i", tmp_path / "list", "-c", "copy", tmp_path / name)
    assert select_sources(create_entry(path), [source])
    hits = RecordingContent(bytes(path)).find_hits(set(decode_tokens(source.signature.tokens)))
    shifts = measure_shifts(source.signature, hits, analyze_recording(path).anchors)
    shifted = shift_corrections(marks, shifts, sum(end_s - start_s for start_s, end_s in spans_s))
    assert [correction.peak for correction in shifted] == pytest.approx(expected_s, abs=0.5)


def test_correction_beside_an_unlocated_cut_is_dropped():
    shifts = [(0.0, 0.0), (20.0, 0.0), (80.0, -30.0), (100.0, -30.0)]
    marks = [create_mark(1, position_s, 200) for position_s in (10, 50, 90, 150)]
    assert [correction.peak for correction in shift_corrections(marks, shifts, 170)] == [10, 60]


FRAGMENTS = [
    b"\x00\x00\x01\xc0",
    b"\xa3\x90\x81\0\0\x80",
    b"moov",
    b"trak",
    b"mdia",
    b"\0\0\0\1",
    b"\0\0\0\x10",
]


@settings(max_examples=100)
@given(
    st.sampled_from([b"\x1a\x45\xdf\xa3", b"\0\0\0\x08ftyp", (b"\x47\x41\x00\x10" + bytes(184)) * 5]),
    st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=200), max_size=30),
)
def test_every_probe_of_a_malformed_container_is_at_its_location(tmp_path_factory, header, fragments):
    path, data = tmp_path_factory.getbasetemp() / "malformed.ts", header + b"".join(fragments)
    path.write_bytes(data)
    for (_, offset), token in RecordingContent(bytes(path)).sample_probes().items():
        assert data[offset + 1 :].startswith(token)
