"""A client for mpv's JSON IPC interface."""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from highlightd.anchors import byte_at, from_container_s, to_container_s
from highlightd.errors import HighlightdError
from highlightd.playback.errors import PlayerIdleError, PlayerUnavailableError, RecordingUnavailableError
from highlightd.playback.path_mapping import map_to_player_item
from highlightd.playback.players.base import NOTICE_DURATION_MS, PlayerStatus
from highlightd.playback.players.json_connection import (
    RESPONSE_TIMEOUT_S,
    MessageConnection,
    open_json_connection,
)
from highlightd.playback.players.mpv_socket import resolve_socket_address
from highlightd.playback.timeline import Timeline, has_backward_jump
from highlightd.recording_paths import list_part_paths

CONCAT_URL_PREFIX = "lavf://concat:"
UNPLAYABLE_NOTICE = "The player could not open that recording"
BYTE_SEEK_MARGIN_S = 1.0
"""A seek by byte offset ends on the next key frame, so its target is this much earlier."""
PREROLL_OPTION = "hr-seek-demuxer-offset"
PREROLL_STEPS_S = (1.0, 4.0, 12.0)
"""Tried in ascending order, because mpv decodes the entire preroll. Key frames are up to 10 s apart."""
SEEK_TOLERANCE_S = 0.25
SEEK_TIMEOUT_S = 1.0
LOAD_TIMEOUT_S = 60.0
STATUS_PROPERTIES = (
    "path",
    "working-directory",
    "time-pos",
    "pause",
    "eof-reached",
    "stream-pos",
    "file-size",
    "pid",
    "playlist-playing-pos",
)

logger = logging.getLogger(__name__)


def connect_mpv(socket_option: str) -> MpvPlayer:
    """Connect to the mpv whose `input-ipc-server` is `socket_option`. Raise PlayerUnavailableError on failure."""
    label = f"mpv at {socket_option}"
    setup_hint = "start it with --input-ipc-server set to that path"
    return MpvPlayer(open_json_connection(label, resolve_socket_address(socket_option), setup_hint), label)


