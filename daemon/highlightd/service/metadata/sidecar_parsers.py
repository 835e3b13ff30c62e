"""Parse the content of DVR sidecar files: VDR's info, Enigma2's .meta and .eit, and Jellyfin's .nfo."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from typing import cast

from msgspec import structs

from highlightd.errors import HighlightdError
from highlightd.service.metadata import dvb_tables
from highlightd.service.metadata.recording_metadata import MAX_GENRE_COUNT, RecordingMetadata, sanitize_text
from highlightd.text import decode_text

_BARE_AMPERSAND_PATTERN = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)", re.DOTALL
)
"""Matches an ampersand that starts no XML reference, or else a CDATA section as group 1."""


class MalformedSidecarError(HighlightdError):
    """No field of a sidecar can be parsed."""


def parse_vdr_info(data: bytes) -> RecordingMetadata:
    """Parse the first T (title), S (subtitle), C (channel), E (event) and G (genre) lines of a VDR info file."""
    fields = {line[0]: line[2:].strip() for line in reversed(_decode_lines(data)) if line[1:2] in (" ", "\t")}
    event_fields = fields.get("E", "").split()
    hex_codes = re.findall(r"\b[0-9a-fA-F]{1,2}\b", fields.get("G", ""))
    return RecordingMetadata(
        title=sanitize_text(fields.get("T")),
        subtitle=sanitize_text(fields.get("S")),
        channel=sanitize_text(fields.get("C", "").partition(" ")[2]),
        start_time=_parse_unix_time(event_fields[1]) if len(event_fields) > 1 else None,
        content_codes=tuple(int(code, 16) for code in hex_codes[:MAX_GENRE_COUNT]),
    )


def parse_enigma2_meta(data: bytes) -> RecordingMetadata:
    """Parse the title, description, channel and start time of an Enigma2 .meta file."""
    service_reference, title, description, start_time, *_ = _decode_lines(data) + [""] * 3
    # A service reference consists of ten numbers, a path and the channel name, separated by colons.
    channel = "".join(service_reference.split(":", 11)[11:])
    return RecordingMetadata(
        title=sanitize_text(title),
        subtitle=sanitize_text(description),
        channel=sanitize_text(channel),
        start_time=_parse_unix_time(start_time),
    )


def parse_eit(data: bytes) -> RecordingMetadata:
    """Parse one event of a DVB event information table. Its scheduled start is not the recording's."""
    try:
        return structs.replace(dvb_tables.parse_event(data) or RecordingMetadata(), start_time=None)
    except dvb_tables.IsdbEventError as error:
        raise MalformedSidecarError(str(error)) from error


def parse_nfo(data: bytes) -> RecordingMetadata:
    """Parse the titles and genres of an .nfo file. Raises MalformedSidecarError if it has no XML element.

    Kodi's format allows several root elements, one for each episode, and a link after them. Edited files
    often have an unescaped ampersand or an HTML entity, which are read as text.
    """
    from xml.etree import ElementTree

    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start", "end"])
    roots: list[ElementTree.Element] = []
    depth = 0
    try:
        # One wrapper makes the roots siblings. Entity declarations are invalid inside it, and so never expand.
        text = re.sub(r"\A[^<]+|<\?xml[^<>]*>|<!DOCTYPE[^<>]*>", "", _decode_xml(data))
        parser.feed("<nfo>" + _BARE_AMPERSAND_PATTERN.sub(lambda match: match[1] or "&amp;", text))
        for event, element in cast("Iterator[tuple[str, ElementTree.Element]]", parser.read_events()):
            depth += 1 if event == "start" else -1
            if event == "end" and depth == 1:
                roots.append(element)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if not roots:
            raise MalformedSidecarError(f"invalid XML: {error}") from error
    if not roots:
        raise MalformedSidecarError("invalid XML: expected a complete root element")

    def list_texts(tag: str) -> list[str]:
        texts = (sanitize_text(element.text) for root in roots for element in root.findall(tag))
        return list(dict.fromkeys(filter(None, texts)))

    return RecordingMetadata(
        title=next(iter(list_texts("title")), ""),
        subtitle=next(iter(list_texts("showtitle")), ""),
        genres=tuple(list_texts("genre")[:MAX_GENRE_COUNT]),
    )


def _decode_xml(data: bytes) -> str:
    declaration = re.match(rb"""\s*<\?xml[^>]*encoding=["'](?!utf)([\w-]+)""", data, re.IGNORECASE)
    return data.decode(declaration[1].decode(), errors="replace") if declaration else _decode_file(data)


def _decode_file(data: bytes) -> str:
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return decode_text(data.removeprefix(BOM_UTF8))


def _decode_lines(data: bytes) -> list[str]:
    return re.split(r"\r\n|\r|\n", _decode_file(data))


def _parse_unix_time(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[1-9][0-9]{0,10}", text.strip()) else None
