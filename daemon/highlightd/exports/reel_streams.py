"""List the sets of streams that a reel can consist of, one for each audio track."""

from typing import NamedTuple

from av.container import InputContainer
from av.stream import Disposition, Stream

from highlightd.sources.demux.container_streams import list_tracks
from highlightd.sources.tracks.track import TrackChoice, rank_tracks


class StreamSet(NamedTuple):
    """The streams of one programme, with one audio track in front of the others."""

    track: TrackChoice
    """Identifies the first audio stream in any part of the recording, unlike its index."""
    video_streams: list[Stream]
    """At most one."""
    audio_streams: list[Stream]

    @property
    def streams(self) -> list[Stream]:
        return [*self.video_streams, *self.audio_streams]


def list_stream_sets(container: InputContainer, choice: TrackChoice) -> list[StreamSet]:
    """Return a set for each recorded audio track that `choice` allows, in the order that analysis prefers."""
    # A stream that is listed but not recorded, or scrambled, has no sample rate.
    audio_streams = {
        stream.index: stream
        for stream in container.streams.audio
        if stream.codec_context and stream.codec_context.sample_rate
    }
    tracks = rank_tracks([track for track in list_tracks(container) if track.id in audio_streams], choice)
    stream_sets = []
    for track in tracks.values():
        sibling_ids = [other.id for other in tracks.values() if other.programme == track.programme]
        stream_sets.append(
            StreamSet(
                TrackChoice(track.programme, track.number),
                _list_video_streams(container, track.programme)[:1],
                [audio_streams[index] for index in dict.fromkeys([track.id, *sibling_ids])],
            )
        )
    return stream_sets


def find_programme_starts_s(container: InputContainer) -> dict[int, float]:
    """Return the first timestamp of each stream's programme by stream id, if there are several programmes."""
    start_s_by_stream_id: dict[int, float] = {}
    for program in container.programs if len(container.programs) > 1 else ():
        starts_s = {
            stream.id: float(stream.start_time * stream.time_base)
            for stream in program.streams
            if stream.type in ("audio", "video") and stream.start_time is not None and stream.time_base
        }
        start_s_by_stream_id |= dict.fromkeys(starts_s, min(starts_s.values(), default=0.0))
    return start_s_by_stream_id


def _list_video_streams(container: InputContainer, programme: int | None) -> list[Stream]:
    """Return the video streams of `programme`, or all for None. Those that are not recorded come last."""
    programs = {program.program_num: program.streams for program in container.programs}
    streams = programs.get(programme or 0, container.streams)
    indices = {stream.index for stream in streams if not stream.disposition & Disposition.attached_pic}
    video_streams = [stream for stream in container.streams.video if stream.index in indices]
    video_streams.sort(key=lambda stream: not (stream.codec_context and stream.codec_context.width))
    return [*video_streams]
