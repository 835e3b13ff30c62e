"""Seeking in Kodi across timestamp gaps, address parsing, and the schema check of FakeKodi."""

import time

import pytest

from benchmarks.harness.daemon import wait_until
from highlightd.errors import HighlightdError
from highlightd.playback.players.kodi import parse_address
from tests.playback.helpers import approx_position, perform_actions
from tests.playback.players.conftest import SEGMENT_DURATION_S, add_concatenated_recording
from tests.support.fake_catalog import make_marker
from tests.support.kodi_schema import validate_request


def test_seek_uses_container_time_while_the_clock_shows_continuous_time(catalog, kodi, segments, tmp_path):
    markers = [make_marker(1, 45), make_marker(2, 60), make_marker(3, 70)]
    kodi.open(add_concatenated_recording(catalog, tmp_path, segments, 100, 2000, markers))
    kodi.seek(50)
    assert perform_actions(catalog, kodi, "next") == [60]
    assert kodi.get_position_s() == approx_position(1920)
    assert perform_actions(catalog, kodi, "next") == [70]


def test_next_advances_when_the_clock_lags_after_a_gap(catalog, kodi, segments, tmp_path):
    markers = [make_marker(1, 20), make_marker(2, 90), make_marker(3, 100)]
    kodi.open(add_concatenated_recording(catalog, tmp_path, segments, 100, 170, markers))
    kodi.seek(30)
    assert perform_actions(catalog, kodi, "next") == [90]
    kodi.seek(90 - 30)
    assert perform_actions(catalog, kodi, "next") == [100]


@pytest.mark.soak
@pytest.mark.parametrize("second_offset_s", [150, 170], ids=["short", "long"])
def test_real_kodi_seeks_correctly_after_playing_through_a_gap(
    catalog, real_kodi, segments, tmp_path, second_offset_s
):
    end_s = second_offset_s - 100 + SEGMENT_DURATION_S
    starts_s = [end_s - 25, end_s - 15]
    markers = [*map(make_marker, (1, 2), starts_s, strict=True)]
    real_kodi.open(add_concatenated_recording(catalog, tmp_path, segments, 100, second_offset_s, markers))
    real_kodi.seek(36)
    real_kodi.set_paused(False)
    wait_until(lambda: real_kodi.get_position_s() > 42)
    for start_s in starts_s:
        assert perform_actions(catalog, real_kodi, "next") == [start_s]
        time.sleep(2)
    # Kodi's clock is unreliable after a gap, so measure the remaining playback time instead.
    started_at = time.monotonic()
    wait_until(lambda: not real_kodi.call("Player.GetActivePlayers"))
    assert time.monotonic() - started_at == pytest.approx(15 - 2, abs=4)


def test_parse_address_accepts_only_host_and_port():
    assert [parse_address(text) for text in ("tv", "tv:1", "::1", "[::1]:2")] == [
        ("tv", 9090),
        ("tv", 1),
        ("::1", 9090),
        ("::1", 2),
    ]
    for text in ("http://tv:8080", "tv:port", ":1"):
        with pytest.raises(HighlightdError, match="HOST:PORT"):
            parse_address(text)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("Player.Seek", {"playerid": 1, "value": {"hours": 0, "minutes": 1}}),
        ("Player.Seek", {"playerid": 1, "value": {"time": {"seconds": 60}}}),
        ("Player.Seek", {"value": {"time": {"seconds": 1}}}),
        ("Player.GetItem", {"playerid": 1, "properties": ["path"]}),
        ("GUI.ShowNotification", {"title": "", "message": "", "displaytime": 1000}),
        ("Player.Jump", {}),
    ],
)
def test_schema_validation_rejects_invalid_requests(method, params):
    assert validate_request(method, params)
