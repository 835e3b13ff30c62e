"""The state machine that decides whether a recording is live, that is, still being written.

It performs no I/O and reads no clock: events carry the observations, and `now` is monotonic seconds.

Each path has three independent state variables. `WriterState` and `AnnouncementState` follow their events:

    FileWritten -> OPEN        StartAnnounced -> STARTED
    FileClosed  -> CLOSED      EndAnnounced   -> ENDED -> (next FileInspected) -> NONE

`LivenessState` changes on `FileInspected`, by the first row that applies. The idle time is the time since
the last growth. A recording is held if its writer is OPEN, its start is announced, or VDR's timer file exists.

    The end is announced                                    FINISHED
    Unchanged, not live before, and no start is announced   FINISHED
    Only a future mtime dates the change, and no writer     FINISHED
    Held, and idle time < max(idle_s, stall_s)              HELD
    Held, or idle time >= idle_s                            FINISHED
    Idle time < MIN_IDLE_S                                  GROWING
    Otherwise                                               IDLE

`ContainerCompleted` changes IDLE to FINISHED. FINISHED is not terminal: a file can grow again.
"""

from dataclasses import dataclass
from enum import Enum, auto

MIN_IDLE_S = 1.5
"""A complete container is ignored for this long after growth: some writers complete it after every write,
and a copy may have its final size from the start."""
MAX_MTIME_LEAD_S = 5.0
"""An mtime further in the future shows a wrong clock, not a recent write."""
MAX_POLLED_MTIME_LEAD_S = 86_400
"""Up to this lead the wrong clock may be a file server's, so the file is polled for growth."""


class LivenessState(Enum):
    """Every state except FINISHED is live."""

    FINISHED = auto()
    GROWING = auto()
    IDLE = auto()
    """Growth has paused. The recording finishes after `idle_s`, or earlier if its container is complete."""
    HELD = auto()
    """There is evidence that the writer is active, so the longer timeout `stall_s` applies."""


class WriterState(Enum):
    """Whether a local process has the file open for writing, according to the latest inotify event."""

    UNKNOWN = auto()
    OPEN = auto()
    CLOSED = auto()


class AnnouncementState(Enum):
    """The latest announcement from the DVR."""

    NONE = auto()
    STARTED = auto()
    ENDED = auto()


class ContentChange(Enum):
    """How an inspected file differs from its catalog entry."""

    UNCHANGED = auto()
    RECENT_GROWTH = auto()
    """It grew while it was being watched, so the growth is recent regardless of a file server's clock."""
    UNDATED = auto()
    """It is new, or grew before the initial scan completed. Only its mtime dates the change."""


@dataclass(frozen=True, slots=True)
class FileWritten:
    """A local process wrote to the file."""


@dataclass(frozen=True, slots=True)
class FileClosed:
    """A local process closed the file after writing."""


@dataclass(frozen=True, slots=True)
class StartAnnounced:
    """The DVR announced the start of the recording, possibly before the file exists."""


@dataclass(frozen=True, slots=True)
class EndAnnounced:
    """The DVR announced the end of the recording."""


@dataclass(slots=True)
class FileInspected:
    """The file was compared with its catalog entry."""

    change: ContentChange
    was_live: bool = False
    """The entry's flag. Unlike this machine's state, it survives a restart of the daemon."""
    mtime_age_s: float = 0.0
    """The wall-clock time minus the file's mtime."""
    is_writer_expected: bool = False
    """True if VDR's timer file exists, or the entry holds an announced start."""
    renamed_from: bytes | None = None


@dataclass(frozen=True, slots=True)
class ContainerCompleted:
    """The file's container structure shows that the muxer has finalized it."""


type LivenessEvent = (
    FileWritten | FileClosed | StartAnnounced | EndAnnounced | FileInspected | ContainerCompleted
)


@dataclass(slots=True)
class _PathState:
    liveness: LivenessState = LivenessState.FINISHED
    writer: WriterState = WriterState.UNKNOWN
    announcement: AnnouncementState = AnnouncementState.NONE
    announced_at: float = 0.0
    last_growth_at: float | None = None

    @property
    def is_initial(self) -> bool:
        return (
            self.last_growth_at is None
            and self.writer is WriterState.UNKNOWN
            and self.announcement is AnnouncementState.NONE
        )


