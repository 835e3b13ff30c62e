"""Hold a few seconds of a demuxer's output, to judge its level before it is written to the timeline."""

import math
from typing import NamedTuple

import av
import numpy as np

from highlightd.sources.demux.base import DecodedAudio, DemuxerSink
from highlightd.sources.downmix import split_channels

_MIN_SOUND_AMPLITUDE = 1e-3  # -60 dBFS
_JUDGED_DURATION_S = 2.0
_TYPICAL_VIDEO_LEAD_S = 1.0


class _VideoTimestamp(NamedTuple):
    timestamp_s: float
    byte_offset: int


def has_sound(frame: av.AudioFrame) -> bool:
    """Return True if any channel of `frame` varies by more than dither or a codec's noise does."""
    channels, scale = split_channels(frame)
    ranges = (float(np.max(channel)) - float(np.min(channel)) for channel in channels if len(channel))
    return any(sample_range * scale > 2 * _MIN_SOUND_AMPLITUDE for sample_range in ranges)


class TrackExcerpt(DemuxerSink):
    """Records a demuxer's calls for one track."""

    def __init__(self) -> None:
        self.events: list[DecodedAudio | _VideoTimestamp | None] = []
        """None is a data loss."""
        self.duration_s = 0.0
        """Of the audio."""
        self.end_s: float | None = None
        """The timestamp at which the audio ends; estimated from the video if there is no audio."""

    def on_audio(self, audio: DecodedAudio) -> None:
        self.events.append(audio)
        self.duration_s += audio.compute_duration_s()
        self.end_s = audio.compute_end_s(self.end_s)

    def on_video_timestamp(self, timestamp_s: float, byte_offset: int) -> None:
        self.events.append(_VideoTimestamp(timestamp_s, byte_offset))
        if not self.duration_s:
            self.end_s = timestamp_s - _TYPICAL_VIDEO_LEAD_S

    def on_data_loss(self) -> None:
        if not self.events or self.events[-1] is not None:
            self.events.append(None)

    def ends_with_sound(self) -> bool:
        """Return True if over half of the last `_JUDGED_DURATION_S`, or of a shorter excerpt, has sound."""
        sound_s = silence_s = 0.0
        required_s = min(self.duration_s, _JUDGED_DURATION_S) / 2
        frames = [frame for event in self.events if isinstance(event, DecodedAudio) for frame in event.frames]
        for frame in reversed(frames):
            if has_sound(frame):
                sound_s += frame.samples / frame.rate
            else:
                silence_s += frame.samples / frame.rate
            if max(sound_s, silence_s) > required_s:
                break
        return sound_s > required_s

    def list_video_timestamps(self) -> list[_VideoTimestamp]:
        return [event for event in self.events if isinstance(event, _VideoTimestamp)]

    def write_to_sink(self, sink: DemuxerSink) -> None:
        for event in self.events:
            if isinstance(event, DecodedAudio):
                sink.on_audio(event)
            elif event is None:
                sink.on_data_loss()
            else:
                sink.on_video_timestamp(*event)

    def drop_before(self, start_s: float, wrap_period_s: float) -> None:
        """Drop everything before the first frame whose centre is not before the timestamp `start_s`."""
        timestamp_s = math.nan
        for event_index, event in enumerate(self.events):
            if not isinstance(event, DecodedAudio):
                continue
            timestamp_s = timestamp_s if event.timestamp_s is None else event.timestamp_s
            for frame_index, frame in enumerate(event.frames):
                duration_s = frame.samples / frame.rate
                if math.remainder(timestamp_s - start_s, wrap_period_s) >= -duration_s / 2:
                    event.frames, event.timestamp_s = event.frames[frame_index:], timestamp_s
                    del self.events[:event_index]
                    return
                timestamp_s += duration_s
        self.events.clear()
        self.end_s = None
