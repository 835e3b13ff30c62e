"""The part of Jellyfin's HTTP API that controls sessions. No message or log record contains the API key."""

import http.client
import re
import stat
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from highlightd.playback.errors import PlayerUnavailableError
from highlightd.playback.players.json_connection import (
    CONNECT_TIMEOUT_S,
    MAX_MESSAGE_BYTES,
    RESPONSE_TIMEOUT_S,
)

TICKS_PER_S = 10_000_000
ITEM_PAGE_SIZE = 500
MAX_SEARCHED_ITEMS = 50_000
TOKEN_PATTERN = re.compile(r"[\w.~+/=-]{1,256}", re.ASCII)


class _JellyfinObject(msgspec.Struct, rename="pascal"):
    """Jellyfin omits a null field or sends null, so every field is optional."""


class Item(_JellyfinObject):
    """The used fields of `BaseItemDto`."""

    id: str = ""
    path: str | None = None


class ItemPage(_JellyfinObject):
    """The used fields of `BaseItemDtoQueryResult`."""

    items: list[Item] = []


class PlayState(_JellyfinObject):
    """The used fields of `PlayerStateInfo`."""

    position_ticks: int | None = None
    is_paused: bool = False


class Session(_JellyfinObject):
    """The used fields of `SessionInfoDto`."""

    id: str | None = None
    device_id: str | None = None
    device_name: str | None = None
    user_name: str | None = None
    supports_remote_control: bool = False
    now_playing_item: Item | None = None
    play_state: PlayState | None = None


class JellyfinServer:
    """Sends each request on a new connection, and follows no redirect. Failures raise PlayerUnavailableError."""

    def __init__(self, url: str, token_path: Path) -> None:
        self.label = f"Jellyfin at {url}"
        self._url, self._token_path = urlsplit(url), token_path

    def list_sessions(self) -> list[Session]:
        """Return the sessions that accept remote control."""
        sessions = self._fetch_json("/Sessions", {}, list[Session])
        return [session for session in sessions if session.id and session.supports_remote_control]

    def find_item_id(self, path: str) -> str | None:
        """Return the id of the library item at `path`. The API has no filter by path, so search newest first."""
        query = {
            "recursive": "true",
            "filters": "IsNotFolder",
            "mediaTypes": "Video",
            "fields": "Path",
            "sortBy": "DateCreated",
            "sortOrder": "Descending",
            "enableImages": "false",
            "enableTotalRecordCount": "false",
            "limit": ITEM_PAGE_SIZE,
        }
        for start_index in range(0, MAX_SEARCHED_ITEMS, ITEM_PAGE_SIZE):
            items = self._fetch_json("/Items", query | {"startIndex": start_index}, ItemPage).items
            for item in items:
                if item.path and item.path.replace("\\", "/") == path.replace("\\", "/"):
                    return item.id
            if len(items) < ITEM_PAGE_SIZE:
                break
        return None

    def send_command(
        self, session: Session, command: str, query: Mapping[str, object], body: object = None
    ) -> None:
        """POST to `/Sessions/{id}/{command}`."""
        self._send_request("POST", f"/Sessions/{quote(str(session.id), safe='')}/{command}", query, body)

    def _fetch_json[T](self, path: str, query: Mapping[str, object], result_type: type[T]) -> T:
        try:
            return msgspec.json.decode(self._send_request("GET", path, query, None), type=result_type)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise PlayerUnavailableError(
                f"{self.label} sent an invalid response to {path}: {error}"
            ) from error

    def _send_request(self, method: str, path: str, query: Mapping[str, object], body: object) -> bytes:
        headers = {
            "Authorization": f'MediaBrowser Token="{self._read_token()}"',
            "Accept": "application/json",
        }
        if body is not None:
            headers["Content-Type"] = "application/json"
        target = f"{self._url.path.rstrip('/')}{path}?{urlencode(query)}".removesuffix("?")
        connection_type = (
            http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        )
        try:
            with closing(connection_type(self._url.netloc, timeout=CONNECT_TIMEOUT_S)) as connection:
                connection.connect()
                connection.sock.settimeout(RESPONSE_TIMEOUT_S)
                connection.request(
                    method, target, None if body is None else msgspec.json.encode(body), headers
                )
                with connection.getresponse() as response:
                    data = response.read(MAX_MESSAGE_BYTES + 1)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            # The text of an HTTPException quotes the response, which could echo the request's headers.
            reason = (error.strerror or error) if isinstance(error, OSError) else type(error).__name__
            raise PlayerUnavailableError(f"cannot reach {self.label} ({reason})") from None
        if response.status in (401, 403):
            raise PlayerUnavailableError(f"{self.label} refused the API key in {self._token_path}")
        if response.status >= 300:
            raise PlayerUnavailableError(
                f"{self.label} responded to {path} with HTTP status {response.status}"
            )
        if len(data) > MAX_MESSAGE_BYTES:
            raise PlayerUnavailableError(f"{self.label} sent more than {MAX_MESSAGE_BYTES} bytes for {path}")
        return data

    def _read_token(self) -> str:
        """Read the file for each request, so that a replaced key needs no restart."""
        path = self._token_path
        try:
            mode = path.stat().st_mode
            token = (
                path.read_text(encoding="utf-8-sig", errors="replace").strip() if stat.S_ISREG(mode) else ""
            )
        except OSError as error:
            # The path is not quoted, because a user may have put the key itself in `token_file`.
            raise PlayerUnavailableError(
                f"cannot read the token_file of {self.label}: {error.strerror}"
            ) from None
        if not TOKEN_PATTERN.fullmatch(token):
            raise PlayerUnavailableError(f"{path} is not a file that contains only a Jellyfin API key")
        if mode & stat.S_IRWXO:
            raise PlayerUnavailableError(f"other users can access the API key {path}; run `chmod o= {path}`")
        return token
