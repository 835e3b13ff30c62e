"""`highlightd.analyze`, and the package's lazy attributes."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr

import highlightd
from highlightd.cli.main import main
from tests.support.feed_audio import RATE_HZ, analyze_match_pcm, generate_match_pcm
from tests.support.match_recordings import assert_goals_marked, assert_same_markers, write_finished_recording

NOISE = np.random.default_rng(0).uniform(-0.1, 0.1, 4000)


def get_first_goal():
    return generate_match_pcm()[: 45 * RATE_HZ]


def test_importing_the_package_imports_no_library():
    code = "import sys; before = set(sys.modules); import highlightd; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["highlightd"]


def test_every_public_name_resolves():
    assert [getattr(highlightd, name).__name__ for name in highlightd.__all__] == highlightd.__all__
    with pytest.raises(AttributeError, match="analyse"):
        highlightd.analyse  # noqa: B018


def test_a_path_gives_what_the_command_prints(tmp_path, capsys):
    path = write_finished_recording(tmp_path / "match.ts")
    assert main(["analyze", str(path), "--json", "--sport", "soccer", "--top", "1"]) == 0
    expected = json.loads(capsys.readouterr().out)
    result = highlightd.analyze(str(path), sport="Soccer", top=np.int64(1))
    assert [(marker.start, marker.end) for marker in result.markers] == [
        (marker["start"], marker["end"]) for marker in expected["markers"]
    ]
    assert (len(result.markers), len(result.events)) == (1, len(expected["events"]))
    assert result.duration == pytest.approx(expected["duration"], abs=0.01)
    assert len(result.candidates) > 1


@pytest.mark.parametrize(
    ("dtype", "scale", "zero", "rate_hz", "channel_count"),
    [
        ("float64", 1, 0, 44_100, 1),
        ("float16", 1, 0, 16_000, 2),
        (">i2", 2**15, 0, 48_000, 2),
        ("int32", 2**31, 0, 22_050, 6),
        ("int64", 2**63, 0, 16_000, 3),
        ("uint16", 2**15, 2**15, 32_000, 9),
    ],
)
def test_any_dtype_rate_and_channel_count_gives_the_same_highlight(
    dtype, scale, zero, rate_hz, channel_count
):
    mono = soxr.resample(get_first_goal() / 32768, RATE_HZ, rate_hz)
    samples = np.broadcast_to((mono * scale + zero).astype(dtype)[:, np.newaxis], (len(mono), channel_count))
    result = highlightd.analyze(samples, sample_rate=rate_hz)
    assert_goals_marked(result.markers, [25])
    assert result.markers[0].start == pytest.approx(analyze_match_pcm().markers[0].start, abs=0.5)
    assert result.duration == pytest.approx(45, abs=0.01)


def test_channels_in_antiphase_do_not_cancel():
    samples = np.column_stack([get_first_goal(), -get_first_goal()])
    assert_same_markers(highlightd.analyze(samples, RATE_HZ).markers, analyze_match_pcm().markers[:1])


def test_threads_get_the_result_of_a_single_call():
    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(highlightd.analyze, [generate_match_pcm()] * 3, [RATE_HZ] * 3))
    assert results == [analyze_match_pcm()] * 3


def test_a_configured_sport_applies(tmp_path):
    config_path = tmp_path / "highlightd.toml"
    config_path.write_text("[sports.hurling]\nlead_s = 2")
    (marker,) = highlightd.analyze(get_first_goal(), RATE_HZ, sport="hurling", config=config_path).markers
    assert marker.start == pytest.approx(analyze_match_pcm().markers[0].start + 6, abs=0.5)


@pytest.mark.parametrize(
    ("source", "options", "expected_message"),
    [
        (NOISE, {"sample_rate": None}, "sample_rate"),
        (NOISE, {"sample_rate": 44.1}, "sample_rate is 44.1"),
        (NOISE, {"sample_rate": float("nan")}, "sample_rate is nan"),
        (NOISE, {"sample_rate": "48000"}, "sample_rate is '48000'"),
        ("match.ts", {}, "only to an array"),
        (NOISE.reshape(2, -1), {}, r"shape \(2, 2000\)"),
        (NOISE.reshape(-1, 2, 2), {}, "shape"),
        (NOISE > 0, {}, "dtype bool"),
        (NOISE.astype(complex), {}, "dtype complex"),
        (NOISE.tobytes(), {}, "frombuffer"),
        (memoryview(NOISE.tobytes()), {}, "frombuffer"),
        ((np.tile(NOISE, 4) * 128 + 128).astype(np.int16), {}, "never cross zero"),
        ([[0.1], [0.1, 0.2]], {}, "not an array"),
        (np.append(NOISE, np.nan), {}, "NaN"),
        (NOISE * 32768, {}, "full scale of 1"),
        ((NOISE * 32768).astype(int).tolist(), {}, "int64 samples"),
        (NOISE[:0], {}, "empty"),
        (np.full(4000, 128, np.uint8), {}, "silent"),
        (NOISE, {"sport": "quidditch"}, "'quidditch' is not one of"),
        (NOISE, {"method": "guess"}, "'guess' is not one of"),
        (NOISE, {"threshold": 50}, "threshold"),
        (NOISE, {"audio_track": 2}, "only to a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_that_cannot_be_interpreted_is_refused(source, options, expected_message):
    with pytest.raises(highlightd.InvalidInputError, match=expected_message):
        highlightd.analyze(source, **({"sample_rate": RATE_HZ} | options))


def test_a_low_sample_rate_gets_a_warning():
    assert "below 8000 Hz" in highlightd.analyze(NOISE, 4000).warnings[0]
    assert highlightd.analyze(NOISE, 8000).warnings == []


def test_an_unknown_option_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(TypeError, match="treshold"):
        highlightd.analyze(NOISE, RATE_HZ, treshold=0.3)
    with pytest.raises(highlightd.HighlightdError, match=r"absent\.ts"):
        highlightd.analyze(tmp_path / "absent.ts")
