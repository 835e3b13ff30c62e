"""The selection of a programme and a track, and failover between them, in each container."""

import numpy as np
import pytest
from pytest import approx
from scipy.io import wavfile

from benchmarks.harness.broadcast import SAMPLE_RATE_HZ, run_ffmpeg
from highlightd.errors import HighlightdError
from highlightd.sources.tracks.selector import TrackSelector
from tests.sources.signals import approx_positions, create_recording, generate_signal, write_concatenated
from tests.sources.source_output import assert_same_after_resume, read_recording, read_while_growing
from tests.sources.transport_packets import (
    AUDIO_PID,
    PMT_PID,
    VIDEO_PID,
    drop_packets,
    rewrite_packets,
    scramble_packets,
    shift_pts,
)

DURATION_S = 30
MATCH_BURSTS_S, OTHER_BURSTS_S = (1, 9, 27), (4, 12, 25)
# ffmpeg filters that turn the match (input 0) or the other signal (input 1) into a track.
MATCH, OTHER = "[0:a]anull", "[1:a]anull"
SILENT, EMPTY, STOPPING = "[0:a]volume=0", "[0:a]aselect=0", "[0:a]atrim=end=8"
FALLING_SILENT, PAUSING = "[0:a]volume=0:enable='gte(t,8.7)'", "[0:a]volume=0:enable='between(t,3,{})'"
TWO_PROGRAMMES = [
    "-program",
    "program_num=7:title=One:st=0:st=2",
    "-program",
    "program_num=3:title=Two:st=1:st=3",
]
FIRST_PROGRAMME_PIDS, SECOND_PROGRAMME_PIDS = (0x100, 0x102), (0x101, 0x103)
FAILOVER_FAULT = "the audio track gave no sound, so another was used"
FRAGMENTED = ["-movflags", "frag_keyframe+empty_moov", "-min_frag_duration", 5_000_000]


