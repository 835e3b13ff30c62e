"""Observe when a player starts a seek, independently of highlightd. Times are `time.time` values."""

import json
import re
import socket
import time
from datetime import UTC, datetime

from benchmarks.harness.daemon import TIMEOUT_S, wait_until

KODI_SEEK_PATTERN = re.compile(r"^(\S+ \S+) .* demuxer seek to: ([\d.]+)$", re.MULTILINE)
KODI_POSITION_TOLERANCE_S = 1.5


class MpvSeekObserver:
    """A persistent IPC connection, on which mpv delivers events and replies in order."""

    def __init__(self, mpv):
        self.player = mpv
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.settimeout(TIMEOUT_S)
        self._connection.connect(mpv.socket_path)
        self._lines = self._connection.makefile()

    def close(self):
        self._lines.close()
        self._connection.close()

    def discard_seeks(self, quiet_s):
        """Discard events until no seek has started for `quiet_s` seconds and none is in progress."""
        while True:
            time.sleep(quiet_s)
            is_seeking, events = self._query_property("seeking")
            if not is_seeking and "seek" not in events:
                return

    def wait_for_seek(self):
        """Return the time of the next `seek` event, and the position at which that seek ends."""
        self._wait_for_event("seek")
        started_at = time.time()
        self._wait_for_event("playback-restart")
        return started_at, self._query_property("time-pos")[0]

    def _wait_for_event(self, name):
        while self._read_message().get("event") != name:
            pass

    def _query_property(self, name):
        """Return the property's value, and the names of the events that preceded the reply."""
        self._connection.sendall(json.dumps({"command": ["get_property", name]}).encode() + b"\n")
        events = []
        while "event" in (message := self._read_message()):
            events.append(message["event"])
        return message["data"], events

    def _read_message(self):
        if not (line := self._lines.readline()):
            raise ConnectionError("mpv closed its IPC connection")
        return json.loads(line)


class KodiSeekObserver:
    """Reads the debug log of a RealKodi. Its notification Player.OnSeek follows a seek, so it is not used."""

    def __init__(self, kodi):
        self.player = kodi
        self._log_file = kodi.log_path.open(errors="replace")

    def close(self):
        self._log_file.close()

    def discard_seeks(self, quiet_s):
        """Discard the log until no seek has started for `quiet_s` seconds and none is in progress."""
        while True:
            time.sleep(quiet_s)
            if not KODI_SEEK_PATTERN.search(self._log_file.read()) and not self._is_seeking():
                return

    def wait_for_seek(self):
        """Return the logged time of the next seek, and the position at which it ends."""
        match = wait_until(lambda: KODI_SEEK_PATTERN.search(self._log_file.read()), "Kodi to log a seek")
        target_s = float(match[2]) / 1000
        wait_until(
            lambda: abs(self.player.get_position_s() - target_s) < KODI_POSITION_TOLERANCE_S,
            f"Kodi to reach {target_s}",
        )
        return datetime.fromisoformat(match[1]).replace(tzinfo=UTC).timestamp(), self.player.get_position_s()

    def _is_seeking(self):
        return any(self.player.call("XBMC.GetInfoBooleans", booleans=["Player.Caching"]).values())
