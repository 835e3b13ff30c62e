"""Run a WSGI application on waitress, in threads."""

import logging
import os
import socket
import threading
from typing import Any
from wsgiref.types import WSGIApplication

import waitress
from waitress import wasyncore

from highlightd.addons.kodi.relay import MAX_ADDON_COUNT
from highlightd.errors import HighlightdError
from highlightd.protocol import MAX_REQUEST_BYTES

MAX_STREAMS = 16
"""An event stream occupies a thread, so the server has this many in addition to `REQUEST_THREAD_COUNT`."""
REQUEST_THREAD_COUNT = 8
MAX_CONNECTIONS = 256
MAX_HEADER_BYTES = 32_768
MAX_UNSENT_BYTES = 262_144
IDLE_TIMEOUT_S = 120
CLEANUP_INTERVAL_S = 30
UNACKNOWLEDGED_DATA_TIMEOUT_MS = 30_000


def open_listening_socket(address: str, port: int) -> socket.socket:
    """Return a listening TCP socket, or raise HighlightdError."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket_address = socket.getaddrinfo(address or None, port, family, flags=socket.AI_PASSIVE)[0][4]
        return socket.create_server(socket_address, family=family, dualstack_ipv6=address == "::")
    except socket.gaierror, UnicodeError:
        reason = "unknown address"
    except OSError as error:
        reason = os.strerror(error.errno or 0)
    raise HighlightdError(f"cannot listen for HTTP on {address!r}, port {port}: {reason}")


class HttpServer:
    """Serves `application` from its construction until `stop`."""

    def __init__(self, application: WSGIApplication, address: str, port: int) -> None:
        listener = open_listening_socket(address, port)
        # Accepted sockets inherit this. It frees the thread of a client that vanished or stopped reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_DATA_TIMEOUT_MS)
        self.port: int = listener.getsockname()[1]
        logging.getLogger("waitress").setLevel(logging.WARNING)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every queued request.
        self._channels: dict[int, Any] = {}
        self._server: Any = waitress.create_server(
            application,
            map=self._channels,
            sockets=[listener],
            ident="highlightd",
            threads=REQUEST_THREAD_COUNT + MAX_STREAMS + MAX_ADDON_COUNT,
            connection_limit=MAX_CONNECTIONS,
            max_request_header_size=MAX_HEADER_BYTES,
            max_request_body_size=MAX_REQUEST_BYTES + 1,  # This limit is exclusive.
            outbuf_high_watermark=MAX_UNSENT_BYTES,
            channel_timeout=IDLE_TIMEOUT_S,
            cleanup_interval=CLEANUP_INTERVAL_S,
            asyncore_loop_timeout=CLEANUP_INTERVAL_S,
            asyncore_use_poll=True,
            channel_request_lookahead=1,  # Keep reading during a stream, to detect a disconnection.
            log_socket_errors=False,
        )
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until the server has stopped."""
        self._thread.join()

    def stop(self) -> None:
        """Close every socket, without waiting for requests in progress."""
        self._server.task_dispatcher.set_thread_count(0)
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self.wait()
