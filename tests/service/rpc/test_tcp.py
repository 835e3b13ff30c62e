"""CURVE authentication on the TCP endpoints."""

import socket
from contextlib import ExitStack

import msgpack
import pytest
import zmq

from benchmarks.harness.daemon import DaemonProcess
from highlightd.client import Client, DaemonUnreachableError, Remote


def test_curve_accepts_only_the_allowed_keys(tmp_path):
    (server_key, server_secret), (allowed_key, allowed_secret), (_, unknown_secret) = (
        [key.decode() for key in zmq.curve_keypair()] for _ in range(3)
    )
    (tmp_path / "secret.key").touch(0o600)
    (tmp_path / "secret.key").write_text(server_secret + "\n")
    with ExitStack() as stack:
        *ports, feed_port = (
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)
        )
    config = (
        f"[network]\naddress = '127.0.0.1'\nrequest_port = {ports[0]}\nevent_port = {ports[1]}\n"
        f"feed_port = {feed_port}\nsecret_key_file = 'secret.key'\nallowed_keys = ['{allowed_key}']"
    )

    def create_client(secret_key, timeout_s):
        endpoints = [f"tcp://127.0.0.1:{port}" for port in ports]
        return Client(remote=Remote(*endpoints, server_key, secret_key), timeout_s=timeout_s)

    def get_feed_reply(secret_key, timeout_s):
        remote = Remote(f"tcp://127.0.0.1:{feed_port}", "", server_key, secret_key)
        with Client(remote=remote).open_socket(zmq.DEALER) as feed_socket:
            feed_socket.send(msgpack.packb({"op": "end", "name": "absent"}))
            return (
                msgpack.unpackb(feed_socket.recv())["error"] if feed_socket.poll(timeout_s * 1000) else None
            )

    with DaemonProcess(tmp_path, config=config) as daemon:
        with create_client(allowed_secret, 30) as client, client.subscribe() as subscription:
            assert client.get_status().pid == daemon.process.pid
            assert subscription.poll(30)
        assert get_feed_reply(allowed_secret, 30) == "not_found"
        for secret_key in (unknown_secret, None):
            assert get_feed_reply(secret_key, 0.5) is None
            with create_client(secret_key, 0.5) as client, client.open_socket(zmq.SUB) as event_socket:
                event_socket.subscribe(b"")
                with pytest.raises(DaemonUnreachableError):
                    client.get_status()
                assert not event_socket.poll(0)