@pytest.fixture(scope="module")
def input_arguments(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    for seed, bursts_s in enumerate((MATCH_BURSTS_S, OTHER_BURSTS_S)):
        wavfile.write(directory / f"{seed}.wav", SAMPLE_RATE_HZ, generate_signal(DURATION_S, bursts_s, seed))
    video = ["-f", "lavfi", "-i", f"color=s=32x32:r=25:d={DURATION_S}", "-c:v", "mpeg2video"]
    run_ffmpeg(*video, directory / "video.mkv")
    return [argument for name in ("0.wav", "1.wav", "video.mkv") for argument in ("-i", directory / name)]


@pytest.fixture
def encode_tracks(input_arguments, tmp_path):
    def encode_tracks(name, *filters, options=(), video_count=1):
        graph = ";".join(f"{chain}[a{index}]" for index, chain in enumerate(filters))
        maps = ["2:v"] * video_count + [f"[a{index}]" for index in range(len(filters))]
        arguments = ["-filter_complex", graph, *(argument for label in maps for argument in ("-map", label))]
        codecs = ["-c:v", "copy", "-c:a", "mp2", "-b:a", "64k", "-max_interleave_delta", 0]
        run_ffmpeg(*input_arguments, *arguments, *codecs, *options, tmp_path / name)
        return tmp_path / name

    return encode_tracks


@pytest.fixture
def encode_programmes(encode_tracks):
    return lambda *filters, options=(): encode_tracks(
        "two.ts", *filters, options=[*TWO_PROGRAMMES, *options], video_count=2
    )


def assert_complete_match(output):
    assert output.bursts_s == approx_positions(*MATCH_BURSTS_S)
    assert output.duration_s == approx(DURATION_S, abs=0.15)


def assert_independent_of_writes(path, expected):
    chunk_bytes = path.stat().st_size // 40
    growing = read_while_growing(path, chunk_bytes)
    assert np.array_equal(growing.samples, expected.samples)
    assert (growing.anchors, growing.faults) == (expected.anchors, expected.faults)
    assert_same_after_resume(read_while_growing(path, chunk_bytes, writes_per_restart=3), expected)


@pytest.mark.parametrize(
    ("name", "first_track"),
    [
        *((name, track) for name in ("a.ts", "a.mkv") for track in (SILENT, EMPTY, STOPPING, FALLING_SILENT)),
        ("a.mp4", SILENT),
        ("a.mp4", STOPPING),
        ("a.mpg", STOPPING),
        ("fragmented.mp4", SILENT),
        ("fragmented.mp4", STOPPING),
    ],
)
def test_first_track_without_sound_is_replaced_without_loss(encode_tracks, name, first_track):
    path = encode_tracks(name, first_track, MATCH, options=FRAGMENTED * name.startswith("fragmented"))
    output = read_recording(path)
    assert_complete_match(output)
    assert [line.split(" (at")[0] for line in output.faults.split("\n") if "several" not in line] == [
        FAILOVER_FAULT
    ]
    assert_independent_of_writes(path, output)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_best_track_with_sound_is_chosen_among_several(encode_tracks, name):
    path = encode_tracks(name, SILENT, OTHER, SILENT, MATCH, options=["-metadata:s:a:1", "language=nar"])
    assert_complete_match(read_recording(path))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_main_track_is_reselected_when_its_sound_returns(encode_tracks, name):
    path = encode_tracks(name, PAUSING.format(15), OTHER)
    output = read_recording(path)
    assert output.bursts_s == approx_positions(1, 4, 12, 27)
    assert "track 1 is analysed" in output.faults
    assert_independent_of_writes(path, output)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
@pytest.mark.parametrize(
    "tracks", [(PAUSING.format(5), OTHER), (PAUSING.format(8),) * 2], ids=["short", "shared"]
)
def test_pause_causes_no_failover(encode_tracks, name, tracks):
    output = read_recording(encode_tracks(name, *tracks))
    assert_complete_match(output)
    assert FAILOVER_FAULT not in output.faults


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_recording_shorter_than_the_timeout_fails_over(encode_tracks, name):
    path = encode_tracks(name, SILENT, MATCH, options=["-t", 2])
    assert read_recording(path).bursts_s == approx_positions(1)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_recording_whose_tracks_are_all_silent_is_rejected(encode_tracks, name):
    with pytest.raises(HighlightdError, match="silent throughout"):
        read_recording(encode_tracks(name, SILENT, SILENT))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "fragmented.mp4"])
def test_usable_tracks_are_listed_and_can_be_chosen(encode_tracks, name):
    options = ["-metadata:s:a:0", "language=deu", "-metadata:s:a:2", "language=eng"]
    path = encode_tracks(name, OTHER, SILENT, MATCH, options=options + FRAGMENTED * name.endswith("mp4"))
    output = read_recording(path)
    assert output.bursts_s == approx_positions(*OTHER_BURSTS_S)
    assert output.faults == (
        "several audio tracks have sound: 1 (deu), 3 (eng); track 1 is analysed; "
        "choose with --audio-track, or with audio_track in a rule"
    )
    assert_complete_match(chosen := read_recording(path, audio_track=3))
    assert not chosen.faults
    with pytest.raises(HighlightdError, match="silent throughout"):
        read_recording(path, audio_track=2)
    with pytest.raises(HighlightdError, match=r"it has no audio track 4; its tracks are 1 \(deu\), 2"):
        read_recording(path, audio_track=4)
    with pytest.raises(HighlightdError, match="it has no programme 5 with audio"):
        read_recording(path, programme=5)


@pytest.mark.parametrize("codec", ["mp2", "libopus"])
def test_usable_programmes_are_listed_and_can_be_chosen(encode_programmes, codec):
    path = encode_programmes(OTHER, MATCH, options=["-c:a", codec])
    output = read_recording(path)
    assert output.bursts_s == approx_positions(*OTHER_BURSTS_S)
    assert output.faults.startswith(
        "several programmes have sound: 3 (Two), 7 (One); programme 7 is analysed"
    )
    assert_complete_match(chosen := read_recording(path, programme=3))
    assert not chosen.faults
    with pytest.raises(HighlightdError, match=r"no programme 1 with audio; .* are 3 \(Two\), 7 \(One\)"):
        read_recording(path, programme=1)
    with pytest.raises(HighlightdError, match="programme 3 has no audio track 2; its tracks are 1"):
        read_recording(path, programme=3, audio_track=2)