class LivenessTracker:
    """Owns the liveness state of the recordings in one watched directory. It is not thread-safe."""

    def __init__(self, *, idle_s: float, stall_s: float) -> None:
        self._idle_timeout_s = idle_s
        self._held_timeout_s = max(idle_s, stall_s)
        # Paths in the initial state are omitted, so finished recordings use no memory here.
        self._states: dict[bytes, _PathState] = {}

    def handle_event(self, path: bytes, event: LivenessEvent, now: float) -> LivenessState:
        """Apply `event` to the recording at `path`, and return its resulting state."""
        state = self._states.get(path) or _PathState()
        match event:
            case FileInspected():
                state.liveness = self._handle_inspection(state, event, now)
            case ContainerCompleted():
                if state.liveness is LivenessState.IDLE:
                    state.liveness = LivenessState.FINISHED
            case FileWritten():
                state.writer = WriterState.OPEN
            case FileClosed():
                state.writer = WriterState.CLOSED
            case StartAnnounced():
                state.announcement, state.announced_at = AnnouncementState.STARTED, now
            case EndAnnounced():
                state.announcement, state.announced_at = AnnouncementState.ENDED, now
        if not state.is_initial:
            self._states[path] = state
        return state.liveness

    def list_recently_grown_paths(self) -> list[bytes]:
        """Return the paths with unexpired growth: live recordings, and finished ones that may grow again."""
        return [path for path, state in self._states.items() if state.last_growth_at is not None]

    def expire_states(self, now: float) -> None:
        """Reset the paths that have not grown for twice the held timeout. A newer announcement remains."""
        cutoff = now - 2 * self._held_timeout_s
        for path, state in list(self._states.items()):
            if state.last_growth_at is not None and state.last_growth_at > cutoff:
                continue
            if state.announcement is not AnnouncementState.NONE and state.announced_at > cutoff:
                self._states[path] = _PathState(
                    announcement=state.announcement, announced_at=state.announced_at
                )
            else:
                del self._states[path]

    def _handle_inspection(self, state: _PathState, event: FileInspected, now: float) -> LivenessState:
        if state.announcement is AnnouncementState.ENDED:
            state.announcement = AnnouncementState.NONE
            # Backdating makes every timeout elapse, while the path is still polled for further growth.
            state.last_growth_at = now - self._held_timeout_s
            return LivenessState.FINISHED
        is_started = state.announcement is AnnouncementState.STARTED
        if event.change is ContentChange.UNCHANGED and not (event.was_live or is_started):
            return LivenessState.FINISHED
        if event.renamed_from is not None:
            self._transfer_state(event.renamed_from, state)

        has_writer = is_started or state.writer is WriterState.OPEN
        if event.change is ContentChange.RECENT_GROWTH:
            state.last_growth_at = now
        elif event.change is ContentChange.UNDATED or state.last_growth_at is None:
            if event.mtime_age_s > self._held_timeout_s:
                return LivenessState.FINISHED
            if event.mtime_age_s < -MAX_MTIME_LEAD_S and not has_writer:
                if event.mtime_age_s > -MAX_POLLED_MTIME_LEAD_S:
                    state.last_growth_at = now - self._held_timeout_s
                return LivenessState.FINISHED
            state.last_growth_at = now - max(event.mtime_age_s, 0)

        idle_s = now - state.last_growth_at
        if has_writer or event.is_writer_expected:
            return LivenessState.HELD if idle_s < self._held_timeout_s else LivenessState.FINISHED
        if idle_s >= self._idle_timeout_s:
            return LivenessState.FINISHED
        return LivenessState.GROWING if idle_s < MIN_IDLE_S else LivenessState.IDLE

    def _transfer_state(self, old_path: bytes, state: _PathState) -> None:
        """Move the growth time and writer state of a renamed file. An announcement stays with its path."""
        old_state = self._states.get(old_path)
        if not old_state or old_state.last_growth_at is None:
            return
        state.last_growth_at = old_state.last_growth_at
        # An event under the new path is more recent: the writer may have closed the file after the rename.
        if state.writer is WriterState.UNKNOWN:
            state.writer = WriterState.OPEN if old_state.writer is WriterState.OPEN else WriterState.CLOSED
        self._states[old_path] = _PathState(
            announcement=old_state.announcement, announced_at=old_state.announced_at
        )