class MpvPlayer:
    """Implements `Player` for mpv."""

    def __init__(self, connection: MessageConnection, label: str) -> None:
        self._connection, self._label = connection, label
        self._request_ids = count(1)

    def close(self) -> None:
        self._connection.close()

    def ping(self) -> None:
        self.run_command("get_version")

    def get_status(self) -> PlayerStatus:
        values = dict(zip(STATUS_PROPERTIES, self._get_properties(*STATUS_PROPERTIES), strict=True))
        item, clock_s = values["path"], values["time-pos"]
        if item is None or clock_s is None:
            raise PlayerIdleError(f"{self._label} is not playing anything")
        (entry_id,) = self._get_properties(f"playlist/{values['playlist-playing-pos']}/id")
        return PlayerStatus(
            _resolve_item(item, values["working-directory"] or ""),
            clock_s or self._get_unclamped_clock_s(),
            is_paused=bool(values["pause"] and not values["eof-reached"]),
            byte_offset=values["stream-pos"],
            size_bytes=values["file-size"],
            is_concatenated=item.startswith(CONCAT_URL_PREFIX),
            session_id=f"{values['pid']}:{entry_id}",
        )

    def estimate_positions_s(self, status: PlayerStatus, timeline: Timeline) -> list[float]:
        # The demuxer's byte offset disambiguates a timestamp that occurs twice.
        byte_offset = status.byte_offset or 0
        passed_s = [anchor.position_s for anchor in timeline.anchors if anchor.byte_offset <= byte_offset]
        return [from_container_s(timeline.anchors, status.clock_s, near_s=passed_s[-1] if passed_s else 0.0)]

    def get_max_drift_s(self, timeline: Timeline, position_s: float) -> float:
        return 0.0

    def seek(self, status: PlayerStatus, timeline: Timeline, position_s: float) -> None:
        anchors = timeline.anchors
        if status.size_bytes and has_backward_jump(anchors) and anchors[0].part == anchors[-1].part:
            # In a transport stream, mpv interprets a percentage as a fraction of the file size. It reports
            # the size of a growing file several seconds late, but seeks by the current size.
            _, byte_offset = byte_at(anchors, max(0.0, position_s - BYTE_SEEK_MARGIN_S))
            percent = 100 * byte_offset / max(status.size_bytes, _get_file_size(timeline.recording.path))
            self.run_command("seek", percent, "absolute-percent+keyframes", until_event="playback-restart")
        else:
            # mpv interprets a negative time as relative to the end.
            self._seek_exactly(max(0.0, to_container_s(anchors, position_s)))

    def set_paused(self, is_paused: bool) -> None:
        self.run_command("set_property", "pause", is_paused)

    def open_recording(self, recording_path: Path, path_map: Mapping[str, str]) -> None:
        # The map is shared with Kodi, whose network URLs mpv cannot open.
        mounts = {prefix: directory for prefix, directory in path_map.items() if prefix.startswith("/")}
        parts = [map_to_player_item(part_path, mounts) for part_path in list_part_paths(recording_path)]
        if len(parts) > 1 and "|" in parts[0]:
            raise RecordingUnavailableError(
                UNPLAYABLE_NOTICE,
                f"mpv cannot concatenate the files of {str(recording_path)!r}: the path contains '|'",
            )
        item = CONCAT_URL_PREFIX + "|".join(parts) if len(parts) > 1 else parts[0]
        self.run_command("loadfile", item, until_event="start-file")
        deadline = time.monotonic() + LOAD_TIMEOUT_S
        while (event := self._connection.receive_message(deadline).get("event")) != "playback-restart":
            if event == "end-file":
                raise RecordingUnavailableError(UNPLAYABLE_NOTICE, f"mpv could not play {parts[0]!r}")
        self.set_paused(False)

    def show_notice(self, notice: str) -> None:
        self.run_command("show-text", notice, NOTICE_DURATION_MS)

    def run_command(self, *command: Any, until_event: str | None = None) -> Any:
        """Run one command and return its data, after also waiting for `until_event` if given."""
        (reply,) = self._run_batch([command], until_event)
        if reply["error"] != "success":
            raise HighlightdError(f"{self._label} rejected `{command[0]}`: {reply['error']}")
        return reply.get("data")

    def receive_script_messages(self) -> Iterator[list[str]]:
        """Yield the arguments of each `script-message` until mpv exits."""
        try:
            while True:
                if (message := self._connection.receive_message(None)).get("event") == "client-message":
                    yield message["args"]
        except PlayerUnavailableError:
            return

    def _get_unclamped_clock_s(self) -> float:
        """From mpv 0.39, `time-pos` is 0 while the timestamps are earlier than the file's first one."""
        audio_s, demuxer_state = self._get_properties("audio-pts", "demuxer-cache-state")
        clock_s = (demuxer_state or {}).get("reader-pts", 0.0) if audio_s is None else audio_s
        return min(clock_s, 0.0)

    def _seek_exactly(self, target_s: float) -> None:
        """Seek, and retry with a longer preroll while the result is late.

        A transport stream has no index, so without enough preroll a seek ends on the next key frame.
        """
        while True:
            self.run_command("seek", target_s, "absolute+exact", until_event="seek")
            if not self._wait_for_seek():
                return
            clock_s, preroll_s = (value or 0.0 for value in self._get_properties("time-pos", PREROLL_OPTION))
            next_preroll_s = next((step_s for step_s in PREROLL_STEPS_S if step_s > preroll_s), None)
            if next_preroll_s is None or not SEEK_TOLERANCE_S < clock_s - target_s < PREROLL_STEPS_S[-1]:
                return
            self.run_command("set_property", f"file-local-options/{PREROLL_OPTION}", next_preroll_s)

    def _wait_for_seek(self) -> bool:
        """Return True if the pending seek completes within `SEEK_TIMEOUT_S` and before another starts."""
        deadline = time.monotonic() + SEEK_TIMEOUT_S
        with suppress(PlayerUnavailableError):
            while (event := self._connection.receive_message(deadline).get("event")) != "playback-restart":
                if event in ("seek", "end-file"):
                    return False
            return True
        return False

    def _get_properties(self, *names: str) -> list[Any]:
        """Return the value of each property, or None for one that is unavailable."""
        return [reply.get("data") for reply in self._run_batch([("get_property", name) for name in names])]

    def _run_batch(
        self, commands: Sequence[Sequence[Any]], until_event: str | None = None
    ) -> list[dict[str, Any]]:
        """Pipeline `commands` and return their replies in order."""
        requests = {next(self._request_ids): command for command in commands}
        self._connection.send_messages(
            *({"command": command, "request_id": request_id} for request_id, command in requests.items())
        )
        replies: dict[int, dict[str, Any]] = {}
        deadline = time.monotonic() + RESPONSE_TIMEOUT_S
        while len(replies) < len(requests) or until_event:
            message = self._connection.receive_message(deadline)
            if message.get("request_id") in requests:
                replies[message["request_id"]] = message
                until_event = until_event if message["error"] == "success" else None
            elif replies and message.get("event") in (until_event, "idle"):
                until_event = None
        return [replies[request_id] for request_id in requests]


def _resolve_item(item: str, working_directory: str) -> str:
    """Convert mpv's `path` property to an absolute path or a URL. Concatenated parts give the first one."""
    if item.startswith(CONCAT_URL_PREFIX):
        item = item.removeprefix(CONCAT_URL_PREFIX).split("|")[0]
    item = item.removeprefix("appending://")
    return item if "://" in item else os.path.join(working_directory, item)


def _get_file_size(path: Path) -> int:
    """Return the size in bytes, or 0 if `path` is inaccessible."""
    try:
        return path.stat().st_size
    except OSError as error:
        logger.info("cannot stat %r (%s); using the size that mpv reports", str(path), error.strerror)
        return 0
