"""A client's stream of the daemon's changes, with resynchronization after a gap."""

from collections.abc import Iterator
from typing import Protocol, Self

import zmq

from highlightd import protocol
from highlightd.paths import DaemonUnreachableError
from highlightd.protocol import (
    Heartbeat,
    MarkerChanged,
    Message,
    Recording,
    RecordingChanged,
    RecordingMarkers,
    RecordingRemoved,
    Reply,
    RequestRefusedError,
)

MAX_LIVE_RECORDINGS = 256
"""The number of recordings, live ones first, that a `live_only` subscription fetches after a gap."""


def log_client_warning(message: str, *arguments: object) -> None:
    import logging  # Deferred: it would add several milliseconds to the start-up of every command.

    logging.getLogger("highlightd.client").warning(message, *arguments)


class _Client(Protocol):
    """The methods of `client.Client` that a subscription calls."""

    def open_socket(self, socket_type: int) -> zmq.Socket[bytes]: ...

    def send_request(self, request: protocol.Request) -> Reply: ...

    def markers(self, path: int) -> RecordingMarkers: ...


class Subscription:
    """A lossless stream of changes: after a sequence gap, the missed changes are fetched and delivered.

    The stream starts with the live or analysing recordings and their markers, or with all recordings if
    `history` is set. A message may be repeated, so apply each as an overwrite. Not thread-safe.

    With `live_only`, memory does not grow with the catalog: `recordings` holds, and a gap is filled for, only
    the recordings that are live, or were and are still being analysed.
    """

    def __init__(self, client: _Client, *, history: bool = False, live_only: bool = False) -> None:
        self.recordings: dict[int, Recording] = {}
        """Every recording by id, as of the last message delivered."""
        self._client = client
        self._history, self._live_only = history, live_only
        self._epoch: int | None = None
        self._seq = 0
        self._socket = client.open_socket(zmq.SUB)
        self._socket.subscribe(b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Message]:
        while True:
            yield from self.poll()

    def close(self) -> None:
        self._socket.close()

    def poll(self, timeout_s: float | None = None) -> list[Message]:
        """Return the next messages. The list is empty after `timeout_s` or while the daemon is unreachable."""
        if not self._socket.poll(None if timeout_s is None else round(timeout_s * 1000)):
            return []
        message: Message = protocol.decode_message(self._socket.recv(), Message)
        if message.epoch == self._epoch and message.seq <= self._seq:
            return [message] if isinstance(message, Heartbeat) else []
        if (
            message.epoch == self._epoch
            and message.seq == self._seq + 1
            and not isinstance(message, Heartbeat)
        ):
            self._seq = message.seq
            if isinstance(message, RecordingChanged):
                self._retain_recording(message.recording)
            elif isinstance(message, RecordingRemoved):
                self.recordings.pop(message.recording_id, None)
            return [message]
        try:
            return self._fetch_missed_changes()
        except (DaemonUnreachableError, RequestRefusedError) as error:
            # The next message, a heartbeat at the latest, reveals the same gap and causes a retry.
            log_client_warning(
                "cannot fetch the changes after sequence number %d; will retry: %s", self._seq, error
            )
            return []

    def _retain_recording(self, recording: Recording) -> None:
        is_finishing = recording.id in self.recordings and recording.state in ("waiting", "analysing")
        if recording.live or is_finishing or not self._live_only:
            self.recordings[recording.id] = recording
        else:
            self.recordings.pop(recording.id, None)

    def _fetch_snapshot(self) -> tuple[Reply, dict[int, Recording]]:
        """Return the reply whose sequence number the snapshot includes, and the recordings by id."""
        limit = MAX_LIVE_RECORDINGS if self._live_only else None
        reply = self._client.send_request(protocol.GetRecordings(limit=limit))
        recordings = {
            recording.id: recording
            for recording in protocol.decode_message(reply.result, list[Recording])
            if recording.live or not self._live_only
        }
        for recording_id in self.recordings.keys() - recordings if self._live_only else ():
            try:
                recordings[recording_id] = self._client.markers(recording_id).recording
            except RequestRefusedError as error:
                if error.code != "not_found":
                    raise
        return reply, recordings

    def _fetch_missed_changes(self) -> list[Message]:
        reply, current_recordings = self._fetch_snapshot()
        messages: list[Message] = [
            RecordingRemoved(recording_id=recording.id, path=recording.path)
            for recording in self.recordings.values()
            if recording.id not in current_recordings
        ]
        active_only = self._epoch is None and not self._history
        for recording in current_recordings.values():
            is_active = recording.live or recording.state == "analysing"
            if recording != self.recordings.get(recording.id) and (is_active or not active_only):
                messages += [*self._fetch_missed_markers(recording), RecordingChanged(recording=recording)]
        messages.append(Heartbeat())
        for message in messages:
            message.epoch, message.seq = reply.epoch, reply.seq
        self.recordings, self._epoch, self._seq = current_recordings, reply.epoch, reply.seq
        for recording in list(current_recordings.values()):
            self._retain_recording(recording)
        return messages

    def _fetch_missed_markers(self, recording: Recording) -> list[Message]:
        previous = self.recordings.get(recording.id)
        # The revision can decrease after a power cut, which discards unsynced commits.
        after_revision = previous.revision if previous and previous.revision <= recording.revision else 0
        if after_revision == recording.revision:
            return []
        request = protocol.GetMarkers(path=recording.path, after_revision=after_revision)
        result: RecordingMarkers = protocol.decode_message(
            self._client.send_request(request).result, RecordingMarkers
        )
        if result.recording.id != recording.id:
            raise RequestRefusedError(
                "not_found", f"recording {recording.id} was replaced by recording {result.recording.id}"
            )
        return [
            MarkerChanged(recording_id=recording.id, path=recording.path, marker=marker)
            for marker in result.markers
        ]
