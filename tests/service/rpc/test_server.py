"""The request socket, tested with plain ZeroMQ and msgpack as a client in another language would use it."""

from contextlib import contextmanager
from typing import get_args

import msgpack
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from highlightd import paths, protocol
from tests.support.match_recordings import write_finished_recording

ERROR_CODES = {None, "invalid", "version", "not_found", "forbidden", "busy"}


@contextmanager
def open_request_socket(daemon, socket_type=zmq.DEALER):
    with zmq.Context.instance().socket(socket_type) as connection:
        connection.linger, connection.rcvtimeo = 0, 30_000
        connection.connect(paths.build_ipc_endpoint(daemon.runtime_dir, paths.REQUEST_SOCKET_NAME))
        yield connection


def send_request(connection, request):
    connection.send(request if isinstance(request, bytes) else msgpack.packb(request))
    return msgpack.unpackb(connection.recv())


def test_req_socket_and_plain_msgpack_can_request_markers(shared_daemon, case_directory):
    path = write_finished_recording(case_directory / "match.ts")
    expected_starts = [marker.start for marker in shared_daemon.wait_until_done(path).markers]
    with open_request_socket(shared_daemon, zmq.REQ) as connection:
        reply = send_request(connection, {"v": 1, "op": "markers", "path": str(path)})
    assert (reply["v"], reply["error"]) == (1, None)
    assert reply["result"]["recording"]["path"] == bytes(path)
    assert [marker["start"] for marker in reply["result"]["markers"]] == expected_starts


def test_playback_settings_reply_has_the_documented_fields(shared_daemon):
    with open_request_socket(shared_daemon) as connection:
        result = send_request(connection, {"op": "playback_settings"})["result"]
    criteria = {"threshold": 0.5, "lead_in_s": 0, "every_point": False, "digest_minutes": 10}
    assert result == {
        "mpv": None,
        "kodi": None,
        "paths": {},
        "players": {},
        "criteria": criteria | {"top": None, "minutes": None},
    }


@pytest.mark.parametrize(
    ("payload", "expected_code"),
    [
        (b"", "invalid"),
        (b"\xc1", "invalid"),
        (b"\xdd\xff\xff\xff\xff", "invalid"),
        (b"\x83\xa2op\xa6viewer\xa6player\xa1p\xa7changes\x81\xa1k" + b"\x91" * 15_000 + b"\x00", "invalid"),
        ({"op": "erase"}, "invalid"),
        ({"op": "markers"}, "invalid"),
        ({"op": "markers", "path": 3}, "invalid"),
        ({"op": "status", "pad": "x" * 20_000}, "invalid"),
        ({"op": "announce", "event": "end"}, "invalid"),
        ({"op": "announce", "event": "start", "title": "a", "sport": "chess"}, "invalid"),
        ({"op": "viewer", "player": "p", "changes": {"k": "x" * 9000}}, "invalid"),
        ({"op": "playback_settings", "threshold": 0.1}, "invalid"),
        ({"v": 2, "op": "something new"}, "version"),
        ({"op": "curve", "path": b"/nowhere/\xff\x00.ts"}, "not_found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_request_is_refused_with_a_message(shared_daemon, payload, expected_code):
    with open_request_socket(shared_daemon) as connection:
        reply = send_request(connection, payload)
    assert (reply["error"], reply["result"]) == (expected_code, None)
    assert reply["message"]


def test_announcement_with_path_traversal_is_forbidden(shared_daemon):
    path = f"{shared_daemon.watch_dir}/../state/store.db"
    with open_request_socket(shared_daemon) as connection:
        reply = send_request(connection, {"op": "announce", "event": "start", "path": path})
    assert reply["error"] == "forbidden"


def test_request_flood_is_rate_limited_while_other_clients_are_served(shared_daemon):
    with (
        open_request_socket(shared_daemon) as flood_socket,
        open_request_socket(shared_daemon) as oversized_socket,
    ):
        oversized_socket.send(bytes(10_000_000))
        flood_socket.send_multipart([b"two", b"frames"])
        assert msgpack.unpackb(flood_socket.recv())["error"] == "invalid"

        def send_burst():
            for _ in range(30):
                flood_socket.send(protocol.encode_message(protocol.UpdateViewer(player="flood")))
            return [msgpack.unpackb(flood_socket.recv())["error"] for _ in range(30)]

        assert any("busy" in send_burst() for _ in range(2000))
        assert shared_daemon.client.get_status().ready
        assert not oversized_socket.poll(0)


def test_fuzzed_requests_always_get_a_reply(shared_daemon):
    scalars = (
        st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
    )
    values = st.recursive(
        scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
    )
    watched_paths = st.binary(max_size=20).map(lambda name: bytes(shared_daemon.watch_dir) + b"/fuzz" + name)
    valid_values = {"path": watched_paths, "event": st.sampled_from(["start", "end"])}

    def build_request_strategy(request_type):
        fields = {name: valid_values.get(name, st.text()) | values for name in request_type.__struct_fields__}
        del fields["v"]
        return st.fixed_dictionaries({"op": st.just(request_type.__struct_config__.tag)}, optional=fields)

    request_types = get_args(protocol.AnyRequest.__value__)
    requests = st.one_of(list(map(build_request_strategy, request_types))).map(msgpack.packb)
    corrupted_requests = st.builds(
        lambda data, offset, replacement: data[:offset] + replacement + data[offset + 1 :],
        requests,
        st.integers(0, 40),
        st.binary(max_size=2),
    )

    @settings(max_examples=500, deadline=None, derandomize=True, database=None)
    @given(requests | corrupted_requests | st.binary(min_size=1))
    def check_reply(request):
        assert send_request(connection, request)["error"] in ERROR_CODES

    with open_request_socket(shared_daemon) as connection:
        check_reply()
    assert "Traceback" not in shared_daemon.log