def test_order_of_the_pat_outranks_the_first_pmt_in_the_file(encode_programmes):
    path = drop_packets(encode_programmes(MATCH, OTHER), 1, end=0.01, pid=PMT_PID)
    assert_complete_match(read_recording(path))


@pytest.mark.parametrize("shift_s", [0, 100, 40_000], ids=["same-clock", "near-clock", "far-clock"])
@pytest.mark.parametrize("fault", ["unrecorded", "scrambled", "silent", "stopping"])
def test_first_programme_without_sound_is_replaced(encode_programmes, fault, shift_s):
    path = encode_programmes({"silent": SILENT, "stopping": STOPPING}.get(fault, MATCH), MATCH)
    for pid in FIRST_PROGRAMME_PIDS:
        if fault in ("unrecorded", "scrambled"):
            drop_packets(path, 1, pid=pid) if fault == "unrecorded" else scramble_packets(path, pid=pid)
    for pid in SECOND_PROGRAMME_PIDS:
        rewrite_packets(path, lambda packet, _: shift_pts(packet, shift_s), pid)
    output = read_recording(path)
    if fault == "stopping" and shift_s:  # no timestamp relates the two clocks
        assert output.bursts_s[-1] == approx(MATCH_BURSTS_S[-1], abs=2)
        assert output.anchors[-1].container_s == approx(shift_s + DURATION_S, abs=2.5)
        byte_offsets = [anchor.byte_offset for anchor in output.anchors]
        assert byte_offsets == sorted(byte_offsets)
    else:
        assert_complete_match(output)
    assert "gap" not in output.faults
    if shift_s == 100:
        assert_independent_of_writes(path, output)


def test_pause_of_a_programme_does_not_select_another(encode_programmes):
    assert_complete_match(read_recording(encode_programmes(PAUSING.format(8.5), OTHER)))


@pytest.mark.parametrize("start", [0, 0.3])
def test_streams_that_the_pmt_does_not_list_are_found(tmp_path, start):
    def move_packet(packet, fraction):
        packet[1] += fraction >= start

    path = create_recording(tmp_path / "a.ts", DURATION_S, MATCH_BURSTS_S, codec="mp2")
    output = read_recording(
        rewrite_packets(rewrite_packets(path, move_packet, VIDEO_PID), move_packet, AUDIO_PID)
    )
    assert_complete_match(output)
    assert_independent_of_writes(path, output)


def test_chosen_track_may_appear_later_in_a_transport_stream(encode_tracks, tmp_path):
    first_path = encode_tracks("first.ts", OTHER, options=["-t", 5])
    options = ["-t", 5, "-output_ts_offset", 5, "-tables_version", 1]
    path = write_concatenated(
        tmp_path / "a.ts", first_path, encode_tracks("next.ts", OTHER, MATCH, options=options)
    )
    assert read_recording(path, audio_track=2).bursts_s == approx([6], abs=0.15)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
@pytest.mark.parametrize("first_track", [FALLING_SILENT, PAUSING.format(15)])
def test_failover_does_not_depend_on_batches(encode_tracks, monkeypatch, name, first_track):
    path = encode_tracks(name, first_track, OTHER, options=["-pes_payload_size", 0] * (name == "a.ts"))
    batched = read_recording(path)
    monkeypatch.setattr(TrackSelector, "get_batch_limit_s", lambda *_: 0.0)
    expected = read_recording(path)
    assert FAILOVER_FAULT in expected.faults
    assert np.array_equal(batched.samples, expected.samples)
    assert (batched.anchors, batched.faults) == (expected.anchors, expected.faults)
