"""The Python client of the daemon's protocol. It imports neither numpy nor asyncio, so commands start quickly."""

import os
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, Unpack

import msgspec
import zmq

from highlightd import paths, protocol
from highlightd.anchors import Anchor
from highlightd.corrections import Correction
from highlightd.errors import HighlightdError
from highlightd.markers import Event
from highlightd.paths import DaemonUnreachableError
from highlightd.protocol import (
    CorrectionResult,
    DaemonStatus,
    DigestResult,
    PlaybackSettingsResult,
    Recording,
    RecordingMarkers,
    Reply,
    RequestRefusedError,
    SkipResult,
)
from highlightd.selection import SelectionOverrides
from highlightd.subscription import Subscription, log_client_warning
from highlightd.viewer_schema import PlayerState, parse_player_state

__all__ = ["Client", "DaemonUnreachableError", "Remote", "RequestRefusedError", "Subscription"]

BUSY_RETRY_DELAY_S = 0.05
MAX_RECONNECT_INTERVAL_MS = 1000
_PLAYER_STATE_KEYS = dict(
    zip(PlayerState.__struct_fields__, PlayerState.__struct_encode_fields__, strict=True)
)

type RecordingReference = Path | str | int
"""A recording's path or id."""


class SelectionOptions(SelectionOverrides, total=False):
    """The criteria of one request. The stored settings of `player` are the defaults."""

    player: str


@dataclass(frozen=True, slots=True)
class Remote:
    """The TCP endpoints of a daemon. The keys are CURVE keys in Z85, required except on loopback."""

    requests: str
    events: str
    server_key: str | None = None
    secret_key: str | None = None


