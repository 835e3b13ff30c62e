"""The feed socket's validation, ownership and access rules."""

import stat
from pathlib import Path
from typing import get_args

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from highlightd import feed_protocol, paths
from highlightd.client import RequestRefusedError
from tests.support.feed_audio import connect_feed, split_match
from tests.support.requirements import PROJECT_DIR


@pytest.mark.parametrize(
    ("fields", "expected_code", "expected_message"),
    [
        ({"v": 2}, "version", "version 2"),
        ({"format": "flac"}, "invalid", "format"),
        ({"rate": None}, "invalid", "needs rate"),
        ({"rate": 10}, "invalid", "rate"),
        ({"format": "adts", "rate": 48_000}, "invalid", "neither rate"),
        ({"data": bytes(3)}, "invalid", "multiple of 2"),
        ({"data": bytes(feed_protocol.MAX_BLOCK_BYTES + 2)}, "invalid", "data"),
        ({"timestamp": float("nan")}, "invalid", "timestamp"),
        ({"timestamp": -1}, "invalid", "timestamp"),
        ({"name": "a/b"}, "invalid", "slash"),
        ({"name": "two\nlines"}, "invalid", "unprintable"),
        ({"sport": "quidditch"}, "invalid", "quidditch"),
        ({"volume": 1}, "invalid", "volume"),
        ({"title": "Shopping hour"}, "forbidden", "rule"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_block_is_refused_and_creates_nothing(
    feed_daemon, fields, expected_code, expected_message
):
    with connect_feed(feed_daemon, "refused") as connection:
        connection.send_message("audio", **(connection.fields | {"data": b""} | fields))
        reply = connection.receive_reply("error")
    assert (reply["name"], reply["error"]) == (fields.get("name", "refused"), expected_code)
    assert expected_message in reply["message"]
    assert not feed_daemon.client.list_recordings(query="refused")


def test_arbitrary_messages_get_an_error(feed_daemon):
    values = (
        st.none() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=5) | st.binary(max_size=5)
    )
    maps = st.dictionaries(st.sampled_from(["v", "op", "name", "data", "format"]), values).map(msgpack.packb)
    with connect_feed(feed_daemon, "unused") as connection:

        @given(st.lists(maps | st.binary(), min_size=1, max_size=2))
        def check_reply(frames):
            connection.socket.send_multipart(frames)
            assert connection.receive_reply("error")["error"] in ("invalid", "version")

        check_reply()


def test_a_second_sender_is_refused_while_the_first_is_sending(feed_daemon):
    with connect_feed(feed_daemon, "owned") as first, connect_feed(feed_daemon, "owned") as second:
        first.send_blocks(split_match(0, 1))
        second.send_message("delete")
        assert second.receive_reply("error")["error"] == "busy"
        first.end_feed()


def test_metadata_selects_the_sport_and_delete_removes_the_recording(feed_daemon):
    with connect_feed(feed_daemon, "Übertragung 7", title="Tennis: final", channel="Sport 1") as connection:
        connection.send_blocks(split_match(0, 1))
        recording = feed_daemon.client.markers("feed:Übertragung 7").recording
        assert (recording.path, recording.title) == (Path("feed:Übertragung 7"), "Tennis: final")
        assert (recording.channel, recording.sport, recording.live) == ("Sport 1", "tennis", True)
        assert connection.end_feed() == connection.end_feed()
        connection.send_blocks(split_match(1, 2))
        connection.send_message("delete")
        connection.receive_reply("deleted")
        with pytest.raises(RequestRefusedError, match=str(recording.id)):
            feed_daemon.client.markers(recording.id)
        connection.send_message("end")
        assert connection.receive_reply("error")["error"] == "not_found"
        assert connection.send_blocks(split_match(0, 1))["position"] == 1
        assert connection.end_feed()["recording_id"] != recording.id


def test_the_socket_has_the_permissions_of_the_request_socket(feed_daemon):
    socket_names = (paths.FEED_SOCKET_NAME, paths.REQUEST_SOCKET_NAME)
    assert {stat.S_IMODE((feed_daemon.runtime_dir / name).stat().st_mode) for name in socket_names} == {0o660}


def test_every_message_and_field_is_documented():
    page = (PROJECT_DIR / "docs" / "feed.md").read_text()
    for union in (feed_protocol.AnyFeedRequest, feed_protocol.AnyFeedReply):
        for message_type in get_args(union.__value__):
            names = [message_type.__struct_config__.tag, *message_type.__struct_fields__]
            assert [name for name in names if f"`{name}`" not in page] == []
