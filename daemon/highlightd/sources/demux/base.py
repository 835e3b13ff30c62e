"""The interfaces between a demuxer, its input and the consumers of its output."""

from typing import Any, Protocol

import msgspec
import numpy as np
from av import AudioFrame
from numpy.typing import NDArray

NARRATION_LANGUAGES = ("nar", "qad")
TICK_INTERVAL_S = 0.5
MAX_REPLAY_FRAMES = 4096
"""Bounds the time and memory of a replay, even if timestamps do not advance."""


class ByteReader(Protocol):
    """A byte stream that may still be growing."""

    @property
    def is_complete(self) -> bool:
        """True once no more bytes will arrive."""

    def read_into(self, buffer: NDArray[np.uint8], offset: int) -> int:
        """Fill `buffer` with the bytes that are available from `offset`, and return their count."""


class Track(msgspec.Struct, frozen=True, kw_only=True):
    """One audio track of a recording."""

    id: int
    """The PID, or libavformat's stream index."""
    number: int
    """From 1, among the audio tracks of its programme."""
    language: str = ""
    is_auxiliary: bool = False
    """Whether it is audio description, or otherwise not the programme's main audio."""
    is_default: bool = False
    is_declared: bool = True
    """False if the container does not say that the stream is audio."""
    programme: int | None = None
    """The service id, in a transport stream that lists the track."""
    programme_name: str = ""
    has_video: bool = True
    """Whether its programme has video."""


class DecodedAudio(msgspec.Struct, gc=False):
    """Contiguous decoded frames."""

    frames: list[AudioFrame]
    timestamp_s: float | None
    """The container timestamp of the first sample, as stored (not unwrapped)."""
    byte_offset: int
    gain: float = 1.0

    def compute_duration_s(self) -> float:
        return sum(frame.samples / frame.rate for frame in self.frames)

    def compute_end_s(self, previous_end_s: float | None) -> float | None:
        """Return the timestamp after the last sample. Audio without a timestamp follows `previous_end_s`."""
        start_s = previous_end_s if self.timestamp_s is None else self.timestamp_s
        # Rounded, so that the result is the same for a batch and for the last of its parts.
        return None if start_s is None else round(start_s + self.compute_duration_s(), 6)


class DemuxerSink:
    """Receives a demuxer's output. This base class discards it, as a decoder warm-up requires."""

    def on_audio(self, audio: DecodedAudio) -> None:
        """Handle the next decoded audio."""

    def get_batch_limit_s(self, timestamp_s: float) -> float:
        """Return the duration from `timestamp_s`, the next audio's, in which this sink has nothing to decide.

        For contiguous audio that starts within it, one `on_audio` call has the same effect as several.
        """
        return 0.0

    def on_video_timestamp(self, timestamp_s: float, byte_offset: int) -> None:
        """Handle a video timestamp: at least the first one, and two per second where they are cheap to read."""

    def on_data_loss(self) -> None:
        """Handle a loss of data between the previous `on_audio` call and the next."""

    def on_track_end(self) -> None:
        """Handle the end of a track's audio. Any later audio comes from another track."""

    def on_clock_change(self, timestamp_s: float, byte_offset: int) -> None:
        """Handle a change to another programme's clock, on which the audio so far ends at `timestamp_s`."""

    def on_track_tick(self, track_id: int) -> None:
        """Handle the sign that an unselected audio track has advanced by at least `TICK_INTERVAL_S`."""

    def on_tracks_changed(self) -> None:
        """Handle a change of the demuxer's `tracks`."""


class Demuxer(Protocol):
    """Extracts and decodes the selected audio track in small steps, without waiting for a writer."""

    step_count: int
    """The number of packets or events processed. It is independent of file growth and of resumes."""
    has_ended: bool
    wrap_period_s: float
    """The period after which timestamps wrap; infinite if they do not."""
    tracks: list[Track]
    """The audio tracks that are known so far and have a decoder, in the container's order."""
    can_add_tracks: bool
    """Whether tracks can appear after the first `on_tracks_changed` call."""

    @property
    def max_interleave_s(self) -> float:
        """How far one track can be stored ahead of another, beyond the second that every format allows."""

    @property
    def byte_offset(self) -> int:
        """The current offset in the recording."""

    def run_step(self, sink: DemuxerSink) -> bool:
        """Process a batch of audio and at most one more packet or event.

        Return False if more data is needed, or at the end.
        """

    def select_track(self, track: Track | None) -> None:
        """Decode `track` from here on, continuing its replay if that was the demuxer's last action."""

    def get_history_mark(self) -> float:
        """Return a value that stands for the current point of the stream in `set_history_start`."""

    def set_history_start(self, mark: float) -> None:
        """Make replays start at `mark`, and release what precedes it. Infinity keeps no history."""

    def replay_track(self, track: Track, sink: DemuxerSink) -> None:
        """Pass an unselected track to `sink`, from the start of the history up to the current point."""

    def save_state(self) -> dict[str, Any] | None:
        """Return built-in types from which a new demuxer continues with the next step, if that is possible."""

    def describe_missing_audio(self) -> str:
        """Return the reason to report if the recording has yielded no audio."""

    def close(self) -> None: ...
