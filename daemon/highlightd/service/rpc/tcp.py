"""Bind the optional TCP endpoints, and authenticate their clients with CURVE keys."""

import re
from pathlib import Path

import zmq
from zmq.utils import z85

from highlightd.errors import HighlightdError
from highlightd.service.config import CURVE_KEY_PATTERN, NetworkConfig

ZAP_ENDPOINT = "inproc://zeromq.zap.01"


def read_secret_key(network: NetworkConfig) -> bytes | None:
    """Return the key in `secret_key_file`, or None if it is unset. Reject a world-accessible file."""
    if not network.secret_key_file:
        return None
    path = Path(network.secret_key_file)
    try:
        key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if path.stat().st_mode & 0o007:
            raise HighlightdError(f"other users can access the secret key {path}; run `chmod o= {path}`")
    except OSError as error:
        raise HighlightdError(f"cannot read the secret key {path}: {error.strerror}") from error
    if not re.match(CURVE_KEY_PATTERN, key):
        raise HighlightdError(f"{path} does not contain a CURVE key of 40 Z85 characters")
    return key.encode()


def bind_tcp(socket: zmq.Socket[bytes], network: NetworkConfig, port: int) -> None:
    """Bind `socket` to `port`. Call it after any IPC bind: the CURVE options apply to all later binds."""
    if key := read_secret_key(network):
        socket.curve_server = True
        socket.curve_secretkey = key
    socket.ipv6 = ":" in str(network.address)
    host = f"[{network.address}]" if socket.ipv6 else network.address
    socket.bind(f"tcp://{host}:{port}")


def authenticate_client(zap_socket: zmq.Socket[bytes], network: NetworkConfig) -> None:
    """Reply to one ZAP request (ZeroMQ RFC 27). Without a ZAP handler, CURVE accepts every client key."""
    version, request_id, _domain, _address, _identity, mechanism, *credentials = zap_socket.recv_multipart()
    is_allowed = mechanism == b"CURVE" and z85.encode(credentials[0]).decode() in network.allowed_keys
    zap_socket.send_multipart([version, request_id, b"200" if is_allowed else b"400", b"", b"", b""])
