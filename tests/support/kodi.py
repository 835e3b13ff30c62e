"""A fake Kodi that validates requests and results against Kodi's schema."""

import json
import socket
import socketserver
import threading
import time
from contextlib import suppress

from benchmarks.harness.kodi import KodiAddressMixin, decode_time, encode_time
from tests.support.kodi_schema import load_schema, validate_request, validate_result


class FakeKodi(KodiAddressMixin):
    """Like Kodi 20, it sends undelimited objects, interleaves notifications, and seeks after responding."""

    def __init__(self, *, seek_delay_s=0.1, seek_error_s=0.0):
        self.seek_delay_s, self.seek_error_s = seek_delay_s, seek_error_s
        self.item, self.length_s, self.pvr_recordings = None, 0.0, []
        self.notices, self.schema_errors = [], []
        self._paused, self._time_s, self._clock_set_at, self._pending_seek = True, 0.0, 0.0, None
        self._lock = threading.RLock()
        load_schema()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        assert self.schema_errors == []

    def start(self):
        self._server = socketserver.ThreadingTCPServer(
            ("127.0.0.1", self.port), self._handle_connection, False
        )
        self._server.allow_reuse_address = self._server.daemon_threads = True
        self._server.server_bind()
        self._server.server_activate()
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def open(self, item, **details):
        self.item = {"file": str(item), "label": "", "title": "", "type": "unknown", **details}
        self.seek(0.0)

    def seek(self, time_s):
        with self._lock:
            self._time_s, self._clock_set_at, self._pending_seek = time_s, time.monotonic(), None

    def set_paused(self, paused):
        with self._lock:
            self.seek(self.get_position_s())
            self._paused = paused

    def get_position_s(self):
        with self._lock:
            if self._pending_seek and time.monotonic() >= self._pending_seek[0]:
                self.seek(self._pending_seek[1])
            return self._time_s + (0 if self._paused else time.monotonic() - self._clock_set_at)

    def _handle_connection(self, connection, *_):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        with suppress(ConnectionError):
            for line in connection.makefile():
                request = json.loads(line)
                method, params = request["method"], request.get("params", {})
                self.schema_errors += validate_request(method, params)
                result = self._handle_method(method, params)
                self.schema_errors += validate_result(method, result)
                event = {
                    "Player.Seek": "Player.OnSeek",
                    "Player.Open": "Player.OnAVStart",
                    "Player.PlayPause": "Player.OnPause" if self._paused else "Player.OnResume",
                }.get(method, "Player.OnAVChange")
                notification = {"jsonrpc": "2.0", "method": event, "params": {"data": "}{é"}}
                reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
                data = (json.dumps(notification, ensure_ascii=False) + json.dumps(reply)).encode()
                # Split inside a multi-byte character, to test incremental decoding.
                split_offset = data.index("é".encode()) + 1
                connection.sendall(data[:split_offset])
                connection.sendall(data[split_offset:])

    def _handle_method(self, method, params):
        clock = {"time": encode_time(self.get_position_s()), "totaltime": encode_time(self.length_s)}
        match method:
            case "Player.GetActivePlayers":
                return [{"playerid": 1, "playertype": "internal", "type": "video"}] if self.item else []
            case "Player.GetItem":
                return {"item": self.item or {"label": "", "type": "unknown"}}
            case "Player.GetProperties":
                return clock | {"speed": int(not self._paused)}
            case "Player.Seek":
                target_s = max(0.0, decode_time(params["value"]["time"]) + self.seek_error_s)
                self._pending_seek = (time.monotonic() + self.seek_delay_s, target_s)
                return clock
            case "Player.PlayPause":
                self.set_paused(not params["play"])
                return {"speed": int(params["play"])}
            case "PVR.GetRecordings":
                return {"recordings": self.pvr_recordings, "limits": {"total": len(self.pvr_recordings)}}
            case "Player.Open":
                self.open(params["item"]["file"])
                self.set_paused(False)
            case "GUI.ShowNotification":
                self.notices.append(params["message"])
        return "OK"
