"""Open a container with libavformat, and describe its audio streams as tracks."""

from contextlib import suppress
from functools import cache

import av
from av.container import InputContainer
from av.stream import Disposition

from highlightd.sources.demux.base import NARRATION_LANGUAGES, Track
from highlightd.sources.demux.file_view import RecordingFileView

# Only self-contained formats: no playlists, scripts or image sequences.
_ALLOWED_FORMATS = (
    "matroska,mov,mpeg,mpegts,asf,avi,flv,nut,wtv,"
    "aac,ac3,aiff,amr,au,caf,dts,eac3,flac,loas,mp3,ogg,w64,wav,wv"
)
_READ_BUFFER_BYTES = 256 * 1024  # each read calls into Python, and most of the bytes are video
_AUXILIARY_DISPOSITIONS = (
    Disposition.visual_impaired
    | Disposition.hearing_impaired
    | Disposition.comment
    | Disposition.descriptions
)


def open_container(view: RecordingFileView, extra_options: dict[str, str]) -> InputContainer:
    """Open `view`, which can then open no other file or URL. Raises av.FFmpegError."""
    options = _build_container_options() | extra_options
    return av.open(view, "r", container_options=options, buffer_size=_READ_BUFFER_BYTES)


def list_tracks(container: InputContainer) -> list[Track]:
    """Return the audio streams that have a decoder."""
    groups = [(program.program_num, program.metadata, program.streams) for program in container.programs]
    listed_indices = {stream.index for *_, streams in groups for stream in streams}
    unlisted_streams = tuple(stream for stream in container.streams if stream.index not in listed_indices)
    return [
        Track(
            id=stream.index,
            number=number,
            language=(language := stream.language or ""),
            is_auxiliary=bool(stream.disposition & _AUXILIARY_DISPOSITIONS)
            or language.lower() in NARRATION_LANGUAGES,
            is_default=bool(stream.disposition & Disposition.default),
            programme=programme or None,
            programme_name=metadata.get("service_name", ""),
            has_video=any(other.type == "video" for other in streams),
        )
        for programme, metadata, streams in [*groups, (0, {}, unlisted_streams)]
        for number, stream in enumerate((stream for stream in streams if stream.type == "audio"), 1)
        if stream.codec_context is not None
    ]


@cache
def _build_container_options() -> dict[str, str]:
    audio_decoder_names = []
    for codec_name in av.codecs_available:
        with suppress(ValueError):  # the codec has only an encoder
            if av.Codec(codec_name, "r").type == "audio":
                audio_decoder_names.append(codec_name)
    return {
        "format_whitelist": _ALLOWED_FORMATS,
        "protocol_whitelist": "none",
        # Otherwise probing decodes video frames, which allocates tens of megabytes.
        "codec_whitelist": ",".join(audio_decoder_names),
        "fpsprobesize": "0",
    }
