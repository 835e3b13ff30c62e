"""A stand-in for the part of a Jellyfin server that controls sessions. It records every exchange."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

API_KEY = "0123456789abcdef0123456789abcdef"
BASE_PATH = "/jellyfin"
TICKS_PER_S = 10_000_000


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    request_body: object
    status: int
    response_body: object


class FakeSession:
    """One client application. A seek takes effect after the server has acknowledged it."""

    def __init__(self, index, device_name, user_name, supports_remote_control):
        self.id, self.notices, self.item = f"{index + 1:02x}" * 16, [], None
        self._identity = {
            "Id": self.id,
            "DeviceId": f"device-{index}",
            "DeviceName": device_name,
            "UserName": user_name,
            "SupportsRemoteControl": supports_remote_control,
        }
        self.is_paused, self._position_s, self._clock_set_at = True, 0.0, 0.0

    def open(self, path):
        self.item = {"Id": "00000000-0000-0000-0000-000000000001", "Path": str(path), "MediaType": "Video"}
        self.seek(0.0)

    def seek(self, position_s):
        self._position_s, self._clock_set_at = position_s, time.monotonic()

    def set_paused(self, is_paused):
        self.seek(self.get_position_s())
        self.is_paused = is_paused

    def get_position_s(self):
        return self._position_s + (0 if self.is_paused else time.monotonic() - self._clock_set_at)

    def to_json(self):
        if not self.item:
            return self._identity | {"PlayState": {"CanSeek": False, "IsPaused": False}}
        position_ticks = round(self.get_position_s() * TICKS_PER_S)
        play_state = {"CanSeek": True, "IsPaused": self.is_paused, "PositionTicks": position_ticks}
        return self._identity | {"PlayState": play_state, "NowPlayingItem": self.item}


class FakeJellyfin:
    """`settings` is its [playback.players.NAME] table. Set `forced_response` to (status, bytes) for a fault."""

    def __init__(self, directory):
        self.sessions, self.library_paths, self.exchanges, self.forced_response = [], [], [], None
        self.token_path = directory / "jellyfin-token"
        self.token_path.touch(0o600)
        self.token_path.write_text(f"{API_KEY}\n")

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler)
        self._server.jellyfin = self
        url = f"http://127.0.0.1:{self._server.server_port}{BASE_PATH}/"
        self.settings = {"jellyfin": url, "token_file": str(self.token_path)}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add_session(self, device_name, user_name="alice", supports_remote_control=True):
        self.sessions.append(FakeSession(len(self.sessions), device_name, user_name, supports_remote_control))
        return self.sessions[-1]

    def handle_request(self, method, path, query, body):
        """Return (status, JSON value)."""
        sessions = {session.id: session for session in self.sessions}
        match method, *path.split("/")[1:]:
            case "GET", "Sessions":
                return 200, [session.to_json() for session in self.sessions]
            case "GET", "Items":
                items = self._list_items()[int(query["startIndex"]) :][: int(query["limit"])]
                return 200, {"Items": items, "TotalRecordCount": 0, "StartIndex": int(query["startIndex"])}
            case "POST", "Sessions", session_id, "Message":
                sessions[session_id].notices.append(body["Text"])
            case "POST", "Sessions", session_id, "Playing":
                (item,) = (item for item in self._list_items() if item["Id"] == query["itemIds"])
                sessions[session_id].open(item["Path"])
                sessions[session_id].set_paused(False)
            case "POST", "Sessions", session_id, "Playing", "Seek":
                position_s = int(query["seekPositionTicks"]) / TICKS_PER_S
                threading.Timer(0.02, sessions[session_id].seek, [position_s]).start()
            case "POST", "Sessions", session_id, "Playing", ("Pause" | "Unpause") as command:
                sessions[session_id].set_paused(command == "Pause")
            case _:
                return 404, None
        return 204, None

    def _list_items(self):
        return [
            {"Id": f"00000000-0000-0000-0000-{index:012x}", "Path": str(path)}
            for index, path in enumerate(self.library_paths)
        ]


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        jellyfin, url = self.server.jellyfin, urlsplit(self.path)
        path, query = url.path.removeprefix(BASE_PATH), dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if jellyfin.forced_response:
            status, data = jellyfin.forced_response
        else:
            is_authorized = self.headers["Authorization"] == f'MediaBrowser Token="{API_KEY}"'
            status, value = (
                jellyfin.handle_request(self.command, path, query, body) if is_authorized else (401, None)
            )
            jellyfin.exchanges.append(Exchange(self.command, path, query, body, status, value))
            data = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        """Keep the access log out of the test's output."""