class Client:
    """Sends requests to the daemon. Thread-safe; connects on first use and reconnects after a restart.

    A request may raise DaemonUnreachableError or RequestRefusedError, whose `code` is "not_found" for an
    unknown recording.
    """

    def __init__(
        self, runtime_dir: Path | None = None, *, remote: Remote | None = None, timeout_s: float = 5.0
    ) -> None:
        self._runtime_dir = runtime_dir
        self._remote = remote
        self._timeout_s = timeout_s
        self._socket: zmq.Socket[bytes] | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the request socket. The next request opens a new one."""
        with self._lock:
            if self._socket is not None:
                self._socket.close()
                self._socket = None

    def get_status(self) -> DaemonStatus:
        return self.fetch_result(protocol.GetStatus())

    def list_recordings(
        self,
        *,
        title: str | None = None,
        query: str | None = None,
        include_skipped: bool = True,
        sort: protocol.RecordingOrder = "newest",
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Recording]:
        """Return live recordings first, then the newest, or the best if `sort` is "rating".

        `title` must match exactly, ignoring case. Each word of `query` must occur in the title, the channel
        or the file name.
        """
        request = protocol.GetRecordings(
            title=title, query=query, include_skipped=include_skipped, sort=sort, offset=offset, limit=limit
        )
        return self.fetch_result(request)

    def markers(self, path: RecordingReference) -> RecordingMarkers:
        """Return a recording and all its corrected markers, including those below the threshold."""
        return self._fetch_for_recording(protocol.GetMarkers, path)

    def get_curve(self, recording: RecordingReference, *, first: int = 0) -> list[float]:
        """Return one excitement value per `CURVE_HOP_S`, starting at index `first`."""
        return self._fetch_for_recording(protocol.GetCurve, recording, first=first)

    def get_anchors(self, recording: RecordingReference, *, sparse: bool = False) -> list[Anchor]:
        """Return the anchors; with `sparse`, only the first, the last and those next to a discontinuity."""
        return self._fetch_for_recording(protocol.GetAnchors, recording, sparse=sparse)

    def get_events(self, recording: RecordingReference, *, kind: str | None = None) -> list[Event]:
        """Return the detected sounds and adverts, or only those of `kind`."""
        return self._fetch_for_recording(protocol.GetEvents, recording, kind=kind)

    def find_next(
        self, recording: RecordingReference, position: float, **options: Unpack[SelectionOptions]
    ) -> SkipResult:
        """Return the first highlight that starts after `position`, in seconds."""
        return self._fetch_for_recording(protocol.GetNext, recording, position=position, **options)

    def find_previous(
        self, recording: RecordingReference, position: float, **options: Unpack[SelectionOptions]
    ) -> SkipResult:
        """Return the highlight to restart or go back to from `position`, in seconds."""
        return self._fetch_for_recording(protocol.GetPrevious, recording, position=position, **options)

    def get_digest(
        self,
        recording: RecordingReference,
        position: float = 0.0,
        *,
        also: Iterable[int] = (),
        **options: Unpack[SelectionOptions],
    ) -> DigestResult:
        """Return the digest from `position`. The recordings whose ids are in `also` share its time budget."""
        return self._fetch_for_recording(
            protocol.GetDigest, recording, position=position, also=list(also), **options
        )

    def mark_highlight(self, recording: RecordingReference, position: float) -> CorrectionResult:
        """Add a highlight that holds `position`, in seconds."""
        return self._fetch_for_recording(protocol.MarkHighlight, recording, position=position)

    def reject_highlight(
        self, recording: RecordingReference, position: float | None = None, *, marker_id: int | None = None
    ) -> CorrectionResult:
        """Remove the highlight that holds `position`, or the marker `marker_id`. Refused if there is none."""
        return self._fetch_for_recording(
            protocol.RejectHighlight, recording, position=position, marker_id=marker_id
        )

    def undo_correction(
        self, recording: RecordingReference, correction_id: int | None = None
    ) -> CorrectionResult:
        """Undo a correction, by default the latest in effect. Refused if there is none."""
        return self._fetch_for_recording(protocol.UndoCorrection, recording, correction_id=correction_id)

    def get_corrections(self, recording: RecordingReference) -> list[Correction]:
        """Return the corrections in effect, oldest first."""
        return self._fetch_for_recording(protocol.GetCorrections, recording)

    def get_playback_settings(self) -> PlaybackSettingsResult:
        """Return the daemon's [playback] table."""
        return self.fetch_result(protocol.GetPlaybackSettings())

    def update_viewer(self, player: str, **changes: Any) -> dict[str, Any]:
        """Merge `changes` into the untyped map of `player` and return the map. None deletes a key."""
        return self.fetch_result(protocol.UpdateViewer(player=player, changes=changes))

    def get_player_state(self, player: str) -> PlayerState:
        """Return the state of `player`. Any client may write to it, so an invalid key is logged and ignored."""
        state, errors = parse_player_state(self.update_viewer(player))
        for key, error in errors.items():
            log_client_warning("ignoring %s=%s in the state of player %r", key, error, player)
        return state

    def update_player_state(self, player: str, **changes: Any) -> None:
        """Set attributes of the `PlayerState` of `player`. None resets one; an invalid value is refused."""
        if unknown_names := sorted(changes.keys() - _PLAYER_STATE_KEYS):
            raise RequestRefusedError(
                "invalid", f"unknown player state {unknown_names}; expected any of {[*_PLAYER_STATE_KEYS]}"
            )
        encoded_changes = msgspec.to_builtins(
            {_PLAYER_STATE_KEYS[name]: value for name, value in changes.items()}, builtin_types=[bytes]
        )
        new_values = {key: value for key, value in encoded_changes.items() if value is not None}
        try:
            msgspec.convert(new_values, PlayerState)
        except msgspec.ValidationError as error:
            raise RequestRefusedError("invalid", f"invalid player state {new_values}: {error}") from error
        self.update_viewer(player, **encoded_changes)

    def send_announcement(self, announcement: protocol.Announcement) -> None:
        """Tell the daemon that a recording has started or ended."""
        if announcement.path:
            # The daemon would treat an unresolved symlink as a recording that does not exist yet.
            announcement.path = Path(os.path.realpath(announcement.path))
        self.send_request(announcement)

    def subscribe(self, *, history: bool = False, live_only: bool = False) -> Subscription:
        """Subscribe to changes. `Subscription` explains the options."""
        return Subscription(self, history=history, live_only=live_only)

    def send_request(self, request: protocol.Request) -> Reply:
        """Return the successful reply to `request`. Retry a "busy" reply until the timeout expires."""
        deadline = time.monotonic() + self._timeout_s
        while (reply := self._send_and_receive(request)).error == "busy" and time.monotonic() < deadline:
            time.sleep(BUSY_RETRY_DELAY_S)
        if reply.error:
            raise RequestRefusedError(reply.error, reply.message)
        return reply

    def open_socket(self, socket_type: int) -> zmq.Socket[bytes]:
        """Return a new connected socket: zmq.DEALER or zmq.REQ for requests, zmq.SUB for events."""
        if self._remote:
            endpoint = self._remote.events if socket_type == zmq.SUB else self._remote.requests
        elif socket_type == zmq.SUB:
            runtime_dir = self._runtime_dir or paths.find_daemon()
            endpoint = paths.build_ipc_endpoint(runtime_dir, paths.EVENT_SOCKET_NAME)
        else:
            runtime_dir = paths.find_daemon(self._runtime_dir)
            endpoint = paths.build_ipc_endpoint(runtime_dir, paths.REQUEST_SOCKET_NAME)
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(socket_type)
        socket.linger = 0
        socket.reconnect_ivl_max = MAX_RECONNECT_INTERVAL_MS
        if self._remote and self._remote.server_key and self._remote.secret_key:
            socket.curve_serverkey = self._remote.server_key.encode()
            socket.curve_secretkey = self._remote.secret_key.encode()
            socket.curve_publickey = zmq.curve_public(self._remote.secret_key.encode())
        socket.connect(endpoint)
        return socket

    def _send_and_receive(self, request: protocol.Request) -> Reply:
        with self._lock:
            if self._socket is None:
                self._socket = self.open_socket(zmq.DEALER)
            data = protocol.encode_message(request)
            protocol.check_request_size(data)
            self._socket.send(data)
            if not self._socket.poll(round(self._timeout_s * 1000)):
                # A late reply on this socket would be matched with the next request.
                self.close()
                raise DaemonUnreachableError(f"the daemon did not respond within {self._timeout_s:g} s")
            return protocol.decode_message(self._socket.recv(), Reply)

    def fetch_result(self, request: protocol.Request) -> Any:
        """Return the result of `request`, decoded as its type in `protocol.RESULT_TYPES`."""
        try:
            return protocol.decode_message(
                self.send_request(request).result, protocol.RESULT_TYPES[type(request)]
            )
        except msgspec.DecodeError as error:
            operation = request.__struct_config__.tag
            raise HighlightdError(f"the daemon's reply to {operation!r} is invalid: {error}") from error

    def _fetch_for_recording(
        self, request_type: type[protocol.RecordingRequest], recording: RecordingReference, **fields: Any
    ) -> Any:
        """Try the absolute path first and the real path second, since `realpath` blocks on a stalled mount."""
        if isinstance(recording, int):
            return self.fetch_result(request_type(recording_id=recording, **fields))
        path = Path(recording)
        if str(path).startswith(protocol.STREAM_SCHEMES):
            return self.fetch_result(request_type(path=path, **fields))
        if ".." not in path.parts:
            try:
                return self.fetch_result(request_type(path=path.absolute(), **fields))
            except RequestRefusedError as error:
                if error.code != "not_found":
                    raise
        return self.fetch_result(request_type(path=Path(os.path.realpath(path)), **fields))
